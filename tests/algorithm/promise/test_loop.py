import csv
import json
import resource
import shutil
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from clickvar.training.cache import prepare
from clickvar_algorithm.promise.architecture import PUBLISHED
from clickvar_algorithm.promise.model import Promise
from clickvar_algorithm.promise.training.loop import Training
from clickvar_algorithm.promise.training.recipes import RECIPES
from clickvar_algorithm.promise.training.start import from_sam
from clickvar_algorithm.promise.weights import read_trained
from clickvar_contract import Clicks, ClickvarError, Setup
from clickvar_contract.images import read_label, read_scan
from clickvar_contract.serve import as_mask
from tiny_scans import make_case

CPU = torch.device("cpu")
SHORT = {"step_mm": 1.5, "window": 16, "tile": 2, "batch": 2, "steps_per_epoch": 3}


def history(folder, columns=("epoch", "loss", "dice", "dice_real")):
    with (folder / "history.csv").open() as file:
        return [{key: float(row[key] or "nan") for key in columns} for row in csv.DictReader(file)]


def arguments(data, out, settings):
    changes = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    fixed = ["train", "--recipe=tiny", "--device=cpu", "--precision=float32"]
    return [*fixed, f"--data={data}", f"--out={out}", *changes]


@pytest.fixture
def one_thread(monkeypatch):
    """Sums round alike only at equal numbers of threads."""
    threads = torch.get_num_threads()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_a_tiny_network_learns_to_segment_an_unseen_scan(tiny_data, tmp_path, one_thread):
    settings = SHORT | {"epochs": 3, "steps_per_epoch": 25}
    prepare(tmp_path, [tiny_data], (), RECIPES["tiny"].changed(settings))
    Training(tmp_path, CPU, "float32").run()
    epochs = history(tmp_path)
    assert epochs[-1]["loss"] < 0.8 * epochs[0]["loss"]
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "weights").mkdir()
    shutil.copy(tmp_path / "best.safetensors", tmp_path / "weights")
    model, (scan, label) = Promise(Setup(tmp_path / "weights")), make_case(7)
    click = Clicks.at(scan.grid.to_points_mm(torch.tensor(label.array).nonzero()[100]))
    mask = as_mask(model.predict(model.prepare(scan), click), scan.grid).placed_on(scan.grid).array
    assert 2 * (mask & label.array).sum() / (mask.sum() + label.array.sum()) > 0.75
    trained_on = read_trained(tmp_path / "best.safetensors").trained_on
    seen = [make_case(number)[0].digest() in trained_on for number in (0, 1, 2, 7)]
    assert seen == [True, True, True, False]


