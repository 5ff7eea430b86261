#!/usr/bin/env bash
# Pins every dependency again, after an edit of pyproject.toml. Existing pins stay where they can.
# Each stage of the Dockerfile has pins of its own, so that no other change rebuilds its images.
set -euo pipefail
cd "$(dirname "$0")/.."

compile() { .venv/bin/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate "$@"; }
# The stage's name, then its packages. `constraints` and `leaving_out` may be set for one call.
stage() {
  local name=$1
  shift
  printf '%s\n' "$@" | compile - -c <(echo "${constraints:-$(cat constraints.txt)}") \
    --excludes <(echo "${leaving_out:-}") > "pins/$name.txt"
}

compile pyproject.toml --all-extras -o constraints.txt
mkdir -p pins/cu126
stage base isal numpy simpleitk uv
stage evaluation connected-components-3d numba scipy surface-distance
stage torch safetensors torch
stage sam2 transformers
in_earlier_stages=$'numpy\nsimpleitk\ntorch'
leaving_out=$in_earlier_stages stage nninteractive nninteractive

# For older drivers and cards: the last torch on PyPI that was built for CUDA 12.6.
constraints=$(grep -Ev '^(torch|triton|nvidia-)' constraints.txt; echo torchvision==0.22.1)
stage cu126/torch safetensors torch==2.7.1
leaving_out=$in_earlier_stages stage cu126/nninteractive nninteractive
