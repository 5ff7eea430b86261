"""All cases, and then `metrics.csv` and our own outputs."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from clickvar.common.console import progress, say
from clickvar.common.counting import counted
from clickvar.common.digests import digest
from clickvar.common.spreadsheet import write_csv
from clickvar.config.loading import Config
from clickvar.cvpr.cases import Case, CaseFiles, find_cases, read_case
from clickvar.cvpr.records import describe_run
from clickvar.cvpr.rounds import AllClasses, Entry
from clickvar.cvpr.scores import SECONDS_A_CLASS, TOLERANCE_MM, Scored, start_scoring
from clickvar.models.contracts.cvpr import NAME
from clickvar.models.programs import evaluation_program
from clickvar.models.resolve import ResolvedModel, resolve_alone
from clickvar.report.outputs import write_outputs
from clickvar.running.checks.trial import TRIAL_JOBS, last_failure
from clickvar.runtimes import engine
from clickvar.runtimes.hardware import divide_host
from clickvar.storage.folder import METRICS_FILE, RunFolder, occupy
from clickvar.storage.manifest import Manifest
from clickvar.storage.results import write_results
from clickvar.storage.rounds import write_rounds
from clickvar.storage.rows import OK, OutputRow, Prediction, Series
from clickvar.storage.run import Run
from clickvar.storage.store import Store
from clickvar.workers.evaluator import Evaluator
from clickvar.workers.worker import BrokenModel, Worker
from clickvar_contract import ClickvarError
from clickvar_contract.files import replacing
from clickvar_contract.wording import listed
from clickvar_evaluation.measures import ALWAYS
from clickvar_evaluation.settings import Settings

_SHOWN = ["DSC_AUC", "NSD_AUC", "DSC_Final", "NSD_Final", "NSD_AUC_mm", "NSD_Final_mm"]


def evaluate(images: Path, labels: Path | None, config: Config) -> str:
    """Fill the folder `config.out`, and return the means over the cases as text."""
    cases = find_cases(images, labels, config.protocol.cases)
    out, limits = config.out, config.limits
    model = resolve_alone(config.lineup, config.resources)
    model = replace(model, contract=AllClasses(model.spec.mapping))
    (hardware,) = divide_host(1, config.resources.device)
    program = evaluation_program(model.program.runtime)
    scoring = Settings(TOLERANCE_MM, metrics=ALWAYS)
    with occupy(out) as folder:
        workspace, store = folder.workspace, folder.store
        if program.runtime == "docker":
            engine.remove_leftovers(workspace.run_id)
        model.stage_weights(workspace)
        allowed = digest(limits.timeout, limits.memory or hardware.memory_bytes, limits.disk)
        series = _series(store, model, config.lineup.fresh)
        with (
            closing(Worker(workspace, limits, hardware)) as worker,
            closing(Evaluator(program, workspace, scoring)) as evaluator,
        ):
            entry = Entry(model, worker, store, series.key, allowed)
            scored, failure = _score_all(cases, entry, evaluator, series)
        keys = {"images": str(images), "labels": labels and str(labels)}
        for part in config.lineup, limits, config.resources:
            keys |= part.model_dump(mode="json")
        table = pd.DataFrame(one.row for one in scored.values())
        _publish(folder, describe_run(keys, cases, scored, model, program, hardware), scored, table)
    say(f"{METRICS_FILE} and report.html are in {out}")
    if failure and not entry.control:
        raise BrokenModel(f"{model.name} failed every round. {last_failure(failure)}")
    return _summary(table)


def _series(store: Store, model: ResolvedModel, fresh: bool) -> Series:
    identity = digest(model.identity, "all classes")
    known = store.series(identity)
    if known and not (fresh or known[0].is_retired):
        return known[0]
    store.put_series(series := Series(digest(identity, len(known)), identity))
    return series


def _score_all(
    cases: list[CaseFiles], entry: Entry, evaluator: Evaluator, series: Series
) -> tuple[dict[str, Scored], Prediction | None]:
    """By the id of each case that has a class; with the failure, if the entry failed its trial.

    While the entry works on a case, the next is read and the last is scored.
    """
    store, failure = entry.store, None
    keys = {
        one.image.stem: digest(series.key, one.digest, str(one.image), entry.limits, evaluator.key)
        for one in cases
    }
    missing = [one for one in cases if not store.fact(keys[one.image.stem])]
    scoring: dict[str, Callable[[], Scored]] = {}

    def finish_scoring() -> None:
        for key in list(scoring):
            store.set_fact(key, scoring.pop(key)().model_dump())

    with progress() as bar, ThreadPoolExecutor(1) as reader:
        read = lru_cache(2)(lambda files: reader.submit(read_case, files))
        for place, files in enumerate(bar.track(missing, description=entry.model.name)):
            evaluator.start_soon()
            case, *_ = map(read, missing[place : place + 2])
            if not (entry.control or failure):
                first = (read(one).result() for one in cases[:TRIAL_JOBS])
                if failure := _try_out(entry, first, len(cases)):
                    store.put_series(replace(series, is_retired=True))
            if case.result().classes:
                rounds = list(entry.play(case.result()))
                finish_scoring()
                finish = start_scoring(case.result(), rounds, entry, evaluator)
                scoring[keys[files.image.stem]] = finish
        finish_scoring()
    known = {id: store.fact(key) for id, key in keys.items()}
    scored = {id: Scored.model_validate(one) for id, one in known.items() if one}
    if not scored:
        raise ClickvarError("every label is empty, so there is nothing to score against")
    return scored, failure


def _try_out(entry: Entry, first: Iterable[Case], count: int) -> Prediction | None:
    """Find a round that succeeds. Until then, a failure cannot be told from a fault of the host."""
    answer = None
    for case in first:
        if case.classes:
            answer = next(entry.play(case, keeps_failures=False)).by_class[0]
            if answer.mask:
                return None
    if answer and count > TRIAL_JOBS:
        raise BrokenModel(
            f"{entry.model.name} failed each of its first {TRIAL_JOBS} cases, so the run stops. "
            + last_failure(answer)
        )
    return answer


def _publish(
    folder: RunFolder, manifest: Manifest, scored: dict[str, Scored], table: pd.DataFrame
) -> None:
    if manifest.data.left_out:
        say(f"Left out, as their labels are empty: {listed(manifest.data.left_out)}")
    (model,) = manifest.models
    outputs = [
        OutputRow(model, case, target, NAME, cell)
        for case, one in scored.items()
        for target, cell in one.cells.items()
    ]
    subject = digest(outputs, manifest.data.model_dump())
    if folder.published(subject) is not None and (folder.path / METRICS_FILE).exists():
        return
    folder.begin(manifest)
    folder.store.add_outputs(manifest.started, outputs)
    with replacing(folder.path / METRICS_FILE) as draft:
        write_csv(table, draft)
    run = Run(folder.path, manifest.model_copy(update={"finished": True}))
    write_results(run.results(), folder.path)
    write_rounds(run.rounds(), folder.path)
    folder.finish(run.manifest, subject, write_outputs([run], folder.path))


def _summary(table: pd.DataFrame) -> str:
    lines = [f"Means over {counted(len(table), 'case')}", table[_SHOWN].mean().round(4).to_string()]
    slow = table["TotalRunningTime"] > table["runtime_upperbound"]
    for what, rows in {
        "A round failed, and scores 0, in": table[table["status"] != OK],
        f"Over the challenge's {SECONDS_A_CLASS} s a class": table[slow],
    }.items():
        if len(rows):
            lines.append(f"{what}: {listed(rows['CaseName'].tolist())}")
    return "\n".join(lines)
