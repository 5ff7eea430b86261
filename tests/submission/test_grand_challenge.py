import csv
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import clickvar
from clickvar.config.loading import make_config
from clickvar.submission.grand_challenge import export_algorithm, export_challenge
from clickvar.submission.validation import validate
from clickvar_contract import ClickvarError, Interaction, Prompt
from clickvar_contract.images import read_label
from clickvar_contract.platform import CLICKS, MASK, SCAN, channel_socket
from tiny_scans import write_lesions

JOBS = {"strategies": ["whole-1", "center-3+outside-2"], "seeds": 2, "cases": 2}


def run_on_platform(engine, archive, host):
    """Upload the image and the tarballs beside it, and run the jobs in `host`."""
    for tarball in set(archive.parent.glob("*.tar.gz")) - {archive}:
        shutil.copy(tarball, host)
    loaded = subprocess.check_output(["docker", "load", "-q", "-i", archive], text=True)
    (image,) = [engine.images.get(line.split()[-1]) for line in loaded.splitlines()]
    (host / "config.json").write_text(json.dumps(image.attrs["Config"]))
    shutil.copy(Path(__file__).with_name("platform_start.py"), host)
    options = "--rm", "--network=none", "--user=0", f"--volume={host}:/host", "--entrypoint=python"
    try:
        subprocess.run(["docker", "run", *options, image.id, "/host/platform_start.py"], check=True)
    finally:
        engine.images.remove(image.id, noprune=True)
    return host / "outputs"


def lay_out_jobs(archive, host):
    """Returns the jobs as `predictions.json` lists them."""
    jobs = []
    for pk, item in enumerate(csv.DictReader((archive / "items.csv").read_text().splitlines())):
        clicks, folder = archive / item[CLICKS.slug], host / f"jobs/{pk}"
        inputs = [CLICKS.entry() | {"value": json.loads(clicks.read_text())}]
        for socket in channel_socket("PET"), SCAN:
            if scan := item.get(socket.slug):
                (folder / socket.relative_path).mkdir(parents=True)
                shutil.copy(archive / scan, folder / socket.relative_path / f"{pk}.mha")
                inputs.append(socket.entry(Path(scan).name))
        shutil.copy(clicks, folder / CLICKS.relative_path)
        outputs = [MASK.entry("mask.mha")]
        jobs.append({"pk": str(pk), "status": "Succeeded", "inputs": inputs, "outputs": outputs})
    return jobs


def evaluate(engine, jobs, outputs, folder):
    inputs = shutil.copytree(outputs, folder / "second/jobs/0")
    (inputs / "predictions.json").write_text(json.dumps(jobs))
    outputs = run_on_platform(engine, folder / "challenge/evaluation.tar.gz", folder / "second")
    return json.loads((outputs / "0/output/metrics.json").read_text())


@pytest.mark.docker
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("region-growing", {"reach_mm": 6}),
        pytest.param("promise-compact", {"precision": "float32"}, marks=pytest.mark.exhaustive),
    ],
)
def test_the_platform_gets_the_scores_of_a_run(engine, tiny_data, tmp_path, model, options):
    config = make_config(data=tiny_data, models=model, options=options, **JOBS)
    export_challenge(config.protocol, tmp_path / "challenge")
    export_algorithm(config, tmp_path / "algorithm")
    assert not any("case_" in path.name for path in (tmp_path / "challenge").rglob("*"))

    jobs = lay_out_jobs(tmp_path / "challenge/archive", tmp_path / "first")
    outputs = run_on_platform(engine, tmp_path / "algorithm/algorithm.tar.gz", tmp_path / "first")
    for job in jobs:
        (scan,) = (tmp_path / f"first/jobs/{job['pk']}").rglob("*.mha")
        (mask,) = (outputs / job["pk"]).rglob("*.mha")
        scan, mask = sitk.ReadImage(scan), sitk.ReadImage(mask)
        assert (mask.GetSize(), mask.GetOrigin()) == (scan.GetSize(), scan.GetOrigin())

    metrics = evaluate(engine, jobs, outputs, tmp_path)
    settings = {"options": options, "runtime": "local", "audit": 0, "out": tmp_path / "run"}
    rows = clickvar.benchmark(data=tiny_data, models=model, **settings, **JOBS).results
    for key in "strategy", "seed", "dice", "nsd":
        assert [one[key] for one in metrics["results"]] == pytest.approx(list(rows[key]), abs=1e-3)
    assert metrics["aggregates"]["within_case_sd"] > 0


