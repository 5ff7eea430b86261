"""Trains ProMISe on the sarcoma CTs and scores their test split. No reproduction of the paper.

    make perf ARGS=trained [EPOCHS=50] [SEEDS=10] [WEIGHTS=best.safetensors] ...

The same command resumes. docs/paper.md lists the variables, which make puts in the environment.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

import clickvar
from clickvar.common import wording
from clickvar.common.digests import file_digest
from perf.promise import NO_GPU, has_gpu
from perf.row import Row

USUAL = "corrected-bfloat16"
VARIANTS = USUAL, "released-bfloat16", "corrected-float32"
MOST_JOB_MS = 1e3 * 15 * 60 / 41_600


def measure(data: Path) -> list[Row]:
    device = os.environ.get("DEVICE") or "cuda"
    if device != "cpu" and not has_gpu():
        missing = (
            "a training step, and the whole training",
            "the paper's four findings",
            "`inference=corrected` against `released`",
            "bfloat16 against float32",
            "the whole experiment's time",
        )
        return [Row(f"ProMISe on sarcoma-ct: {what}", NO_GPU, "", "", None) for what in missing]

    start, scans = time.perf_counter(), data / "data/sarcoma-ct"
    out = Path(os.environ.get("OUT") or "runs/trained")
    is_resumed = any((out / name).exists() for name in ("training", *VARIANTS))
    if given := os.environ.get("WEIGHTS"):
        weights, rows = Path(given), [Row("Training", "unmeasured: weights given", "", "", None)]
    else:
        weights, rows = _train(scans, out / "training", device)
    rows.append(Row("Weights", f"{weights}, SHA-256 {file_digest(weights)[:12]}", "", "", None))
    for variant in VARIANTS:
        rows += _score(scans, weights, out / variant, device)
    rows += _findings(out / USUAL)
    rows += [row for other in VARIANTS[1:] for row in _differences(out / USUAL, out / other)]
    whole = f"{time.perf_counter() - start:.0f} s" + ", without what was done before" * is_resumed
    return [*rows, Row("The whole experiment", whole, "", "", None)]


def _variables(*names: str) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(name.upper()))}


def _train(scans: Path, out: Path, device: str) -> tuple[Path, list[Row]]:
    chosen = {"recipe": "paper"} | _variables("recipe", "epochs", "sam")
    settings = os.environ.get("SET", "").split()
    options = {"data": scans, "out": out, "device": device} | chosen
    command = [sys.executable, "-m", "clickvar", "train", *(f"--set={one}" for one in settings)]
    command += [f"--{name}={value}" for name, value in options.items()]
    subprocess.run(command, stdout=sys.stderr, check=True)

    epochs = pd.read_csv(out / "history.csv")
    from_sam = json.loads((out / "recipe.json").read_bytes())["from_sam"]
    origin = Path(chosen.get("sam", "SAM")).name if from_sam else "scratch"
    what = ", ".join([f"Training `{chosen['recipe']}` from {origin} on {device}", *settings])
    best = epochs.loc[epochs["dice"].idxmax()]
    return out / "best.safetensors", [
        Row(f"{what}: a step", f"{epochs['step_seconds'].median():.3f} s", "", "", None),
        Row(
            f"{what}: all, to epoch {len(epochs)}",
            f"{epochs['seconds'].sum(skipna=False):.0f} s, with validation and saving",
            f"best validation Dice {best['dice']:.3f}, in epoch {best['epoch']:.0f}",
            "",
            None,
        ),
    ]


def _score(scans: Path, weights: Path, out: Path, device: str) -> list[Row]:
    """A run of its own for each variant, so that each has its own time."""
    options = dict(zip(("inference", "precision"), out.name.split("-"), strict=True))
    model = {"name": out.name, "model": "promise", "weights": weights, "options": options}
    chosen = {"split": "test", "device": device} | _variables("cases", "seeds", "runtime")
    is_resumed, start = out.exists(), time.perf_counter()
    study = clickvar.benchmark(preset="paper", data=scans, models=[model], out=out, **chosen)
    seconds, jobs = time.perf_counter() - start, study.results

    job_ms, scores = 1e3 * seconds / len(jobs), study.leaderboard.iloc[0]
    own_s = jobs.drop_duplicates("prediction")["seconds"].sum()
    has_target = out.name == USUAL
    is_judged = has_target and not is_resumed and device != "cpu"
    return [
        Row(
            f"`{out.name}`: {study.extent()}",
            f"Dice {wording.interval(scores.dice, scores.dice_low, scores.dice_high)}, "
            f"NSD {wording.interval(scores.nsd, scores.nsd_low, scores.nsd_high)}",
            f"{wording.percent(scores.failure_rate)} of the jobs failed",
            "",
            None,
        ),
        Row(
            f"`{out.name}`: {len(jobs):,} jobs on {device}, with start, audit and report",
            "unmeasured: resumed" if is_resumed else f"{seconds:.0f} s, {job_ms:.1f} ms a job",
            f"the model alone: {own_s:.0f} s",
            f"{MOST_JOB_MS:.1f} ms on an H100: 41,600 jobs in 15 minutes" * has_target,
            job_ms <= MOST_JOB_MS if is_judged else None,
        ),
    ]


def _findings(run: Path) -> list[Row]:
    found = clickvar.load(run).comparisons.query("family != 'exploratory' and metric == 'dice'")
    return [
        Row(
            f"{row.finding}, in `{row.model}`",
            f"{row.verdict}: Dice {wording.signed_interval(row.difference, row.low, row.high)}",
            "" if pd.isna(row.p_holm) else f"Holm's p {wording.p_value(row.p_holm)}",
            "",
            None,
        )
        for row in found.itertuples()
    ]


def _differences(run: Path, other: Path) -> list[Row]:
    found = clickvar.load(run, other).model_comparisons.query("strategy == 'overall'")
    return [
        Row(
            f"`{row.model}` less `{row.other}`: {'Dice' if row.metric == 'dice' else 'NSD'}",
            wording.signed_interval(row.difference, row.low, row.high),
            f"p {wording.p_value(row.p)}",
            "",
            None,
        )
        for row in found.itertuples()
    ]
