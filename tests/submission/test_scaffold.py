import os
import re
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest

import clickvar
from clickvar.config.loading import make_config
from clickvar.submission.board import Board
from clickvar.submission.scaffold import start_model
from clickvar.submission.validation import validate
from clickvar_contract import ClickvarError

GUIDE = Path(__file__).parents[2] / "docs/submitting.md"


def follow_guide(folder, last_options):
    """Run the guide's first block, under a tag that is nobody's."""
    commands = re.search(r"```sh\n(.*?)\n```", GUIDE.read_text(), re.DOTALL)[1]
    assert len(commands.splitlines()) == 3
    name = f"my-model-{uuid4().hex[:8]}"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = f"{commands.replace('my-model', name)} {last_options}"
    try:
        subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, check=True
        )
        (entry,) = Board(folder / "board").entries().values()
        image = subprocess.check_output(["docker", "images", "-q", "--no-trunc", name], text=True)
        assert entry.manifest.models[name].code == image.strip()
    finally:
        subprocess.run(["docker", "rmi", name], capture_output=True)
    assert name in (folder / "board/site/index.html").read_text()
    subprocess.run([sys.executable, "-m", "unittest"], cwd=folder / name, check=True)
    return entry.results()


@pytest.mark.docker
def test_three_commands_give_a_row(engine, tiny_data, tmp_path):
    results = follow_guide(tmp_path, f"--data {tiny_data} --cases 1 --strategy center-1 --seeds 2")
    assert results["dice"].min() > 0.8


@pytest.mark.docker
@pytest.mark.exhaustive
def test_the_guide_works_as_written(engine, tmp_path):
    assert set(follow_guide(tmp_path, "")["status"]) == {"ok"}


def test_the_model_reads_every_kind_of_prompt(tiny_data, tmp_path, monkeypatch):
    monkeypatch.setattr("clickvar.runtimes.engine.is_up", lambda: False)
    start_model(tmp_path)
    keys = {"models": tmp_path / "model.py", "runtime": "local"}
    assert str(validate(make_config(**keys))) == "model.py is valid"
    strategies = ["box", "slice-box", "lasso", "scribble+corrective-scribble-2"]
    jobs = {"data": tiny_data, "cases": 1, "seeds": 1, "strategies": strategies, "audit": 0}
    results = clickvar.benchmark(**keys, **jobs, out=tmp_path / "run").results
    assert results["strategy"].tolist() == strategies
    assert results["dice"].min() > 0.6


def test_no_file_is_replaced(tmp_path):
    (tmp_path / "Dockerfile").write_text("mine")
    with pytest.raises(ClickvarError, match="Dockerfile exists already"):
        start_model(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_without_docker_the_next_command_takes_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("clickvar.runtimes.engine.is_up", lambda: False)
    ((_, _, model, *_),) = start_model(tmp_path)
    assert Path(model).is_file()
