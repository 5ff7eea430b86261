"""Stored predictions are reused only while they are what the model would give."""

import numpy as np
import pytest

from clickvar import ClickvarError
from clickvar_contract import Volume
from clickvar_contract.images import write_image
from tiny_scans import make_case, write_dataset

pytestmark = pytest.mark.usefixtures("no_report")

MODEL = """
import glob, os, sys
from pathlib import Path
import numpy as np
from clickvar_contract import Model

def unseen(path):
    "Reads as compiled code does, with no word to Python's audit hooks."
    return os.popen(f"cat {{path}}").read()

HERE = Path(__file__).parent
{top}

class Cube(Model):
    def predict(self, scan, clicks):
        options = self.setup.options
        reach = int({reach})
        mask = np.zeros(scan.array.shape, bool)
        at = scan.grid.to_voxels(clicks.points_mm)[0]
        mask[tuple(slice(max(i - reach, 0), i + reach + 1) for i in at)] = True
        return mask
"""
ONE_CASE = {"cases": 1, "strategies": "whole-1"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def ids(run):
    return run.results().prediction.tolist()


@pytest.mark.parametrize(
    ("top", "reach", "file", "added"),
    [
        ("sys.path.append(str(HERE.parent)); import net", "net.REACH", "net/__init__.py", None),
        ("import installed", "installed.REACH", "editable/installed.py", None),
        ("import linked", "linked.REACH", "elsewhere/linked.py", None),
        ("sys.path.append(str(HERE.parent))", "__import__('late').REACH", "late.py", None),
        ("", "unseen(options['file'])[8]", "named.txt", None),
        ("found = max(HERE.glob('*.ckpt'))", "unseen(found)[8]", "model/1.ckpt", None),
        ("found = max(glob.glob(f'{HERE}/*.ckpt'))", "unseen(found)[8]", "model/1.ckpt", "2.ckpt"),
        ("found = max((HERE / 'k').iterdir())", "unseen(found)[8]", "model/k/1.ckpt", "2.ckpt"),
        ("", "unseen(HERE / 'sub' / 'net.onnx')[8]", "model/sub/net.onnx", None),
        ("n = 3", "unseen(HERE.parent / 'k' / f'{n}.onnx')[8]", "k/3.onnx", None),
        ("n = 3", "unseen(f'{HERE}/fold{n}.onnx')[8]", "model/fold3.onnx", None),
        ("", "chr(np.memmap(options['file'])[8])", "named.txt", None),
        (
            "import tempfile; scratch = tempfile.NamedTemporaryFile(dir=HERE / 'k')",
            "(HERE / 'k/w.txt').read_text()[8]",
            "model/k/w.txt",
            None,
        ),
    ],
    ids=[
        "beside",
        "editable",
        "link",
        "lazy",
        "option",
        "pattern",
        "newer",
        "listed",
        "built",
        "computed",
        "spelled",
        "mapped",
        "beside scratch",
    ],
)
def test_a_change_to_what_a_model_loads_is_seen_even_where_no_mask_shows_it(
    benchmark, tmp_path, monkeypatch, top, reach, file, added
):
    model = write(tmp_path / "model/mine.py", MODEL.format(top=top, reach=reach))
    loaded = write(tmp_path / file, "REACH = 2")
    (tmp_path / "model/linked.py").symlink_to(tmp_path / "elsewhere/linked.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "editable"), prepend=":")
    options = ONE_CASE | {"models": model, "options": {"file": str(tmp_path / "named.txt")}}
    first = benchmark(**options)
    before = ids(first)

    write(tmp_path / "model/plot.py", "import matplotlib")
    write(tmp_path / "model/other/net.onnx", "another experiment's")
    assert ids(benchmark(**options)) == before

    write(loaded.with_name(added) if added else loaded, "REACH = 2  # retrained")
    second = benchmark(**options)
    assert not set(ids(second)) & set(before)
    assert second.manifest.models["mine.py"].identity != first.manifest.models["mine.py"].identity


@pytest.mark.parametrize("top", ["", "(HERE / 'reach.txt').read_text()"], ids=["late", "at start"])
def test_equal_files_that_load_different_ones_are_different_models(benchmark, tmp_path, top):
    code = MODEL.format(top=top, reach="(HERE / 'reach.txt').read_text()")
    models = []
    for reach in "24":
        write(tmp_path / reach / "reach.txt", reach)
        models.append({"name": reach, "model": str(write(tmp_path / reach / "model.py", code))})
    first = benchmark(**ONE_CASE, models=models)
    dice = first.results().groupby("model").dice.mean()
    assert dice["4"] > 2 * dice["2"]
    before = ids(first)
    assert ids(benchmark(**ONE_CASE, models=models, within=0.5)) == before


@pytest.mark.parametrize(
    "top",
    [
        "import time; os.system(f'echo {time.time()} > ' + str(HERE / 'last.txt'))",
        "import sqlite3; db = sqlite3.connect(HERE / 'log.db', isolation_level=None); "
        "db.execute('create table if not exists t (n)'); db.execute('insert into t values (1)')",
        "list(os.walk(HERE))",
    ],
    ids=["compiled code", "database", "a walk through the run"],
)
def test_what_a_model_or_its_run_writes_changes_nothing(benchmark, tmp_path, top):
    model = write(tmp_path / "model/mine.py", MODEL.format(top=top, reach="2"))
    write(tmp_path / "model/last.txt", "")
    options = ONE_CASE | {"models": model, "audit": 1, "out": tmp_path / "model/runs/first"}
    before = ids(benchmark(**options))
    assert ids(benchmark(**options)) == before


def test_an_unseen_input_that_changes_during_a_run_stops_it(benchmark, tmp_path):
    top = "first = unseen(HERE / 'net.onnx'); os.system(f'echo 4 > {HERE}/net.onnx')"
    model = write(tmp_path / "model/mine.py", MODEL.format(top=top, reach="first"))
    write(tmp_path / "model/net.onnx", "2")
    with pytest.raises(ClickvarError, match=r"net\.onnx, which mine\.py loads, changed during"):
        benchmark(**ONE_CASE, models=model)


def test_a_model_that_is_changed_back_or_moved_has_its_results(benchmark, tmp_path):
    model = write(tmp_path / "model/mine.py", MODEL.format(top="import net", reach="net.REACH"))
    found = []
    for text in "REACH = 2", "REACH = 4  # wider", "REACH = 2":
        write(tmp_path / "model/net.py", text)
        found.append(benchmark(**ONE_CASE, models=model).results())
    assert (found[1].dice > found[0].dice).all()
    assert found[2].equals(found[0])
    moved = model.parent.rename(tmp_path / "moved") / model.name
    assert benchmark(**ONE_CASE, models=moved).results().equals(found[0])


def test_a_file_that_changes_during_a_run_stops_it(benchmark, tmp_path):
    top = "reach = (HERE / 'reach.txt').read_text()"
    edits = "reach if len(clicks) == 1 else (os.system(f'echo 4 > {HERE}/reach.txt'), os._exit(1))"
    model = write(tmp_path / "model/mine.py", MODEL.format(top=top, reach=edits))
    write(tmp_path / "model/reach.txt", "2")
    with pytest.raises(ClickvarError, match=r"reach\.txt, which mine\.py loads, changed during"):
        benchmark(models=model, cases=1)


def test_the_backstop_sees_what_no_file_shows(benchmark, unreliable, monkeypatch, calls):
    first = benchmark(**unreliable(), seeds=4)
    before, made = first.results(), len(calls())
    assert benchmark(**unreliable(), seeds=4).results().equals(before)
    assert len(calls()) == made + 5
    monkeypatch.setenv("REACH", "5")
    second = benchmark(**unreliable(), seeds=4)
    assert (second.results().dice != before.dice).all()
    assert second.manifest.models != first.manifest.models


def test_the_backstop_sees_that_a_failure_is_mended(benchmark, unreliable, monkeypatch):
    options = unreliable("needs_a_licence") | {"cases": 1, "seeds": 1}
    assert benchmark(**options).results().status.tolist() == ["ok", "error"]
    monkeypatch.setenv("LICENCE", "yes")
    assert benchmark(**options).results().status.tolist() == ["ok", "ok"]


def test_a_random_model_keeps_its_results_until_it_changes(benchmark, unreliable, monkeypatch):
    options = unreliable("wanders") | {"audit": 3, "seeds": 4}
    monkeypatch.setenv("REACH", "6")
    before = ids(benchmark(**options))
    assert ids(benchmark(**options)) == before
    monkeypatch.setenv("REACH", "2")
    assert not set(ids(benchmark(**options))) & set(before)


def test_fresh_reuses_nothing_and_the_next_command_reuses_that(benchmark):
    options = ONE_CASE | {"models": "region-growing"}
    before = ids(benchmark(**options))
    fresh = ids(benchmark(**options, fresh=True))
    assert not set(fresh) & set(before)
    assert ids(benchmark(**options)) == fresh


@pytest.mark.parametrize(("does", "predictions"), [("wanders", 12), ("works", 1)])
def test_only_a_model_that_repeats_itself_shares_predictions(
    benchmark, unreliable, tmp_path, does, predictions
):
    data, label = write_dataset(tmp_path / "data", 1), make_case(0)[1]
    speck = np.zeros_like(label.array)
    speck[6, 20, 24] = 1
    write_image(data / "labelsTr/case_0.nii.gz", Volume(speck, label.grid))
    strategies = ["whole-1", "center-1"]
    rows = benchmark(**unreliable(does), data=data, strategies=strategies, seeds=6).results()
    assert rows.prediction.nunique() == predictions
    assert (rows.agreement.max() == 1) == (does == "works")
