import numpy as np
import pytest
import SimpleITK as sitk

import clickvar
from clickvar.config.mapping import Mapping
from clickvar.models.contracts import contract_for
from clickvar_contract import Clicks
from clickvar_contract.images import to_sitk
from tiny_scans import make_case, write_dataset


def test_autopet_gets_whole_simpleitk_indices_by_its_own_names():
    scan = make_case(0)[0].reoriented("ASL")
    points = scan.grid.to_points_mm([[1, 2, 3], [9.2, 4.8, 30]])
    clicks = Clicks.at(points[0]) + Clicks.at(points[1], foreground=False)
    written = contract_for(Mapping.model_validate("autopet-iv")).points(clicks, scan.grid)["points"]
    image: sitk.Image = to_sitk(scan)
    assert [one["name"] for one in written] == ["tumor", "background"]
    assert [tuple(one["point"]) for one in written] == [
        image.TransformPhysicalPointToIndex(point.tolist()) for point in points
    ]
    assert {type(index) for one in written for index in one["point"]} == {int}


def test_ras_turns_x_and_y():
    prompt = contract_for(Mapping(coordinates="RAS")).points(
        Clicks.at([1, 2, 3]), make_case(0)[0].grid
    )
    assert prompt["points"][0]["point"] == [-1, -2, 3]


@pytest.mark.parametrize("path", ["../clicks.json", "/etc/clicks.json", "a/../../b"])
def test_a_path_stays_inside_its_folder(path):
    with pytest.raises(ValueError, match="clicks"):
        Mapping(clicks=path)


@pytest.mark.docker
def test_images_that_import_nothing_of_ours_run_in_both_modes(foreign_image, tmp_path):
    models = [
        {"name": "invoke", "model": foreign_image("invoke")},
        {
            "name": "exec",
            "model": foreign_image("exec", "ENV STYLE=autopet"),
            "mapping": "autopet-iv",
        },
    ]
    data = write_dataset(tmp_path / "data", count=1, orientation="ASL")
    study = clickvar.benchmark(
        data=data, models=models, strategies="whole-2", seeds=1, audit=0, out=tmp_path / "run"
    )
    assert study.results["status"].tolist() == ["ok"] * 2
    assert np.array_equal(study.results["dice"], [1] * 2)
    assert study.entries["exec"].record.audit.verdict == "cold"
    assert [entry.record.takes_background for entry in study.entries.values()] == [False, True]


def test_a_preset_takes_no_other_key_and_survives_being_stored():
    with pytest.raises(ValueError, match="autopet-iv has no coordinates to set"):
        Mapping.model_validate({"preset": "autopet-iv", "coordinates": "lps"})
    for given in "autopet-iv", {"coordinates": "ras"}:
        mapping = Mapping.model_validate(given)
        assert Mapping.model_validate(mapping.model_dump(mode="json")) == mapping
