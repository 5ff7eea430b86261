import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from clickvar import ClickvarError, Job, Run
from clickvar.storage.folder import occupy
from clickvar_contract import Clicks, Volume
from clickvar_contract.images import read_label, write_image
from tiny_scans import make_case, write_dataset

SCRIPTED = Path(__file__).parents[1] / "stand_ins/scripted.py"
SCORES = ["case", "strategy", "seed", "status", "dice", "nsd", "agreement"]

pytestmark = pytest.mark.usefixtures("no_report")


def predictions(run):
    with closing(sqlite3.connect(run.folder / "store.sqlite")) as store:
        return store.execute("SELECT count(*) FROM predictions").fetchone()[0]


def scripted(name, **options):
    return {"name": name, "model": str(SCRIPTED), "options": options}


def test_each_row_is_the_score_of_its_own_clicks_and_mask(benchmark):
    run = benchmark(seeds=3, hd95=True)
    rows = run.results()
    assert list(rows)[:8] == [
        "model",
        "case",
        "strategy",
        "seed",
        "status",
        "dice",
        "nsd",
        "seconds",
    ]
    assert len(rows) == 18
    assert (rows.hd95_mm > 0).all()

    def dice(a, b):
        return 2 * (a & b).sum() / (a.sum() + b.sum())

    for (case, strategy), cell in rows.groupby(["case", "strategy"]):
        label, grid = make_case(int(case[-1]))[1], run.grid(case)
        jobs = [Job("scripted.py", case, strategy, seed) for seed in range(3)]
        masks = [run.mask(job).placed_on(grid).array for job in jobs]
        for job, mask in zip(jobs, masks, strict=True):
            assert mask[tuple(grid.to_voxels(run.clicks(job).points_mm).T)].all()
        assert cell.dice.tolist() == pytest.approx([dice(label.array, mask) for mask in masks])
        others = [np.mean([dice(a, b) for b in masks if b is not a]) for a in masks]
        assert cell.agreement.tolist() == pytest.approx(others)


def test_only_new_jobs_run_and_equal_prompts_run_once(benchmark, tmp_path):
    assert predictions(benchmark()) == 12
    wider = {"seeds": 3, "strategies": ["whole-1", "center-5", "center-1+center-4"]}
    extended = benchmark(**wider)
    assert predictions(extended) == 18
    fresh = benchmark(**wider, out=tmp_path / "fresh", workers=3)
    assert_frame_equal(extended.results()[SCORES], fresh.results()[SCORES])


def test_another_tolerance_scores_again_and_keeps_the_earlier_results(benchmark):
    first = benchmark().results()
    second = benchmark(tolerance_mm=1)
    assert predictions(second) == 12
    assert second.results().dice.equals(first.dice)
    assert (second.results().nsd < first.nsd).all()
    (earlier,) = (Run.open(path) for path in (second.folder / "earlier").iterdir())
    assert_frame_equal(earlier.results(), first)
    assert earlier.mask(Job("scripted.py", "case_0", "whole-1", 0)).array.any()


def test_nothing_is_reused_once_what_decides_it_has_changed(benchmark, tmp_path):
    data, weights = write_dataset(tmp_path / "data", 1), tmp_path / "weights.bin"
    model = Path(shutil.copy(SCRIPTED, tmp_path / "mine.py"))
    scan, label = make_case(0)
    weights.write_text("a")

    def run(**options):
        same = {"data": data, "models": model, "weights": weights, "strategies": "whole-9"}
        return benchmark(**same, seeds=1, **options)

    counts = [predictions(run()), predictions(run(options={"reach": 2}))]
    for change in (
        lambda: weights.write_text("b"),
        lambda: model.write_text(model.read_text() + "# changed"),
        lambda: write_image(data / "imagesTr/case_0.nii.gz", Volume(scan.array + 1, scan.grid)),
        lambda: write_image(data / "labelsTr/case_0.nii.gz", make_case(1)[1]),
    ):
        change()
        counts.append(predictions(last := run()))
    assert counts == [1, 2, 3, 4, 5, 6]
    assert not np.array_equal(last.label("case_0").placed_on(scan.grid).array, label.array)


