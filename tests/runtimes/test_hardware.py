"""The GPUs here are a script that answers as nvidia-smi does."""

import os

import pytest

from clickvar.runtimes.hardware import cpu_count, divide_host
from clickvar_contract import ClickvarError


@pytest.fixture(autouse=True)
def three_gpus(tmp_path, monkeypatch):
    rows = "0, GPU-aaa, 9.0, H100\n1, GPU-bbb, 7.5, T4\n2, GPU-ccc, 9.0, H100"
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{rows}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_each_gpu_gets_a_worker():
    found = [(share.gpu.id, share.best_precision) for share in divide_host(None, "auto")]
    assert found == [("GPU-aaa", "bfloat16"), ("GPU-bbb", "float32"), ("GPU-ccc", "bfloat16")]


def test_cuda_visible_devices_is_honoured(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,GPU-a")
    assert [share.gpu.id for share in divide_host(3, "auto")] == ["GPU-ccc", "GPU-aaa", "GPU-ccc"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(ClickvarError, match="no usable GPU"):
        divide_host(None, "cuda")


def test_cpu_workers_divide_the_threads():
    (alone,), pair = divide_host(None, "cpu"), divide_host(2, "cpu")
    assert (alone.threads, alone.gpu) == (cpu_count(), None)
    assert [share.threads for share in pair] == [max(1, cpu_count() // 2)] * 2
