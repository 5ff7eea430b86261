import numpy as np
import pandas as pd
import pytest

from clickvar.storage.manifest import Manifest
from clickvar.storage.run import Run

STRATEGIES = ["whole-1", "center-1", "boundary-1", "whole-5"]


@pytest.fixture
def jobs():
    """The results of a `ci` run: each case has its own mean and spread."""
    random = np.random.RandomState(0)
    cases = [f"case_{number:02}" for number in range(12)]
    index = pd.MultiIndex.from_product([["net"], cases, STRATEGIES, range(20)])
    dice = random.normal(
        random.uniform(0.55, 0.75, (12, 1, 1)), random.uniform(0.02, 0.04, (12, 4, 1)), (12, 4, 20)
    ).ravel()
    frame = index.to_frame(index=False, name=["model", "case", "strategy", "seed"])
    retries = pd.array([0] * len(frame), "Int64")
    return frame.assign(target="label", status="ok", dice=dice, nsd=dice + 0.05, retries=retries)


@pytest.fixture
def results(monkeypatch):
    """What `Run.results` gives for a folder, in this process. Other folders are really read."""
    frames, read = {}, Run.results
    monkeypatch.setattr(
        Run, "results", lambda run: frames[run.folder].copy() if run.folder in frames else read(run)
    )
    return frames


@pytest.fixture
def write_run(tmp_path, results):
    """Make a run whose results are `jobs`. `edit` may change the manifest."""

    def write(name, jobs, edit=None):
        cases = {
            case: {
                "scan": f"s{case}",
                "label": f"l{case}",
                "image_path": "/in",
                "label_path": "/in",
                "targets": {
                    name: {"digest": f"t{case}{place}", "structure": name.partition("#")[0]}
                    for place, name in enumerate(targets)
                }
                if len(targets) > 1
                else {name: {"digest": f"l{case}", "structure": name} for name in targets},
            }
            for case, targets in jobs.groupby("case", sort=False)["target"].unique().items()
        }
        model = {"model": "m", "identity": "i", "code": "c", "weights": "w", "options": {}}
        manifest = Manifest(
            finished=True,
            started="2027-01-01T00:00:00Z",
            config={},
            data={"name": "Tiny", "split": None, "synthetic": True, "label_choice": None}
            | {"digest": "d", "cases": cases},
            prompts={"stream_version": 1, "kernel": "in-plane", "digest": "p"}
            | {"strategies": [*jobs["strategy"].unique()], "seeds": jobs["seed"].nunique()},
            scoring={"tolerance_mm": 5, "hd95": False, "code": "e"},
            models=dict.fromkeys(jobs["model"], model | {"precision": "float32", "device": "cpu"}),
            runtime="docker",
            isolated=True,
            versions={},
            hardware={},
        )
        if edit:
            edit(manifest)
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        (folder / "run.json").write_text(manifest.model_dump_json())
        if manifest.finished:
            results[folder] = jobs
        return folder

    return write


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `clickvar` in this process, where `write_run`'s runs can be read."""
    from clickvar.cli import main

    def run(*arguments, status):
        monkeypatch.setattr("sys.argv", ["clickvar", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as exit:
            main()
        assert exit.value.code == status
        return capsys.readouterr()

    return run


@pytest.fixture
def baseline(jobs, write_run, tmp_path):
    from clickvar.gate import update_baseline

    update_baseline(write_run("first", jobs), tmp_path / "baseline.json")
    return tmp_path / "baseline.json"


@pytest.fixture
def checked(baseline, write_run):
    """The result on a run of these jobs."""
    from clickvar.gate import check
    from clickvar.gate.thresholds import Thresholds

    return lambda jobs, edit=None, **thresholds: check(
        write_run("second", jobs, edit), baseline, Thresholds(**thresholds)
    )