@pytest.mark.docker
def test_the_platform_gets_targets_and_channels(engine, build_image, tmp_path):
    keys = {"data": write_lesions(tmp_path / "data", 2), "label": "all", "channel": ["CT", "PET"]}
    keys |= {"strategies": "whole-2", "seeds": 1, "models": build_image("threshold.py")}
    config = make_config(**keys)
    export_challenge(config.protocol, tmp_path / "challenge")
    export_algorithm(config, tmp_path / "algorithm")
    jobs = lay_out_jobs(tmp_path / "challenge/archive", tmp_path / "first")
    outputs = run_on_platform(engine, tmp_path / "algorithm/algorithm.tar.gz", tmp_path / "first")
    metrics = evaluate(engine, jobs, outputs, tmp_path)

    study = clickvar.benchmark(**keys, audit=0, out=tmp_path / "run")
    assert study.results.dice.tolist() == [1, 1, 0] * 2  # the organ takes up no tracer
    for key in "dice", "nsd":
        assert [one[key] for one in metrics["results"]] == pytest.approx(list(study.results[key]))
        assert metrics["aggregates"][key] == pytest.approx(study.leaderboard[key].item())


@pytest.mark.docker
@pytest.mark.exhaustive
def test_an_exported_algorithm_is_a_model_with_its_options_and_weights(image_of, tmp_path):
    (tmp_path / "net.pth").write_bytes(b"123")
    settings = {"weights": tmp_path / "net.pth", "options": {"trait": "transposes"}}
    config = make_config(models=image_of("faulty.py"), **settings)
    image, weights = export_algorithm(config, tmp_path / "out")
    with tarfile.open(weights) as archive:
        assert archive.getnames() == ["net.pth"]
    (problem,) = validate(make_config(models=image, weights=weights)).problems
    assert problem.status == "swapped-axes"


@pytest.mark.docker
def test_a_mask_of_0_and_255_is_found_before_the_upload(foreign_image, clickvar, tmp_path):
    image = foreign_image("invoke", "ENV FAULT=values")
    done = clickvar("grand-challenge", "algorithm", image, "--out", tmp_path / "out", status=1)
    assert "wrong-values" in done.stderr and "255" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        ("center-1+corrective-4", "corrective-4: it depends on the model's masks"),
        ("box@exact", "box: point-prompts holds only clicks"),
        ("whole-1+lasso", "lasso: point-prompts holds only clicks"),
    ],
)
def test_a_step_that_the_platform_cannot_express_is_named(tmp_path, strategy, cause):
    with pytest.raises(ClickvarError, match=f"cannot express the step {cause}"):
        export_challenge(make_config(strategies=["whole-1", strategy]).protocol, tmp_path)


@pytest.mark.docker
def test_so_is_a_recorded_scribble(engine, tiny_data, tmp_path):
    label = read_label(tiny_data / "labelsTr/case_0.nii.gz").tight()
    inside = label.grid.to_points_mm(np.argwhere(label.array)[[50, 51]])
    (tmp_path / "clicks/case_0").mkdir(parents=True)
    written = Prompt.of([Interaction("scribble", inside)]).interactions_json()
    (tmp_path / "clicks/case_0/1.json").write_text(json.dumps(written))
    keys = {"strategies": "recorded", "clicks": tmp_path / "clicks", "cases": 1, "split": "all"}
    with pytest.raises(ClickvarError, match="step recorded: case_0 has a scribble"):
        export_challenge(make_config(data=tiny_data, **keys).protocol, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_what_the_platform_cannot_run_is_refused(faulty, tmp_path):
    with pytest.raises(ClickvarError, match="takes images"):
        export_algorithm(make_config(models=faulty), tmp_path)
    (tmp_path / "model.tar.gz").touch()
    with pytest.raises(ClickvarError, match="is not empty"):
        export_algorithm(make_config(models="region-growing"), tmp_path)
