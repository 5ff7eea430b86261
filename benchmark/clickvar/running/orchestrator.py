"""A run from start to end. Running it again resumes or extends it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from importlib.util import find_spec

from clickvar.config import Config
from clickvar.console import say
from clickvar.digests import digest
from clickvar.hardware import Share, divide_host
from clickvar.manifest import Manifest
from clickvar.models.resolve import ResolvedModel, check_specs, resolve
from clickvar.prompts.strategies import RECORDED, Strategy, expand
from clickvar.running.cases import CheckedCase, check_cases, choose_cases, recordings_of
from clickvar.running.evaluator import Evaluator
from clickvar.running.folder import RunFolder, occupy
from clickvar.running.model_run import ModelRun
from clickvar.running.plan import Plan
from clickvar.running.pool import HostPool, Pool
from clickvar.running.records import describe_run, results_table
from clickvar.running.scratch import run_id
from clickvar.running.worker import Terms
from clickvar.runs import RESULTS_FILE, Run
from clickvar.runtimes import engine
from clickvar.runtimes.base import Program, RuntimeName
from clickvar.runtimes.programs import choose_runtime, evaluation_program
from clickvar.spreadsheet import write_csv
from clickvar_contract import ClickvarError
from clickvar_contract.wording import listed
from clickvar_evaluation.settings import Settings


def checked_strategies(config: Config) -> list[Strategy]:
    strategies = expand(config.strategies)
    if (Strategy() in strategies) != (config.clicks is not None):
        raise ClickvarError(f"--strategy {RECORDED} and --clicks FOLDER go together")
    return strategies


def run_benchmark(config: Config) -> str:
    """Fill the folder `config.out`, and return the leaderboard as text."""
    strategies = checked_strategies(config)
    check_specs(config.models)
    # Before the folder is made, so that a mistyped path leaves none. Phantoms are written into it.
    chosen = choose_cases(config, config.out) if config.data else None
    runtime = choose_runtime(config.runtime)
    with occupy(config.out) as folder, ExitStack() as stack:
        if runtime == "docker":
            engine.remove_leftovers(run_id(folder.path))
        dataset, problems = chosen or choose_cases(config, folder.path)
        cases = check_cases(dataset.cases, problems, folder)
        recordings = recordings_of(config, cases)
        terms = Terms.of(config, run_id(folder.path), folder.scratch)
        pool = stack.enter_context(closing(_open_pool(config, terms, runtime)))
        shares = list(pool.shares().values())
        precision = _precision(folder, shares)
        models = [resolve(spec, runtime, precision, config.cold) for spec in config.models]
        if not config.allow_trained:
            _refuse_training_cases(models, cases)
        evaluation = evaluation_program(runtime)
        plan = Plan(
            cases,
            strategies,
            config.seeds,
            config.kernel,
            recordings,
            scoring=digest(evaluation.code, config.tolerance_mm, config.hd95),
            limits=digest(config.timeout, config.memory or shares[0].memory_bytes, config.disk),
        )
        manifest = describe_run(config, dataset, plan, models, evaluation, shares)
        subject = digest(manifest.model_dump(exclude={"started", "hardware"}), plan.limits)
        published = folder.store.fact("published")
        if published and published["subject"] == subject and folder.is_finished():
            return str(published["leaderboard"])

        folder.begin(manifest)
        runs = [ModelRun(model, plan, terms, folder.store, pool) for model in models]
        _run_models(runs, evaluation, config, manifest)
        stack.close()
        return _publish(folder, plan, manifest, config, subject)


def _open_pool(config: Config, terms: Terms, runtime: RuntimeName) -> Pool:
    if not config.scheduler:
        return HostPool(terms, divide_host(config.workers, config.device))
    if config.workers:
        raise ClickvarError("--workers is for one host; with --scheduler, all of its workers serve")
    if not find_spec("distributed"):
        raise ClickvarError("--scheduler needs Dask: pip install 'clickvar[cluster]'")
    from clickvar.running.cluster import ClusterPool

    return ClusterPool(config.scheduler, terms, runtime, config.device)


def _precision(folder: RunFolder, shares: list[Share]) -> str:
    """Chosen once for a folder, so that any host that resumes the run uses the same."""
    if folder.store.fact("precision") is None:
        best = {share.best_precision for share in shares}
        folder.store.set_fact("precision", best.pop() if len(best) == 1 else "float32")
    return str(folder.store.fact("precision"))


def _refuse_training_cases(models: list[ResolvedModel], cases: list[CheckedCase]) -> None:
    for model in models:
        trained_on = model.weights.trained_on() if model.weights else set()
        if seen := [case.id for case in cases if case.lps_digest in trained_on]:
            raise ClickvarError(
                f"{model.name} was trained on {listed(seen)}; "
                "choose other cases, or pass --allow-trained"
            )


def _run_models(
    runs: list[ModelRun], evaluation: Program, config: Config, manifest: Manifest
) -> None:
    """Complete each model, and note in the manifest what was learnt of it."""
    plan = runs[0].plan
    kind = "synthetic cases" if manifest.data.synthetic else "cases"
    say(
        f"{manifest.data.name}: {len(plan.cases)} {kind} × {len(plan.strategies)} strategies × "
        f"{plan.seeds} seeds, in the {manifest.runtime} runtime"
    )
    evaluator = Evaluator(evaluation, runs[0].terms, Settings(config.tolerance_mm, config.hd95))
    with closing(evaluator), ThreadPoolExecutor(1) as scoring_thread:
        try:
            for run in runs:
                record = manifest.models[run.model.name]
                run.complete(record.device, evaluator, scoring_thread)
                record.device = "+".join(run.devices()) or record.device
                record.takes_background = run.takes_background()
                record.audit = run.audit(config.audit)
        finally:
            evaluator.stop.set()


def _publish(
    folder: RunFolder, plan: Plan, manifest: Manifest, config: Config, subject: str
) -> str:
    from clickvar.report import write_outputs  # slow to import, and a finished run needs none

    manifest.finished = True
    table = results_table(plan, manifest.models, folder.store)
    folder.write(RESULTS_FILE, lambda path: write_csv(table, path))
    leaderboard = write_outputs([Run(folder.path, manifest)], folder.path, within=config.within)
    folder.store.set_fact("published", {"subject": subject, "leaderboard": leaderboard})
    folder.write_manifest(manifest)
    say(f"Results and report.html are in {config.out}")
    return leaderboard
