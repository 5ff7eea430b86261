"""A played case as a row of the challenge's `metrics.csv`, and as jobs of our own results."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from clickvar.common.digests import digest
from clickvar.cvpr.cases import Case
from clickvar.cvpr.rounds import ROUNDS, Entry, Round
from clickvar.data.targets import Target
from clickvar.prompts.effort import effort_of
from clickvar.storage.manifest import CaseRecord, TargetRecord
from clickvar.storage.rows import OK, CellRows, JobRow, Prediction, RoundRow, Scores
from clickvar.storage.store import Store
from clickvar.workers.evaluator import Evaluator
from clickvar_contract import Grid, Volume
from clickvar_contract.packed import pack
from clickvar_evaluation.reference import Reference

TOLERANCE_MM = 2.0
SECONDS_A_CLASS = 90
_NSD_ABOVE_DICE = 0.2


class Scored(BaseModel):
    """`cells` has the key of each class's rows in the store."""

    row: dict[str, Any]
    record: CaseRecord
    cells: dict[str, str]


class _Class(NamedTuple):
    target: Target
    ids: list[int]
    answers: list[Prediction]
    in_mm: Future[dict[int, Scores]]
    as_script: Future[dict[int, Scores]]


def start_scoring(
    case: Case, rounds: list[Round], entry: Entry, evaluator: Evaluator
) -> Callable[[], Scored]:
    """The evaluation works on its own thread, until the result is called for."""
    store, grid = entry.store, case.files.grid
    scan, classes = Volume(case.given["imgs"], grid).digest(), []
    for place, (value, label) in enumerate(case.classes.items()):
        target = _target(str(value), scan, label, grid)
        answers = [one.by_class[place] for one in rounds]
        ids = [
            store.add_predictions(f"{entry.series}/{value}", str(one.id), "", [("", answer)])[0]
            for one, answer in zip(rounds, answers, strict=True)
        ]
        masks = {id: answer.mask for id, answer in zip(ids, answers, strict=True)}
        in_mm = as_script = evaluator.submit(target, masks)
        if (mirrored := _with_spacing_reversed(target)).grid != grid:
            as_script = evaluator.submit(mirrored, masks)
        classes.append(_Class(target, ids, answers, in_mm, as_script))
    return partial(_finish, case, rounds, scan, classes, store, evaluator.key)


def _finish(
    case: Case, rounds: list[Round], scan: str, classes: list[_Class], store: Store, key: str
) -> Scored:
    files, grid = case.files, case.files.grid
    targets, cells, scores = {}, {}, np.zeros((len(classes), ROUNDS, 3))
    for place, (target, ids, answers, *futures) in enumerate(classes):
        in_mm, as_script = (one.result() for one in futures)
        scores[place, -len(ids) :] = [_three(in_mm[id], as_script[id]) for id in ids]

        scoring = digest(key, target.digest)
        cells[target.name] = digest(scoring, ids)
        store.add_labels(grid, {target.digest: target.reference.target})
        store.add_scores(scoring, in_mm)
        store.add_cells([_rows(cells[target.name], scoring, ids, answers)])
        targets[target.name] = TargetRecord(
            digest=target.digest, structure=target.structure, mm3=target.mm3
        )
    record = CaseRecord(
        scan=scan,
        label=digest(sorted(one.digest for one in targets.values())),
        image_path=str(files.image),
        label_path=str(files.label),
        targets=targets,
    )
    return Scored(row=_row(case, rounds, *scores.mean(axis=0).T), record=record, cells=cells)


def _three(in_mm: Scores, as_script: Scores) -> tuple[float, float, float]:
    return in_mm["dice"], as_script["nsd"], in_mm["nsd"]


def _row(
    case: Case, rounds: list[Round], dice: np.ndarray, nsd: np.ndarray, nsd_mm: np.ndarray
) -> dict[str, Any]:
    """The script's columns in its order, and then ours."""

    def each(name: str, values: Any) -> dict[str, float]:
        return {f"{name}_{number}": float(value) for number, value in enumerate(values, 1)}

    def area(values: np.ndarray) -> float:
        return float(np.trapezoid(values[1:]))

    nsd, nsd_mm = (np.where(dice > _NSD_ABOVE_DICE, one, 0) for one in (nsd, nsd_mm))
    answers = {one.number: one.by_class[0] for one in rounds}
    seconds = [0.0] * (ROUNDS - len(rounds)) + [one.seconds for one in answers.values()]
    failed = {number: one for number, one in answers.items() if not one.mask}
    return {
        "CaseName": case.files.image.name,
        "TotalRunningTime": sum(seconds),
        **each("RunningTime", seconds),
        "DSC_AUC": area(dice),
        "NSD_AUC": area(nsd),
        "DSC_Final": float(dice[-1]),
        "NSD_Final": float(nsd[-1]),
        **each("DSC", dice),
        **each("NSD", nsd),
        "num_class": len(case.classes),
        "runtime_upperbound": SECONDS_A_CLASS * len(case.classes),
        "NSD_AUC_mm": area(nsd_mm),
        "NSD_Final_mm": float(nsd_mm[-1]),
        "status": next((one.status for one in failed.values()), OK),
        "cause": "; ".join(f"round {number}: {one.cause}" for number, one in failed.items()),
    }


def _rows(key: str, scoring: str, ids: list[int], answers: list[Prediction]) -> CellRows:
    last, retries = answers[-1], sum(one.retries or 0 for one in answers)
    clicks = len(last.prompt), len(last.prompt.background_mm)
    job = JobRow(0, last.status, last.seconds, None, *clicks, "", last.cause, retries, ids[-1])
    rounds = [
        RoundRow(0, number, effort_of(one.prompt), id)
        for number, (id, one) in enumerate(zip(ids, answers, strict=True), 1)
    ]
    return CellRows(key, scoring, [job], rounds)


def _target(name: str, scan: str, label: Volume, grid: Grid) -> Target:
    mm3 = float(np.count_nonzero(label.array) * np.prod(grid.spacing_mm))
    reference = Reference.alone(pack(label, grid), grid)
    return Target(name, name, digest(scan, label.digest()), mm3, reference)


def _with_spacing_reversed(target: Target) -> Target:
    """The script gives NSD the (x, y, z) spacing with (z, y, x) arrays."""
    grid = replace(target.grid, spacing_mm=target.grid.spacing_mm[::-1])
    reference = Reference.alone(target.reference.target, grid)
    return replace(target, digest=digest(target.digest, "reversed"), reference=reference)
