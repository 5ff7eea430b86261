import numpy as np
import pytest
from typer.testing import CliRunner

from clickvar.cli import app
from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images import read_label, write_image
from data.dicom_labels import square, write_rtstruct
from data.dicom_series import write_series
from data.samples import scan

GRID = Grid((6, 8, 9), (2.0, 0.5, 0.75), (1.0, -2.0, 30.0))


def slabs(*values):
    array = np.zeros(GRID.shape, np.uint8)
    array[: len(values), 2:6, 2:5] = np.reshape(values, (-1, 1, 1))
    return Volume(array, GRID)


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, volume in files.items():
            write_image(tmp_path / name, volume)
        result = CliRunner().invoke(app, ["score", *files, *options], catch_exceptions=False)
        return result.stdout.splitlines()

    return run


def test_prints_csv_at_full_precision(score):
    files = {
        "label.nii.gz": slabs(1, 1),
        "a, b.nrrd": slabs(255),
        "=turned.mha": slabs(1).tight().reoriented("PSR"),
        "empty.nii": slabs(0),
    }
    assert score(files) == [
        "mask,dice,nsd",
        f'"a, b.nrrd",{2 / 3},1.0',
        f"./=turned.mha,{2 / 3},1.0",
        "empty.nii,0.0,0.0",
    ]


def test_tolerance_and_hd95(score):
    header, row = score({"l.mha": slabs(1, 1), "m.mha": slabs(1)}, "--hd95", "--tolerance-mm", "1")
    nsd, hd95_mm = map(float, row.split(",")[2:])
    assert header == "mask,dice,nsd,hd95_mm"
    assert 0 < nsd < 1
    assert hd95_mm == 2


def test_structures_are_chosen_in_label_and_mask_apart(score):
    label = {"l.mha": slabs(1, 2, 2)}
    assert score(label | {"m.mha": slabs(0, 1, 1)}, "--label", "2")[1] == "m.mha,1.0,1.0"
    several = label | {"m.mha": slabs(1, 2, 2)}
    assert score(several, "--label", "2", "--mask-label", "2")[1] == "m.mha,1.0,1.0"
    with pytest.raises(ClickvarError, match=r"m\.mha.*--mask-label: 1, 2"):
        score(several, "--label", "2")


def test_refuses_a_mask_on_another_grid(score):
    with pytest.raises(ClickvarError, match=r"m\.mha.*1 × 1 × 1 mm.*0\.75 × 0\.5 × 2 mm"):
        score(
            {
                "l.mha": slabs(1),
                "m.mha": Volume(slabs(1).array, Grid(GRID.shape, origin_mm=(1, 1, 1))),
            }
        )


@pytest.fixture
def folders(tmp_path):
    def run(labels, masks, *options):
        for folder, files in {"labels": labels, "masks": masks}.items():
            (tmp_path / folder).mkdir(exist_ok=True)
            for name, volume in files.items():
                write_image(tmp_path / folder / name, volume)
        arguments = ["score", str(tmp_path / "labels"), str(tmp_path / "masks"), *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return [line.split(",") for line in result.stdout.splitlines()], result.stderr

    return run


def test_two_folders_give_a_row_for_each_case_and_structure(folders):
    labels = {"a.mha": slabs(1, 2, 2), "b.mha": slabs(2), "c.mha": slabs(1, 1)}
    masks = {"a.nii.gz": slabs(1, 2).reoriented("RAS"), "b.mha": slabs(1)}
    rows, messages = folders(labels, masks)
    assert [[*row[:3], row[4]] for row in rows] == [
        ["case", "structure", "dice", "status"],
        ["a", "1", "1.0", "ok"],
        ["a", "2", str(2 / 3), "ok"],
        ["b", "2", "0.0", "ok"],
        ["c", "1", "0.0", "missing"],
    ]
    assert "score 0: c" in messages


@pytest.mark.parametrize(
    ("label", "options"), [(slabs(0, 255, 255), []), (slabs(1, 2, 2), ["--label", "2"])]
)
def test_binary_masks_stand_for_the_one_structure(folders, label, options):
    (_, row), _ = folders({"a.mha": label}, {"a.mha": slabs(0, 1, 1)}, *options)
    assert row[2] == "1.0"


def test_a_mask_of_only_another_class_is_not_taken_for_the_chosen_one(score):
    with pytest.raises(ClickvarError, match="another class of the label"):
        score({"l.mha": slabs(1, 1, 2), "m.mha": slabs(1, 1, 1)}, "--label", "2")


def test_each_of_several_labels_is_scored(score):
    files = {"l.mha": slabs(1, 2, 2), "m.mha": slabs(1, 2)}
    assert score(files, "--label", "1", "--label", "2")[1:] == [
        "m.mha,1,1.0,1.0",
        f"m.mha,2,{2 / 3},1.0",
    ]


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (slabs(255), [], "holds 255, which no label does"),
        (slabs(1), ["--label", "1", "--label", "7"], "no case has the label 7"),
        (slabs(1), ["--mask-label", "1"], "the labels hold 1, 2; say with --label"),
    ],
)
def test_values_that_match_no_one_structure_are_refused(folders, mask, options, message):
    with pytest.raises(ClickvarError, match=message):
        folders({"a.mha": slabs(1), "b.mha": slabs(1, 2)}, {"a.mha": mask}, *options)


@pytest.mark.parametrize(
    "pair",
    [
        lambda label, mask: (label.tight().reoriented("RAS"), mask),
        lambda label, mask: (label.tight(), mask.tight()),
        lambda label, mask: (Volume(label.array, Grid(GRID.shape)), mask),
        lambda label, mask: (label, Volume(mask.array, Grid(GRID.shape))),
    ],
    ids=["a box", "two boxes", "a bare label", "a bare mask"],
)
def test_boxes_and_bare_arrays_score_as_whole_files(score, pair):
    whole, names, options = (slabs(1, 1), slabs(0, 1, 1, 1, 1)), ("l.mha", "m.mha"), ["--hd95"]
    expected = score(dict(zip(names, whole, strict=True)), *options)
    assert score(dict(zip(names, pair(*whole), strict=True)), *options) == expected


def test_an_rtstruct_is_scored_on_the_masks_grid_or_on_its_scans(score, tmp_path):
    write_series(tmp_path / "ct", scan(GRID))
    for name, slices in {"l.dcm": (0, 1), "m.dcm": (1,)}.items():
        write_rtstruct(tmp_path / name, {"a": [square(GRID, z, 2, 2, 3) for z in slices]})
    mask = read_label(tmp_path / "m.dcm", scan=GRID)
    write_image(tmp_path / "m.nii", mask)
    write_image(tmp_path / "box.nii", mask.tight())
    for files in "l.dcm m.nii", "m.nii l.dcm", "l.dcm m.dcm box.nii --image ct":
        assert {row.split(",")[1] for row in score({}, *files.split())[1:]} == {str(2 / 3)}
    for files in "l.dcm m.dcm", "l.dcm box.nii":
        with pytest.raises(ClickvarError, match="--image"):
            score({}, *files.split())


def test_ignored_voxels_leave_the_mask(score, tmp_path):
    (tmp_path / "labelsTr").mkdir()
    (tmp_path / "dataset.json").write_text('{"labels": {"background": 0, "a": 1, "ignore": 2}}')
    files = {"labelsTr/l.mha": slabs(1, 2, 2), "m.mha": slabs(1, 1, 1, 1)}
    assert score(files)[1].startswith(f"m.mha,{2 / 3},")
