"""The parts of `make perf` that are for a GPU, on a host without one."""

import importlib
import json
from pathlib import Path

import pytest

from tiny_scans import write_dataset


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name in "DEVICE", "WEIGHTS":
        monkeypatch.delenv(name, raising=False)
    return lambda name: importlib.import_module(f"perf.{name}")


def test_without_a_gpu_each_row_says_unmeasured(part, tmp_path):
    rows = part("promise").gpu_rows(tmp_path, tmp_path) + part("trained").measure(tmp_path)
    assert len(rows) == 9
    assert all(row.measured.startswith("unmeasured") and row.met is None for row in rows)


def test_a_new_and_a_seen_window_each_have_their_target(part):
    promise = part("promise")
    for new_s, seen_s, met in (0.024, 0.004, [True, False]), (0.026, 0.002, [False, True]):
        rows = promise.gpu_timing_rows(promise.Timing(new_s, seen_s, 10**12, 1e14, 1))
        assert [row.met for row in rows] == met


@pytest.mark.exhaustive
def test_training_and_scoring_run_on_a_cpu_and_take_trained_weights(part, tmp_path, monkeypatch):
    scans, out = write_dataset(tmp_path / "data/sarcoma-ct", 4), tmp_path / "out"
    splits = {"train": ["case_0"], "val": ["case_1"], "test": ["case_2", "case_3"]}
    (scans / "splits.json").write_text(json.dumps(splits))
    variables = {"OUT": out, "DEVICE": "cpu", "RUNTIME": "local", "RECIPE": "tiny", "EPOCHS": 1}
    for name, value in (variables | {"SEEDS": 1, "SET": "window=16 tile=2"}).items():
        monkeypatch.setenv(name, str(value))
    first = {row.what: row.measured for row in part("trained").measure(tmp_path)}
    assert "Training `tiny` from scratch on cpu, window=16, tile=2: all, to epoch 1" in first
    assert sum(text.startswith("too few cases to tell") for text in first.values()) == 4
    assert sum(" less `" in what and what.startswith("`") for what in first) == 4
    assert not any("unmeasured" in text for text in first.values())

    monkeypatch.setenv("WEIGHTS", str(out / "training/best.safetensors"))
    again = {row.what: row.measured for row in part("trained").measure(tmp_path)}
    changed = [text for what, text in again.items() if text != first.get(what)]
    assert changed[:-1] == ["unmeasured: weights given", *["unmeasured: resumed"] * 3]
    assert changed[-1].endswith("without what was done before")
