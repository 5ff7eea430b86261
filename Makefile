PYTHON ?= python3
BIN := .venv/bin
TOOLS := $(CURDIR)/.venv/tools
IMAGES ?= sdk evaluation region-growing prompt-only promise

# TORCH names a build of torch, for here and for the images. BASE names another base image.
export CLICKVAR_TORCH := $(or $(TORCH),$(CLICKVAR_TORCH))
export CLICKVAR_BASE_IMAGE := $(or $(BASE),$(CLICKVAR_BASE_IMAGE))

# The tests cover the build that GPU hosts get.
test test-all perf images: export CLICKVAR_TORCH := $(or $(CLICKVAR_TORCH),cuda)
test test-all: export PATH := $(PATH):$(TOOLS)/actionlint/bin:$(TOOLS)/apptainer/bin

quoted = '$(subst ','\'',$(1))'
option = $(if $(2),$(1) $(call quoted,$(2)))
comma := ,
models = $(subst $(comma), ,$(or $(MODELS),$(if $(CONFIG),,$(if $(WEIGHTS),promise))))
install = $(BIN)/uv pip install -q --python $(BIN)/python -c constraints.txt

.PHONY: benchmark paper test test-all lint docs perf setup core extras base images

benchmark: extras base
	@$(BIN)/clickvar run $(if $(CONFIG),$(call quoted,$(CONFIG))) \
	  $(call option,--data,$(DATA)) $(call option,--weights,$(WEIGHTS)) \
	  $(foreach model,$(models),--model $(call quoted,$(model))) \
	  $(call option,--seeds,$(SEEDS)) $(call option,--out,$(OUT)) $(ARGS)

# `make paper --dry-run` is taken by make itself, which then runs only the lines marked with +.
DRY_RUN ?= $(findstring n,$(firstword -$(MAKEFLAGS)))
paper: $(if $(DRY_RUN),,base)
	+@MAKEFLAGS= $(MAKE) --no-print-directory -s $(if $(DRY_RUN),core,extras)
	+@$(BIN)/clickvar paper $(if $(DRY_RUN),--dry-run) $(call option,--data,$(DATA)) \
	  $(call option,--weights,$(WEIGHTS)) $(call option,--out,$(OUT)) $(ARGS)

test: setup images
	@scripts/test-tools.sh actionlint
	$(BIN)/pytest -n 2 --dist loadfile -m 'not exhaustive' $(ARGS)

test-all: setup images
	@scripts/test-tools.sh actionlint apptainer
	$(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: setup
	$(BIN)/zensical build --clean --strict

perf: setup images
	@$(BIN)/python -m perf $(ARGS)

images: core base
	@if docker info >/dev/null 2>&1; then $(BIN)/clickvar images $(IMAGES); \
	else echo "No Docker engine answers, so no image is built." >&2; fi

base:
	@scripts/base-image.sh

# Everything, for development. Without bytecode, where Python may write none, every command would
# take twice as long to start. A few files of torch do not compile, as they are for a newer Python.
setup: .venv/installed

.venv/installed: .venv/core
	$(install) $(if $(filter cpu,$(CLICKVAR_TORCH)),--torch-backend=cpu) \
	  -e '.[promise,sam2,nninteractive,cluster,dev]'
	@$(BIN)/python -m compileall -qq -j0 .venv/lib contract algorithm evaluation benchmark || true
	@touch $@

# Only what a run in Docker needs. A cache and the bytecode of unused modules would add to its size.
core: .venv/core

.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-cache-dir -c constraints.txt uv
	$(install) --no-cache -e .
	@touch $@

# What this run needs besides: Dask for a cluster, and the models' packages where there is no Docker.
# If PyTorch's index does not answer, the run itself says what is missing and how to get it.
extras: local_extras = $(subst $() ,$(comma),$(sort \
  $(filter promise sam2 nninteractive,$(subst -compact,,$(or $(models),promise)))))
extras: local_torch = $(or $(CLICKVAR_TORCH),$(if $(shell nvidia-smi -L 2>/dev/null | grep ^GPU),cuda,cpu))
extras: core
	@$(if $(filter --scheduler%,$(ARGS)),$(install) -e '.[cluster]')
	@$(if $(local_extras),$(if $(filter local --runtime=local,$(ARGS)),false,docker info >/dev/null 2>&1) \
	  || $(install) --no-cache $(if $(filter cpu,$(local_torch)),--torch-backend=cpu) -e '.[$(local_extras)]' || true)
