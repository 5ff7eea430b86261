"""Runs the scripts of the GitHub Action and of the examples, as a CI service would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tiny_scans import write_dataset

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, *STEPS = (step for step in ACTION["runs"]["steps"] if "run" in step)


@pytest.fixture
def project(tmp_path):
    """A model team's checkout."""
    write_dataset(tmp_path / "test-scans", count=8)
    shutil.copy(ROOT / "tests/stand_ins/twin.py", tmp_path / "model.py")
    return tmp_path


def shell(script, project, **variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(command, cwd=project, env=os.environ | {"PATH": path} | variables)


def act(steps, project, **inputs):
    """The exit status of the last step that ran."""
    values = {"steps.python.outputs.python-path": sys.executable} | {
        f"inputs.{name}": inputs.get(name, spec.get("default", ""))
        for name, spec in ACTION["inputs"].items()
    }
    runner = {
        "RUNNER_TEMP": str(project / "temp"),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(project / "outputs"),
        "GITHUB_STEP_SUMMARY": str(project / "summary.md"),
    }
    for step in steps:
        given = {
            name: values[re.fullmatch(r"\$\{\{ (\S+) \}\}", expression)[1]]
            for name, expression in step["env"].items()
        }
        if status := shell(step["run"], project, **runner, **given).returncode:
            break
    return status


@pytest.mark.parametrize("install", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_the_action(project, install):
    if install:
        assert act([INSTALL], project) == 0
    else:
        (project / "temp").mkdir()
        (project / "temp/clickvar").symlink_to(sys.prefix)
    (project / "c.yaml").write_text("{strategies: [whole-1], seeds: 10, runtime: local, audit: 0}")
    out = "a b; $(touch hit)"
    inputs = {"model": "model.py", "data": "test-scans", "config": "c.yaml", "out": out}
    inputs |= {"baseline": "base line.json", "options": "colour=dark red\n\n"}
    assert act(STEPS, project, **inputs) == 2
    assert '"dark red"' in (project / out / "run.json").read_text()
    shutil.copy(project / out / "check/baseline.json", project / "base line.json")
    assert act(STEPS[1:], project, **inputs, margins="dice=0.02\nnsd=2%\n") == 0
    assert act(STEPS[1:], project, **inputs, limits="nsd=0.1\ndice=0.99") == 1
    statuses = re.findall("status=(.*)", (project / "outputs").read_text())
    assert statuses == ["incomparable", "pass", "regression"]
    assert "limit 0.99" in (project / "summary.md").read_text()
    assert not (project / "hit").exists()


def test_workflows_give_the_action_only_inputs_that_it_has():
    for path in (".github/workflows/ci.yml", "examples/ci/github.yml"):
        given = yaml.safe_load((ROOT / path).read_text())["jobs"]["gate"]["steps"][-1]["with"]
        assert {"baseline"} <= given.keys() <= ACTION["inputs"].keys()


@pytest.mark.exhaustive
def test_the_gitlab_and_pytest_examples(project):
    job = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["clickvar"]
    run, check = job["script"]
    assert shell(f"{run}\n{check} --update\n{check}", project).returncode == 0
    assert (project / job["artifacts"]["reports"]["junit"]).exists()
    shutil.copy(ROOT / "examples/ci/test_clicks.py", project)
    assert shell("pytest -q test_clicks.py", project).returncode == 0
    model = project / "model.py"
    model.write_text(model.read_text().replace('"0.01"', '"0.04"'))
    assert shell(f"{run}\n{check}", project).returncode == 1
    assert shell("pytest -q test_clicks.py >log", project).returncode == 1
    assert "REGRESSION" in (project / "log").read_text()


def test_the_workflows_pass_actionlint(require):
    require(shutil.which("actionlint"), "actionlint is not installed")
    workflows = [*ROOT.glob(".github/workflows/*.yml"), ROOT / "examples/ci/github.yml"]
    subprocess.run(["actionlint", *workflows], cwd=ROOT, check=True)
