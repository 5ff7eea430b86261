import sys
import threading
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import clickvar
from clickvar import ClickvarError
from clickvar_contract import Model
from tiny_scans import write_dataset

NOTEBOOK = Path(__file__).parents[1] / "examples/notebook.ipynb"
CELL = """
from clickvar_contract import Model

LEVEL = 40

def plain(scan, prompt):
    return scan.array > LEVEL

class Boxed(Model):
    takes_boxes = True

    def predict(self, scan, prompt):
        return plain(scan, prompt)
"""


def test_the_example_runs_in_a_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    _, run, _, figure = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert not [one for one in run if one.output_type == "stream"]
    bars = [one.data["text/plain"] for one in run if "━" in one.data["text/plain"]]
    assert ["8/8" in bar for bar in bars if "flood" in bar] == [True]
    assert "<td>flood</td>" in run[-1].data["text/html"]
    assert "not isolated" in run[-1].data["text/html"]
    assert "image/png" in figure[-1].data


@pytest.mark.usefixtures("no_report")
def test_a_change_of_code_or_of_a_global_is_never_reused(tmp_path):
    cell, data, out = (
        {"__name__": "__main__"},
        write_dataset(tmp_path / "data", 1),
        tmp_path / "run",
    )

    def run(code, name):
        exec(code, cell)
        options = {"strategies": ["whole-1", "box"], "seeds": 1, "audit": 0, "runtime": "local"}
        study = clickvar.benchmark(models=[cell[name]], data=data, out=out, **options)
        manifest = study.runs[0].manifest
        assert not manifest.isolated
        assert list(out.glob("in-memory/*/*.py")) == [Path(manifest.models[name].model)]
        return study.results["dice"].tolist()

    assert run(CELL, "plain") == [1]
    assert run("LEVEL = 1000", "plain") == [0]
    assert run("", "Boxed") == [0, 0]
    assert run("def plain(scan, prompt): return scan.array > LEVEL / 25", "Boxed") == [1, 1]


def holding(value):
    return lambda scan, prompt: value


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (holding(0), {"scheduler": "scheduler.json"}, "cannot go with a scheduler"),
        (holding(threading.Lock()), {}, "cannot be sent to another process"),
        (Model, {}, "subclass of Model with a predict method"),
    ],
)
def test_refusals_leave_no_folder(tmp_path, model, options, message):
    with pytest.raises(ClickvarError, match=message):
        clickvar.benchmark(models=[model], out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
