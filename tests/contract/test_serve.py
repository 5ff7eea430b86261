import json

import numpy as np
import pytest

from clickvar_contract import Clicks, ClickvarError, Model, Setup, Volume, mha
from clickvar_contract.platform import Folders
from clickvar_contract.serve import Jobs, as_mask, find_model
from tiny_scans import make_case


class Bright(Model):
    prepared = 0

    def prepare(self, scan):
        self.prepared += 1
        return Volume(scan.array > 40, scan.grid).reoriented("SRA")

    def predict(self, scan, clicks):
        self.clicks = clicks
        return scan


def test_a_scan_is_prepared_once_and_its_mask_lands_on_its_grid(tmp_path):
    folders, model = Folders.under(tmp_path), Bright(Setup(tmp_path))
    jobs = Jobs(model, folders, accepts_crop=False)
    (folders.input / "images/ct").mkdir(parents=True)
    clicks = Clicks.at([1, 2, 3]) + Clicks.at([4, 5, 6], foreground=False)
    (folders.input / "point-prompts.json").write_text(json.dumps(clicks.to_json()))
    for seed in (1, 2):
        scan, label = make_case(seed, shape=(12, 40, 48 + seed))
        mha.write(folders.input / "images/ct/same-name.mha", scan)
        jobs.invoke()
        jobs.invoke()
        mask = mha.read(folders.output / "images/segmentation/mask.mha")
        assert mask.grid == scan.grid
        assert np.array_equal(mask.array, label.array)
        assert model.prepared == seed
    assert model.clicks.points_mm.tolist() == [[1, 2, 3]]


def test_probabilities_are_not_taken_for_a_mask():
    scan, label = make_case(0)
    with pytest.raises(ClickvarError, match="booleans or integers"):
        as_mask(label.array * 0.2, scan.grid)


def test_a_file_without_a_model_is_refused(tmp_path):
    (tmp_path / "modelless.py").write_text("from clickvar_contract import Model")
    with pytest.raises(ClickvarError, match="one subclass of Model"):
        find_model(str(tmp_path / "modelless.py"))
