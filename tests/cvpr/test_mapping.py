import numpy as np
import pytest

from clickvar import Run
from clickvar.config.mapping import Mapping
from clickvar.models.contracts import contract_for
from clickvar.runtimes.staging import StagedScan, stage_scan
from clickvar_contract import ClickvarError, Interaction, Prompt
from tiny_scans import make_case, write_dataset

CORNERS = [(z, y, x) for z in (2, 7) for y in (5, 30) for x in (8, 40)]


@pytest.mark.parametrize("orientation", ["LPS", "RAI", "SAL"])
def test_an_entry_gets_the_same_file_in_any_storage_order(tmp_path, orientation):
    (upright, label), contract = make_case(0), contract_for(Mapping(preset="cvpr-2025"))
    upright.array[:2] = -1000
    at, scan = upright.grid.to_points_mm, upright.reoriented(orientation)
    staged = StagedScan(scan.grid, {"ct": stage_scan(scan, tmp_path, "id")})
    contract.put_scan(tmp_path, staged)

    def given(prompt):
        contract.put_prompt(tmp_path, staged, prompt)
        return dict(np.load(tmp_path / "case.npz", allow_pickle=True))

    box = Prompt.of([Interaction("box", at(CORNERS))])
    clicks = [Interaction("point", at([1, 2, 3]), False), Interaction("point", at([4, 5, 6]))]
    later = given(box.then(clicks).after(label.reoriented(orientation), scan.grid))
    assert np.abs(later["imgs"] - (upright.array.clip(-160, 240) + 160) * 0.6375).max() < 0.501
    assert (later["imgs"].dtype, later["prev_pred"].dtype) == (np.uint8, np.uint8)
    assert later["spacing"].tolist() == [1, 0.75, 2.5]
    assert later["boxes"].tolist() == [
        {"z_min": 2, "z_max": 7, "z_mid": 4}
        | {"z_mid_y_min": 5, "z_mid_y_max": 30, "z_mid_x_min": 8, "z_mid_x_max": 40}
    ]
    assert later["clicks"].tolist() == [{"fg": [[4, 5, 6]], "bg": [[1, 2, 3]]}]
    assert later["clicks_order"].tolist() == [["bg", "fg"]]
    assert np.array_equal(later["prev_pred"], label.array)
    assert sorted(given(box)) == ["boxes", "imgs", "spacing"]
    assert "boxes" not in (first := given(Prompt.of(clicks)))
    assert not first["prev_pred"].any()
    with pytest.raises(ClickvarError, match="no background box"):
        given(Prompt.of([*clicks, Interaction("box", at(CORNERS), foreground=False)]))


@pytest.mark.docker
def test_an_entry_runs_under_our_strategies_and_seeds(
    clickvar, benchmark, entry, no_report, tmp_path
):
    data = write_dataset(tmp_path / "data", count=1, orientation="SAL")
    clickvar(
        *("run", "--data", data, "--model", entry("toy"), "--mapping=cvpr-2025", "--seeds=2"),
        *("--strategy=box+corrective-deepest-1", "--strategy=lasso", "--out", tmp_path / "toy"),
    )
    run = Run.open(tmp_path / "toy")
    assert list(*(one.left_out for one in run.manifest.models.values())) == ["lasso"]
    assert run.results().dice.between(0.3, 0.9).all()
    assert run.results().dice.nunique() == 2
    keys = {"mapping": "cvpr-2025", "strategies": "whole-1", "seeds": 1, "runtime": "docker"}
    perfect = benchmark(**keys, data=data, models=entry("bright")).results()
    assert perfect[["dice", "nsd"]].values.tolist() == [[1, 1]]


def test_a_model_that_is_no_image_is_refused(benchmark):
    with pytest.raises(ClickvarError, match="is for images"):
        benchmark(mapping="cvpr-2025")