def test_a_killed_training_resumes_to_the_same_bits(tiny_data, tmp_path, one_thread):
    settings, killed, whole = SHORT | {"epochs": 4}, tmp_path / "killed", tmp_path / "whole"
    command = [sys.executable, "-m", "clickvar", *arguments(tiny_data, killed, settings)]
    with subprocess.Popen(command) as process:
        while not (killed / "state.pt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    resumed = Training(killed, CPU, "float32")
    assert 0 < len(resumed.history) < 4
    resumed.run()

    prepare(whole, [tiny_data], (), RECIPES["tiny"].changed(settings))
    Training(whole, CPU, "float32").run()
    assert history(killed) == history(whole)
    for name in "best.safetensors", "last.safetensors":
        ours, theirs = load_file(killed / name), load_file(whole / name)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def test_two_processes_train_together_on_the_papers_patches(tiny_data, tmp_path, clickvar):
    settings = SHORT | {"epochs": 1, "on_clicks": False, "checkpointing": True}
    shared, alone = tmp_path / "shared", tmp_path / "alone"
    done = clickvar(*arguments(tiny_data, shared, settings), "--processes=2")
    assert done.stdout == f"{shared / 'best.safetensors'}\n"

    # The same steps in one process, with the mean of the two processes' gradients.
    prepare(alone, [tiny_data], (), RECIPES["tiny"].changed(settings))
    training, ranks = Training(alone, CPU, "float32"), []
    for training.rank in range(2):
        training.processes = 2
        ranks.append(list(training.batches(0)))
    losses = []
    for step, pair in enumerate(zip(*ranks, strict=True)):
        losses += [training.backward(batch).item() for batch in pair]
        for parameter in training.trained.values():
            parameter.grad /= 2
        training.update(training.rate(0, step))
    assert history(shared)[0]["loss"] == pytest.approx(sum(losses) / len(losses), rel=1e-4)


def test_more_epochs_extend_a_training_and_another_recipe_does_not(tiny_data, tmp_path):
    for epochs in 1, 2:
        recipe = RECIPES["tiny"].changed(SHORT | {"epochs": epochs})
        prepare(tmp_path, [tiny_data], (), recipe)
        training = Training(tmp_path, CPU, "float32")
        assert len(training.history) == epochs - 1
        training.run()
    recipe.changed({"seed": 1}).write(tmp_path / "recipe.json")
    with pytest.raises(ClickvarError, match=r"seed=0 \(not 1\)"):
        Training(tmp_path, CPU, "float32")


def test_the_history_has_times_even_if_the_training_began_without(tiny_data, tmp_path):
    prepare(tmp_path, [tiny_data], (), RECIPES["tiny"].changed(SHORT | {"epochs": 3}))
    training = Training(tmp_path, CPU, "float32")
    training.history = [{"epoch": 1, "loss": 1.0, "dice": 0.0, "dice_real": 0.0}]
    start = time.perf_counter()
    training.run()
    elapsed = time.perf_counter() - start
    _, *timed = history(tmp_path, ("step_seconds", "seconds"))
    assert [0 < 3 * epoch["step_seconds"] < epoch["seconds"] for epoch in timed] == [True, True]
    assert sum(epoch["seconds"] for epoch in timed) < elapsed


def test_the_best_epoch_is_kept_while_the_last_moves_on(tiny_data, tmp_path, monkeypatch):
    prepare(tmp_path, [tiny_data], (), RECIPES["tiny"].changed(SHORT | {"epochs": 3}))
    scores, seen = iter([0.2, 0.6, 0.4]), []

    def validate(network, *_):
        seen.append(network.decoder.classify.weight.detach().clone())
        return {"real": next(scores)}

    monkeypatch.setattr("clickvar_algorithm.promise.training.loop.validation_dice", validate)
    Training(tmp_path, CPU, "float32").run()
    for name, epoch in ("best", 1), ("last", 2):
        saved = load_file(tmp_path / f"{name}.safetensors")["decoder.classify.weight"]
        assert [torch.equal(saved, weight) for weight in seen] == [n == epoch for n in range(3)]


def test_the_papers_rate_starts_at_4e_4_and_loses_2e_6_an_epoch(tiny_data, tmp_path):
    settings = RECIPES["tiny"].architecture.__dict__ | {"from_sam": False}
    prepare(tmp_path, [tiny_data], (), RECIPES["paper"].changed(settings))
    training = Training(tmp_path, CPU, "float32")
    rates = [training.rate(epoch, 0) for epoch in (0, 1, 199)]
    assert rates == pytest.approx([4e-4, 3.98e-4, 2e-6])
    assert training.steps == 2


@pytest.mark.exhaustive
@pytest.mark.docker
def test_full_size_steps_from_sam_on_a_real_ct(shared, tmp_path, clickvar, engine):
    """About a quarter of an hour on two cores."""
    sarcomas, out = shared / "data/sarcoma-ct", tmp_path / "out"
    rows = [
        f"{name},{sarcomas}/imagesTr/{name}.nii.gz,{sarcomas}/labelsTr/{name}.nii.gz"
        for name in ("STS_002", "STS_008")
    ]
    (tmp_path / "cases.csv").write_text("\n".join(["case,image,label", *rows]))
    options = "--device=cpu", "--epochs=1", "--set=steps_per_epoch=2"
    clickvar("train", f"--data={tmp_path / 'cases.csv'}", f"--out={out}", *options)
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"peak memory {peak_gb:.1f} GB", history(out))
    assert peak_gb < 20

    torch.manual_seed(0)
    trained = load_file(out / "best.safetensors")
    for name, start in from_sam(PUBLISHED, None).named_parameters():
        if not name.endswith("k_proj.bias"):  # softmax ignores it
            assert torch.equal(trained[name], start) != start.requires_grad, name

    image, points = (
        sarcomas / "imagesTr/STS_019.nii.gz",
        shared / "promise/golden/STS_019_points.json",
    )
    model = "--model=promise", f"--weights={out / 'best.safetensors'}", "--runtime=docker"
    clickvar("segment", image, points, tmp_path / "mask.nii.gz", *model)
    assert read_label(tmp_path / "mask.nii.gz").grid.matches(read_scan(image).grid)
