"""One evaluation: from `predictions.json` and the ground truth to `metrics.json`."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from clickvar_contract import Clicks, ClickvarError, mha
from clickvar_contract.masks import Failure, read_mask
from clickvar_contract.platform import CLICKS, MASK, SCAN, Folders, Socket
from clickvar_evaluation.aggregates import Result, aggregate
from clickvar_evaluation.measures import chosen_metrics
from clickvar_evaluation.metrics import Scorer, Scores
from clickvar_evaluation.settings import Settings, clicks_digest

Job = dict[str, Any]


def evaluate(folders: Folders) -> None:
    output = folders.output / "metrics.json"
    output.unlink(missing_ok=True)  # an error must not leave the last call's scores to be read
    settings = Settings.read(folders.ground_truth)
    jobs: list[Job] = json.loads((folders.input / "predictions.json").read_bytes())
    # Label by label, so that each is prepared once. Results keep the order of the jobs.
    scored = {job["pk"]: _score(job, folders, settings) for job in sorted(jobs, key=_image_name)}
    results = [scored[job["pk"]] for job in jobs]
    if settings.prompts:
        results = _by_prompt(jobs, results, folders, settings)
    metrics = {"results": results, "aggregates": aggregate(results)}
    output.write_text(json.dumps(metrics, allow_nan=False))


def _score(job: Job, folders: Folders, settings: Settings) -> Result:
    scorer = _scorer(folders, _image_name(job), settings)
    try:
        if job.get("status", "Succeeded") != "Succeeded":
            raise Failure("failed", f"the platform reports the job as {job['status']}")
        mask = read_mask(folders.input / f"{job['pk']}/output/{MASK.relative_path}", scorer.grid)
    except Failure as failure:
        return _result(job["pk"], failure.status, scorer.worst) | {"cause": failure.cause}
    return _result(job["pk"], "ok", scorer.score(mask))


def _result(pk: str | None, status: str, scores: Scores) -> Result:
    return {"pk": pk, "status": status, **scores}


def _by_prompt(
    jobs: list[Job], results: list[Result], folders: Folders, settings: Settings
) -> list[Result]:
    """One result for each prompt of the challenge. Equal prompts may share a job."""
    answered = {
        (_image_name(job), clicks_digest(Clicks.from_json(_input(job, CLICKS)["value"]))): result
        for job, result in zip(jobs, results, strict=True)
    }
    if unknown := answered.keys() - {(prompt.image, prompt.clicks) for prompt in settings.prompts}:
        raise ClickvarError(f"settings.json lacks the prompt of job {answered[min(unknown)]['pk']}")
    return [
        (
            answered.get((prompt.image, prompt.clicks))
            or _result(None, "missing", _scorer(folders, prompt.image, settings).worst)
        )
        | {"image": prompt.image, "strategy": prompt.strategy, "seed": prompt.seed}
        for prompt in settings.prompts
    ]


def _input(job: Job, socket: Socket) -> Any:
    for entry in job["inputs"]:
        if (entry.get("socket") or entry["interface"])["slug"] == socket.slug:
            return entry
    raise ClickvarError(f"job {job['pk']} has no input {socket.slug}")


def _image_name(job: Job) -> str:
    # The platform names an image after the file that was uploaded.
    return str(_input(job, SCAN)["image"]["name"]).removesuffix(".mha")


def _scorer(folders: Folders, image_name: str, settings: Settings) -> Scorer:
    path = folders.ground_truth / f"{image_name}.mha"
    try:
        stat = path.stat()
    except FileNotFoundError:
        raise ClickvarError(f"the ground truth has no label {path.name}") from None
    version = stat.st_ino, stat.st_size, stat.st_mtime_ns
    return _prepared(
        path, version, settings.tolerance_mm, chosen_metrics(settings.metrics, settings.hd95)
    )


@lru_cache(maxsize=16)
def _prepared(
    path: Path, _version: tuple[int, ...], tolerance_mm: float, metrics: tuple[str, ...]
) -> Scorer:
    return Scorer(mha.read(path), tolerance_mm, metrics=metrics)
