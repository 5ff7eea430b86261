"""One prediction, made in the same way as in a run."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from clickvar.config import Config
from clickvar.console import say
from clickvar.hardware import divide_host
from clickvar.models.resolve import ResolvedModel, resolve_alone
from clickvar.running.scratch import run_id, spare_scratch
from clickvar.running.staging import stage_scan
from clickvar.running.worker import BrokenModel, Terms, Worker
from clickvar.runtimes import engine
from clickvar_contract import Clicks, Volume
from clickvar_contract.packed import unpack


@contextmanager
def lone_worker(config: Config) -> Iterator[tuple[Worker, ResolvedModel, Terms]]:
    """A worker for the config's one model, outside any run."""
    model = resolve_alone(config)
    (share,) = divide_host(1, config.device)
    with spare_scratch() as scratch:
        terms = Terms.of(config, run_id(scratch.parent), scratch)
        if model.program.runtime == "docker":
            engine.remove_leftovers(terms.run_id)
        terms.stage_weights(model)
        with closing(Worker(terms, share)) as worker:
            yield worker, model, terms


def segment(scan: Volume, clicks: Clicks, config: Config) -> Volume:
    """The mask on the whole of the scan's grid."""
    with lone_worker(config) as (worker, model, terms), ThreadPoolExecutor(1) as stager:
        staged = stager.submit(stage_scan, scan, terms.scratch / "scans")  # while the model starts
        takes_background = model.takes_background
        if takes_background is None:
            takes_background = worker.takes_background(model)
        if not takes_background and len(clicks.background_mm):
            say(f"{model.name} takes no background clicks, so it gets only the foreground ones")
            clicks = Clicks.at(clicks.foreground_mm)
        (prediction,) = worker.predict(model, staged.result(), [clicks])
    if not prediction.mask:
        raise BrokenModel(f"{model.name} failed: {prediction.status}: {prediction.cause}")
    return unpack(prediction.mask, scan.grid).placed_on(scan.grid)
