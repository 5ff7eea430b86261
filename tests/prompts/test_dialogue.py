import hashlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clickvar.prompts.dialogue import dialogue, fallback, opening
from clickvar.prompts.regions import REGIONS, region_map
from clickvar.prompts.scene import Scene
from clickvar.prompts.strategies import parse
from clickvar.prompts.streams import STREAM_VERSION, draws
from clickvar_contract import Clicks, Grid, Volume
from clickvar_contract.images import write_image
from shapes import masks, orientations
from tiny_scans import make_case

GRID = Grid((3, 30, 30))
regions, seeds = st.sampled_from(REGIONS), st.integers(0, 99)


def boxes(*sides):
    array = np.zeros(GRID.shape, bool)
    for side in sides:
        array[side] = True
    return Volume(array, GRID)


LABEL = boxes(np.s_[:, 2:14, 2:14])


def points(label, name, seed=0, case="a"):
    return opening(Scene(case, label, label.grid), parse(name), seed).points_mm


def rounds_of(name, takes_background=True):
    return dialogue(Scene("a", LABEL, GRID), parse(name), 0, takes_background)


def at(volume, points_mm):
    return volume.array[tuple(volume.grid.to_voxels(points_mm).T)]


def test_the_streams_are_pinned():
    assert STREAM_VERSION == 1
    first = hashlib.shake_128(b"clickvar/1/whole/7/colon_050").digest(8)
    assert draws("colon_050", 7, "whole", 1)[0] == int.from_bytes(first, "little")
    assert points(LABEL, "whole-1+center-2", 3).tolist() == [
        [10.0, 6.0, 2.0],
        [5.0, 7.0, 0.0],
        [10.0, 5.0, 2.0],
    ]
    assert points(LABEL, "whole-1@jitter-2mm", 3).tolist() == [[11.827146, 7.117118, 0.0]]


@given(masks(longest=20), regions, seeds)
def test_clicks_lie_in_their_region_or_the_next_one_outward(label, region, seed):
    depths = region_map(label)
    found = at(depths, points(label, f"{region}-30", seed))
    wanted = min(REGIONS.index(region), depths.array.max())
    assert (found > 0).all() if region == "whole" else (found == wanted).all()
    instead = fallback(Scene("a", label, label.grid), parse(f"{region}-1"))
    assert instead == ("" if REGIONS[wanted] == region else f"{region}>{REGIONS[wanted]}")


@given(masks(), regions, regions, seeds)
def test_strategies_are_cut_from_shared_streams(label, first, rest, seed):
    one, other = (points(label, f"{region}-150", seed) for region in (first, rest))
    assert np.array_equal(points(label, f"{first}-5", seed), one[:5])
    assert np.array_equal(points(label, f"{first}-2+{rest}-3", seed), [*one[:2], *other[2:5]])


@given(masks(), orientations, regions)
def test_the_storage_order_changes_no_click(label, orientation, region):
    for name in (f"{region}-20", f"{region}-20@jitter-3mm"):
        turned = points(label.reoriented(orientation), name)
        assert turned == pytest.approx(points(label, name), abs=1e-5)


def test_case_and_seed_reach_the_sampler():
    drawn = [points(LABEL, "whole-9", seed, case).tobytes() for seed in range(3) for case in "ab"]
    assert len(set(drawn)) == 6


def test_voxels_are_drawn_uniformly():
    _, counts = np.unique(points(LABEL, "center-10000"), axis=0, return_counts=True)
    assert len(counts) == 3 * 6 * 6
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize(("hold", "held"), [("initial", [1, 0, 0]), ("cumulative", [0, 1, 1])])
def test_held_clicks_do_not_move_with_the_seed(hold, held):
    name = f"whole-1+whole-2@hold-{hold}@jitter-1mm"
    assert (points(LABEL, name, 1) == points(LABEL, name, 2)).all(axis=1).tolist() == held


def test_jitter_has_its_size_and_stays_in_the_scan():
    label = make_case(0, shape=(40, 90, 90))[1]
    moves = points(label, "whole-3000@jitter-2mm") - points(label, "whole-3000")
    assert moves.std(axis=0) == pytest.approx([2, 2, 2], rel=0.05)
    indices = GRID.to_indices(points(LABEL, "whole-200@jitter-50mm"))
    assert indices.min() == 0
    assert indices.max(axis=0).tolist() == [2, 29, 29]


def test_pseudo_clicks_lie_in_the_center_of_the_models_mask():
    mask, rounds = boxes(np.s_[:, 16:28, 16:28]), rounds_of("whole-1+pseudo-4")
    first, second = next(rounds), rounds.send(mask)
    assert np.array_equal(second.points_mm[:1], first.points_mm)
    assert at(region_map(mask), second.points_mm[1:]).tolist() == [3] * 4


@pytest.mark.parametrize(
    ("name", "mask"), [("whole-1+pseudo-4", boxes()), ("whole-1+corrective-4", LABEL)]
)
def test_no_click_is_added_where_there_is_nothing_to_click(name, mask):
    rounds = rounds_of(name)
    next(rounds)
    with pytest.raises(StopIteration):
        rounds.send(mask.tight())


@pytest.mark.parametrize("takes_background", [True, False])
def test_a_corrective_click_lies_in_the_largest_error_that_the_model_can_be_told_of(
    takes_background,
):
    miss, spill = boxes(np.s_[:, 10:14, 2:14]), boxes(np.s_[:, 18:28, 18:28])
    rounds = rounds_of("whole-1+corrective-1", takes_background)
    next(rounds)
    clicks = rounds.send(Volume(LABEL.array & ~miss.array | spill.array, GRID))
    assert clicks.is_foreground.tolist() == [True, not takes_background]
    error = region_map(spill if takes_background else miss)
    assert at(error, clicks.points_mm[1:]) == error.array.max()


def test_the_command_prints_a_runs_clicks(clickvar, tiny_data):
    printed = clickvar(
        "prompts", tiny_data / "labelsTr/case_1.nii.gz", "--strategy", "center-5", "--seed", 4
    )
    expected = points(make_case(1)[1], "center-5", 4, "case_1")
    assert np.array_equal(Clicks.from_json(json.loads(printed.stdout)).points_mm, expected)


def test_the_command_keeps_outside_clicks_off_other_lesions(clickvar, tmp_path):
    label = boxes(np.s_[:, 2:14, 2:14], np.s_[:, 16:26, 2:14])
    write_image(file := tmp_path / "a.mha", Volume(label.array.view(np.uint8), GRID))
    printed = clickvar("prompts", file, "--strategy=whole-1+outside-200", "--target=1#1")
    clicks = Clicks.from_json(json.loads(printed.stdout)).background_mm
    assert len(clicks) == 200 and not at(label, clicks).any()