def test_a_failed_job_scores_0_and_keeps_its_log(benchmark):
    run = benchmark(options={"does": "crash_on_several"}, cases=1, seeds=1)
    rows = run.results()
    assert rows.status.tolist() == ["ok", "crashed"]
    assert (rows.dice[1], rows.nsd[1]) == (0, 0)
    assert "status 3" in rows.cause[1]
    assert "too many clicks" in run.log(Job("scripted.py", "case_0", "center-5", 0))


def test_a_host_that_fails_every_job_from_some_point_on_is_not_scored(benchmark, tmp_path):
    (trouble := tmp_path / "trouble").touch()
    options = {"does": "loses_its_gpu", "trouble": str(trouble)}
    with pytest.raises(ClickvarError, match="host seems to be at fault"):
        benchmark(options=options)
    trouble.unlink()
    assert set(benchmark(options=options).results().status) == {"ok"}


def test_a_timeout_is_tried_again_once_more_time_is_given(benchmark):
    one_job = {"options": {"waits": 1}, "cases": 1, "seeds": 1, "strategies": "whole-1"}
    assert benchmark(**one_job, fails=True, timeout=0.2).results().status.tolist() == ["timeout"]
    assert benchmark(**one_job, timeout=30).results().status.tolist() == ["ok"]


def test_a_model_that_fails_every_job_stops_early_with_its_log(benchmark, tmp_path):
    with pytest.raises(ClickvarError, match=r"(?s)first 6 jobs.*Traceback.*the kettle is broken"):
        benchmark(options={"does": "error"}, seeds=50)
    with pytest.raises(ClickvarError, match="unfinished"):
        Run.open(tmp_path / "run").results()


def test_interactive_rounds_and_recorded_clicks_respect_what_a_model_takes(benchmark, tmp_path):
    for number in range(2):
        label = make_case(number)[1]
        inside = label.grid.to_points_mm(np.argwhere(label.array)[50])
        clicks = Clicks.at(inside) + Clicks.at(label.grid.origin_mm, foreground=False)
        (tmp_path / "clicks").mkdir(exist_ok=True)
        (tmp_path / f"clicks/case_{number}.json").write_text(json.dumps(clicks.to_json()))
    options = {
        "models": [
            scripted("both", reach=9),
            scripted("only", reach=9) | {"background_clicks": False},
        ],
        "cases": 2,
        "clicks": tmp_path / "clicks",
    }
    names = ["whole-1+corrective-3", "whole-1+pseudo-2", "recorded"]
    run = benchmark(**options, strategies=names)
    rows = run.results().set_index(["model", "strategy"]).sort_index()
    assert rows.loc["only"].background_clicks.sum() == 0
    assert rows.loc["both", names[0]].background_clicks.min() >= 1
    assert set(rows.loc["both", names[0]].clicks) == {4}
    assert set(rows.loc["both", names[1]].clicks) == {3}
    assert [rows.loc[model, "recorded"].clicks.tolist() for model in ("both", "only")] == [
        [2, 2],
        [1, 1],
    ]
    before = predictions(run)
    fewer_rounds = benchmark(**options, strategies=["whole-1+corrective-2", "recorded"])
    assert predictions(fewer_rounds) == before


@pytest.mark.parametrize("orientation", ["RAS", "SLA"])
def test_the_storage_order_changes_no_score(benchmark, tmp_path, orientation):
    turned = write_dataset(tmp_path / "turned", 3, orientation=orientation)
    options = {"models": "region-growing", "strategies": ["boundary-5", "whole-1+corrective-2"]}
    expected = benchmark(**options).results()[SCORES]
    assert_frame_equal(benchmark(**options, data=turned).results()[SCORES], expected, atol=1e-9)


def test_a_run_lists_every_problem_of_its_data(benchmark, tmp_path):
    data = write_dataset(tmp_path / "data", 3)
    (data / "imagesTr/case_0.nii.gz").unlink()
    (data / "labelsTr/case_2.nii.gz").write_bytes(b"damaged")
    with pytest.raises(ClickvarError, match=r"(?s)case_0.*missing.*case_2.*labelsTr"):
        benchmark(data=data)


