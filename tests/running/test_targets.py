"""Real labels with several lesions and organs, and real cases with several channels."""

import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from clickvar import ClickvarError, Job, load
from clickvar_contract import Clicks, Volume, mha
from clickvar_contract.images import read_label, read_scan, write_image
from running.fixtures import SCRIPTED
from tiny_scans import write_lesions

pytestmark = pytest.mark.usefixtures("no_report")

ONE_CLICK = {"strategies": "whole-1", "seeds": 1}
THRESHOLD = SCRIPTED.with_name("threshold.py")


@pytest.fixture
def oracles(tmp_path):
    """Models that know the labels of these pairs of files."""

    def models(pairs, *kinds):
        (tmp_path / "known").mkdir(exist_ok=True)
        for scan, label in pairs:
            mha.write(tmp_path / f"known/{read_scan(scan).digest()}.mha", read_scan(label))
        model = {"model": str(SCRIPTED.with_name("oracle.py")), "weights": tmp_path / "known"}
        log = {"log": str(tmp_path / "prepared")}
        return [model | {"name": kind, "options": {"does": kind} | log} for kind in kinds]

    return models


def brains(data):
    return [
        (data / f"imagesTr/{case}_0000.nii.gz", data / f"labelsTr/{case}.nii.gz")
        for case in ("patient19", "patient26")
    ]


def test_the_clicked_lesion_and_all_lesions_score_1_and_the_others_0(benchmark, oracles, shared):
    data = shared / "data/ms-lesions"
    models = oracles(brains(data), "clicked", "all", "others")
    strategies = ["whole-1", "whole-1+corrective-1"]
    run = benchmark(data=data, models=models, channel="flair", seeds=1, strategies=strategies)
    rows = run.results()
    assert rows.groupby("case").target.nunique().to_dict() == {"patient19": 14, "patient26": 11}
    scores = rows.groupby("model")[["status", "dice", "nsd", "clicks"]].agg(set)
    assert scores.loc["clicked"].tolist() == scores.loc["all"].tolist() == [{"ok"}, {1}, {1}, {1}]
    assert scores.loc["others"].dice == {0}
    first = rows.query("case == 'patient26'").drop_duplicates("target")
    assert first.target.tolist() == [f"lesion#{number}" for number in range(1, 12)]
    assert first.target_mm3.is_monotonic_decreasing

    job = Job("all", "patient26", "whole-1", 0, "lesion#3")
    assert run.mask(job).array.sum() == read_label(brains(data)[1][1]).array.sum()
    with pytest.raises(ClickvarError, match="several targets"):
        run.mask(replace(job, target=None))


def test_all_four_channels_are_prepared_once_for_all_targets(benchmark, oracles, shared, tmp_path):
    data = shared / "data/ms-lesions"
    options = ONE_CLICK | {"data": data, "models": oracles(brains(data), "clicked")}
    with pytest.raises(ClickvarError, match=r"--channel: 'FLAIR' \(0\), 'T1' \(1\)"):
        benchmark(**options)
    run = benchmark(**options, channel=[0, "t2", 1, 2])
    assert run.results().dice.tolist() == [1] * 25
    names = ["FLAIR", "T2", "T1", "T1POST"]
    assert (tmp_path / "prepared").read_text().splitlines() == [str(names)] * 2
    assert run.manifest.models["clicked"].channels == names


@pytest.mark.parametrize(("pieces", "count"), [("separate", 52), ("together", 41)])
def test_a_perfect_model_scores_1_on_every_organ(
    benchmark, oracles, shared, tmp_path, pieces, count
):
    pair = [shared / f"data/many-organs/example_{name}.nii.gz" for name in ("ct_sm", "seg")]
    (tmp_path / "cases.csv").write_text(f"case,image,label\nct,{pair[0]},{pair[1]}")
    options = {"data": tmp_path / "cases.csv", "models": oracles([pair], "all"), "label": "all"}
    rows = benchmark(**ONE_CLICK, **options, pieces=pieces).results()
    assert rows.target.nunique() == len(rows) == count
    assert set(rows.dice) == set(rows.nsd) == {1}


@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_a_threshold_on_pet_scores_as_with_simpleitk(request, benchmark, shared, tmp_path, runtime):
    lines, expected = ["case,image:CT,image:PET,label"], {}
    for pet in sorted((shared / "data/sarcoma-pet").glob("*.nii.gz")):
        ct, label = (
            shared / "data/sarcoma-ct" / part / pet.name for part in ("imagesTr", "labelsTr")
        )
        lines.append(f"{pet.name[:7]},{ct},{pet},{label}")
        truth = sitk.ReadImage(label)
        hot = (
            sitk.GetArrayFromImage(sitk.Resample(sitk.ReadImage(pet), truth, sitk.Transform())) > 4
        )
        truth = sitk.GetArrayFromImage(truth) > 0
        expected[pet.name[:7]] = 2 * (hot & truth).sum() / (hot.sum() + truth.sum())
    (tmp_path / "cases.csv").write_text("\n".join(lines))
    model = THRESHOLD
    if runtime == "docker":
        model = request.getfixturevalue("build_image")(THRESHOLD.name)
    run = benchmark(**ONE_CLICK, data=tmp_path / "cases.csv", models=model, runtime=runtime)
    assert run.results().set_index("case").dice.to_dict() == pytest.approx(expected, abs=1e-12)
    assert max(expected.values()) > 0.5
    channels = run.manifest.data.cases["STS_019"].channels
    assert {name: one.resampled for name, one in channels.items()} == {"CT": False, "PET": True}
    assert run.scan("STS_019", "PET").grid == run.grid("STS_019")


