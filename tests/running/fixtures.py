from contextlib import nullcontext
from pathlib import Path

import pytest

from clickvar.storage.run import Run
from clickvar_contract import ClickvarError

SCRIPTED = Path(__file__).parents[1] / "stand_ins/scripted.py"


@pytest.fixture
def benchmark(tiny_data, tmp_path):
    """Run in this process, and return the `Run`. By default: the scripted model, locally.

    With `fails`, it must end by saying that a model failed every job.
    """
    from clickvar import benchmark

    def run(fails=False, **options):
        defaults = {
            "data": tiny_data,
            "models": SCRIPTED,
            "strategies": ["whole-1", "center-5"],
            "seeds": 2,
            "runtime": "local",
            "audit": 0,
            "out": tmp_path / "run",
        }
        with pytest.raises(ClickvarError, match="failed every job") if fails else nullcontext():
            benchmark(**defaults | options)
        return Run.open((defaults | options)["out"])

    return run


@pytest.fixture
def no_report(monkeypatch):
    """The report takes most of a tiny run's time, and has tests of its own."""
    monkeypatch.setattr("clickvar.report.outputs.write_outputs", lambda *_, **__: "")


@pytest.fixture
def unreliable(tmp_path):
    """The options for a model of `unreliable.py`."""

    def options(does="works", **further):
        given = {"does": does, "calls": str(tmp_path / "calls"), **further}
        return {"models": SCRIPTED.with_name("unreliable.py"), "options": given}

    return options


@pytest.fixture
def calls(tmp_path):
    """One line for each time that such a model has been called."""
    return lambda: (tmp_path / "calls").read_text().splitlines()