def test_weights_are_not_scored_on_their_training_cases(benchmark, tmp_path):
    from safetensors.numpy import save_file

    weights = tmp_path / "w.safetensors"
    save_file({"w": np.ones(1)}, weights, {"trained_on": json.dumps([make_case(1)[0].digest()])})
    turned = write_dataset(tmp_path / "turned", 3, orientation="RAS")
    with pytest.raises(ClickvarError, match="trained on case_1;"):
        benchmark(weights=weights, data=turned)
    assert len(benchmark(weights=weights, allow_trained=True).results()) == 12


def test_a_second_process_is_refused(clickvar, tiny_data, tmp_path):
    with occupy(tmp_path):
        done = clickvar(
            "run", "--data", tiny_data, "--out", tmp_path, "--runtime", "local", status=2
        )
    assert "another clickvar process" in done.stderr


def test_a_folder_with_someone_elses_results_is_left_alone(benchmark, tmp_path):
    (tmp_path / "results.csv").write_text("precious")
    with pytest.raises(ClickvarError, match="use another --out"):
        benchmark(out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "precious"


def test_without_an_engine_the_local_runtime_serves_and_says_so(clickvar, tiny_data, tmp_path):
    arguments = "run", "--data", tiny_data, "--model", "region-growing", "--out", tmp_path / "run"
    arguments += "--seeds", 1, "--strategy", "whole-1", "--audit", 0
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/nothing.sock"}
    first = clickvar(*arguments, env=no_engine)
    assert "local runtime" in first.stderr
    assert "not isolated" in first.stdout
    written = (tmp_path / "run/results.csv").stat().st_mtime_ns
    assert clickvar(*arguments, env=no_engine).stdout == first.stdout
    assert (tmp_path / "run/results.csv").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "promise"], "colon_pretrain_promise.pth"),
        (["--model", "region-grower"], "did you mean 'region-growing'"),
        (["--strategy", "centr-1"], "did you mean 'center'"),
        (["--data", "nowhere"], "nowhere"),
        (["--seeds", "0"], "seeds"),
        (["--seeds", "many"], "--seeds"),
        (["--runtime", "podman"], "podman"),
        (["--model", "region-growing", "--option", "colour=red"], "colour"),
    ],
)
def test_bad_input_gets_one_line(clickvar, tiny_data, tmp_path, arguments, message):
    done = clickvar(
        "run", "--data", tiny_data, "--runtime", "local", *arguments, status=2, cwd=tmp_path
    )
    last = done.stderr.splitlines()[-1]
    assert last.startswith("clickvar: ")
    assert message in last


def test_segment_writes_a_mask_on_the_scans_grid(clickvar, tiny_data, tmp_path):
    label = make_case(0)[1]
    point = label.grid.to_points_mm(np.argwhere(label.array).mean(axis=0))
    (tmp_path / "points.json").write_text(json.dumps(Clicks.at(point).to_json()))
    files = tiny_data / "imagesTr/case_0.nii.gz", tmp_path / "points.json", tmp_path / "mask.nrrd"
    clickvar("segment", *files, "--model", SCRIPTED, "--runtime", "local")
    mask = read_label(files[2])
    assert mask.grid.matches(label.grid)
    assert np.argwhere(mask.array).mean(axis=0).tolist() == label.grid.to_voxels(point).tolist()


def test_a_stored_run_of_format_1_opens_whole(tmp_path):
    run = Run.open(
        shutil.copytree(Path(__file__).parent.parent / "samples/run-1", tmp_path / "run")
    )
    label = run.label("case_0").placed_on(run.grid("case_0")).array
    for row in run.results().itertuples():
        job = Job(row.model, row.case, row.strategy, row.seed)
        mask = run.mask(job).placed_on(run.grid(row.case)).array
        assert 2 * (mask & label).sum() / (mask.sum() + label.sum()) == pytest.approx(row.dice)
        assert len(run.clicks(job)) == row.clicks
    manifest = run.folder / "run.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 9'))
    with pytest.raises(ClickvarError, match="format 9"):
        Run.open(run.folder)


def test_help_loads_no_heavy_library():
    code = "import sys, clickvar.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", "torch", "docker", "pydantic"} & set(loaded.stdout.split())