def test_labels_repeat_and_a_case_without_them_is_left_out(benchmark, tmp_path):
    data = write_lesions(tmp_path / "data", 2)
    label = read_scan(data / "labelsTr/case_1.nii.gz")
    write_image(data / "labelsTr/case_1.nii.gz", replace(label, array=label.array % 2))
    options = ONE_CLICK | {"data": data, "channel": "CT"}
    rows = benchmark(**options, label=[1, "Organ"]).results()
    assert rows.groupby("case").target.agg(list).to_dict() == {
        "case_0": ["lesion#1", "lesion#2", "organ"],
        "case_1": ["lesion#1", "lesion#2"],
    }
    assert benchmark(**options, label=2).manifest.data.left_out == ["case_1"]
    with pytest.raises(ClickvarError, match="no case has the label 7"):
        benchmark(**options, label=[1, 7])


def test_a_targets_clicks_are_its_own_and_the_command_prints_them(benchmark, clickvar, tmp_path):
    data = write_lesions(tmp_path / "data", 1)
    options = {"data": data, "channel": "CT", "strategies": "whole-3", "seeds": 1}
    job = Job("scripted.py", "case_0", "whole-3", 0, "lesion#2")
    alone = benchmark(**options, label="lesion").clicks(job).to_json()
    assert benchmark(**options, label="all", out=tmp_path / "all").clicks(job).to_json() == alone
    command = "prompts", data / "labelsTr/case_0.nii.gz", "--strategy", "whole-3", "--label", 1
    assert json.loads(clickvar(*command, "--target", "lesion#2").stdout) == alone
    assert "lesion#1, lesion#2" in clickvar(*command, status=2).stderr


def test_a_recording_goes_to_the_target_that_it_clicks(benchmark, tmp_path):
    data = write_lesions(tmp_path / "data", 1)
    grid = read_scan(data / "labelsTr/case_0.nii.gz").grid
    (tmp_path / "case_0.json").write_text(
        json.dumps(Clicks.at(grid.to_points_mm([5, 30, 8])).to_json())
    )
    options = {"data": data, "channel": "CT", "label": "all", "clicks": tmp_path}
    assert benchmark(**options, strategies="recorded").results().target.tolist() == ["lesion#2"]


@pytest.mark.parametrize("by_file", [False, True])
def test_segment_gives_a_model_its_channels(clickvar, tmp_path, by_file):
    ct, pet = sorted(write_lesions(tmp_path / "data", 1).glob("imagesTr/*"))
    (tmp_path / "points.json").write_text(
        json.dumps(Clicks.at(read_scan(ct).grid.origin_mm).to_json())
    )
    named = ["--channel", f"PET={pet}", "--channel", f"CT={ct}"] * by_file
    files = ct, tmp_path / "points.json", tmp_path / "mask.mha"
    clickvar("segment", *files, "--model", THRESHOLD, "--runtime", "local", *named)
    assert np.array_equal(read_label(files[2]).array, read_scan(pet).array > 4)


@pytest.mark.parametrize("with_data", [False, True])
def test_validation_gives_a_model_the_channels_that_it_declares(clickvar, tmp_path, with_data):
    model = tmp_path / "model.py"
    checked = """channels = ("CT", "PET")

    def prepare(self, scan):
        assert list(scan.channels) == ["CT", "PET"]
        return scan"""
    model.write_text(SCRIPTED.read_text().replace("takes_background = True", checked))
    data = ["--data", write_lesions(tmp_path / "data", 1), "--label", "1"] * with_data
    assert "is valid" in clickvar("validate", model, *data).stdout


def test_segment_refuses_a_channel_that_lies_elsewhere(clickvar, tmp_path):
    ct, pet = sorted(write_lesions(tmp_path / "data", 1).glob("imagesTr/*"))
    scan = read_scan(pet)
    write_image(pet, Volume(scan.array, replace(scan.grid, origin_mm=(900, 0, 0))))
    (tmp_path / "points.json").write_text(json.dumps(Clicks.at(scan.grid.origin_mm).to_json()))
    files = ct, tmp_path / "points.json", tmp_path / "mask.mha"
    done = clickvar("segment", *files, "--model", THRESHOLD, "--runtime", "local", status=2)
    assert "does not reach the scan" in done.stderr


def test_a_blank_channel_makes_no_two_patients_one(benchmark, tmp_path):
    data = write_lesions(tmp_path / "data", 3)
    for path in data.glob("imagesTr/*_0000.nii.gz"):
        scan = read_scan(path)
        write_image(path, Volume(scan.array * 0, scan.grid))
    run = benchmark(**ONE_CLICK, data=data, label="lesion", channel="PET")
    assert load(run.folder).leaderboard.patients.item() == 3


def test_one_scan_with_labels_on_two_grids_is_one_patient(benchmark, tmp_path):
    data = write_lesions(tmp_path / "data", 1)
    label = read_scan(data / "labelsTr/case_0.nii.gz")
    coarse = replace(label.grid, spacing_mm=tuple(1.1 * one for one in label.grid.spacing_mm))
    write_image(data / "coarse.mha", Volume(label.array[::-1], coarse))
    (data / "cases.csv").write_text(
        "case,image:CT,label\na,imagesTr/case_0_0000.nii.gz,labelsTr/case_0.nii.gz\n"
        "b,imagesTr/case_0_0000.nii.gz,coarse.mha"
    )
    board = load(benchmark(**ONE_CLICK, data=data / "cases.csv", label="1").folder).leaderboard
    assert (board.cases.item(), board.patients.item()) == (2, 1)
