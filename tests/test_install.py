"""clickvar installed as users install it, in a clean environment outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clickvar import Run

ROOT = Path(__file__).parent.parent
UV = Path(sys.executable).with_name("uv")
SHORT = ["--cases", "1", "--seeds", "1", "--strategy", "whole-1", "--audit", "0"]


def call(*command, status=0, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The working tree as git would commit it, in a repository of its own."""
    folder = tmp_path_factory.mktemp("sources")
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for arguments in ["init"], ["add", "."], ["commit", "-m", "Test"]:
        call(
            "git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments, cwd=folder
        )
    return folder


def install(requirement, folder):
    call(UV, "venv", "--python", sys.executable, folder / "env")
    pinned = "--constraints", ROOT / "constraints.txt"
    call(
        UV,
        "pip",
        "install",
        "--python",
        folder / "env/bin/python",
        *pinned,
        requirement,
        cwd=folder,
    )
    return folder / "env/bin"


def assert_both_models_ran(folder, runtime):
    run = Run.open(folder / "runs/benchmark")
    assert (run.manifest.runtime, run.manifest.data.synthetic) == (runtime, True)
    assert run.results().model.tolist() == ["promise-compact", "region-growing"]
    assert (run.results().dice > 0).all()


@pytest.mark.docker
def test_a_wheel_runs_the_default_benchmark_in_docker_without_torch(sources, engine, tmp_path):
    call(UV, "build", "--wheel", "--out-dir", tmp_path, sources)
    programs = install(next(tmp_path.glob("*.whl")), tmp_path)
    call(programs / "python", "-c", "import torch", status=1)
    call(programs / "clickvar", "run", *SHORT, cwd=tmp_path)
    assert_both_models_ran(tmp_path, "docker")
    for options, extra in (
        (["--runtime=local", "--model=promise-compact"], "promise"),
        (["--scheduler=127.0.0.1:1"], "cluster"),
    ):
        refusal = call(programs / "clickvar", "run", *SHORT, *options, status=2, cwd=tmp_path)
        assert f"pip install 'clickvar[{extra}]'" in refusal.stderr
    lighter = call(programs / "clickvar", "run", *SHORT, "--runtime=local", cwd=tmp_path)
    assert "promise-compact is left out" in lighter.stderr
    assert Run.open(tmp_path / "runs/benchmark").results().model.tolist() == ["region-growing"]


def test_a_git_url_with_the_extra_runs_it_without_docker(sources, tmp_path, monkeypatch):
    programs = install(f"clickvar[promise] @ git+{sources.as_uri()}", tmp_path)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing.sock")
    call(programs / "clickvar", "run", *SHORT, cwd=tmp_path)
    assert_both_models_ran(tmp_path, "local")
