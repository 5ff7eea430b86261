"""A model says which prompts are cheap to answer together."""

from itertools import groupby

import pytest

MODEL = """
from clickvar_contract import Model

class BySlice(Model):
    def sort_key(self, scan, clicks):
        return {key}

    def predict(self, scan, clicks):
        with open(self.setup.options["log"], "a") as log:
            print(scan.grid.to_voxels(clicks.points_mm)[0, 0], file=log)
        return scan.array > 40
"""


def slices_seen(benchmark, folder, key):
    (folder / "model.py").write_text(MODEL.format(key=key))
    options = {"log": str(folder / "log")}
    run = benchmark(
        models=folder / "model.py", options=options, cases=1, strategies="whole-3", seeds=40
    )
    assert run.results().dice.tolist() == [1] * 40
    return [number for number, _ in groupby((folder / "log").read_text().split()[1:])]


@pytest.mark.usefixtures("no_report")
def test_prompts_with_equal_keys_come_together(benchmark, tmp_path):
    seen = slices_seen(benchmark, tmp_path, "scan.grid.to_voxels(clicks.points_mm)[0, 0]")
    assert len(seen) == len(set(seen)) > 3


@pytest.mark.usefixtures("no_report")
def test_a_key_that_fails_costs_no_score(benchmark, tmp_path):
    seen = slices_seen(benchmark, tmp_path, "1 / 0")
    assert len(seen) > len(set(seen))
