"""Enters one model on a board."""

import re
from collections.abc import Collection

from filelock import FileLock

from clickvar import store
from clickvar.config import Config
from clickvar.console import say
from clickvar.models.built_in import BUILT_IN
from clickvar.models.resolve import ResolvedModel, resolve_alone
from clickvar.running.cases import choose_cases
from clickvar.running.orchestrator import checked_strategies, run_benchmark
from clickvar.running.worker import BrokenModel
from clickvar.runs import Run
from clickvar.submission.board import ID_LENGTH, Board
from clickvar.submission.challenge import open_challenge
from clickvar.submission.entries import write_entry
from clickvar.submission.rules import Rules
from clickvar.submission.validation import validate
from clickvar_contract import ClickvarError


def submit(config: Config, given: Collection[str], board: Board) -> str:
    """Return the new leaderboard as text. `given` are the config's keys that the user set."""
    is_new = not board.exists()
    if not is_new:
        board.rules().refuse_changes(config, given)
        config = board.rules().applied_to(config, board.folder)
    elif config.data:
        choose_cases(config, board.folder)
    checked_strategies(config)
    model = resolve_alone(config)
    if re.search(rf" \([0-9a-f]{{{ID_LENGTH}}}\)$", model.name):
        raise ClickvarError(f"the name {model.name!r} ends as if in an entry's id; pass --name")
    id = model.identity[:ID_LENGTH]
    config = _pinned(config, model).model_copy(update={"out": board.run_folder(id)})
    if not (config.out / store.FILE_NAME).exists():  # else it passed, and this is a resumption
        say(f"Validating {model.name}")
        verdict = validate(config)
        if verdict.problems:
            raise BrokenModel(str(verdict))
        say(str(verdict))
    if is_new:
        _found(config, given, board)
    rules = board.rules()
    config = rules.applied_to(config, board.folder)
    config.out.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(config.out.with_suffix(".lock")):
        with board.locked():
            known = board.entries().get(id)
        if known:
            say(f"This model is on the board already, as {', '.join(known.manifest.models)}")
        else:
            with board.emptied(f"runs/{id}.check") as room, open_challenge(config, room) as jobs:
                rules.verify(jobs)
            run_benchmark(config)
        with board.locked() as room:
            if not known:
                source = model.spec.model_copy(update={"name": None}).row_name
                write_entry(Run.open(config.out), rules, source, board.entry_folder(id))
                say(f"{model.name} is entry {id}")
            return board.publish(room)


def _pinned(config: Config, model: ResolvedModel) -> Config:
    """By the image's id, so that what is run is what was validated even if its tag moves."""
    spec = config.models[0]
    is_image = model.program.runtime == "docker" and spec.model not in BUILT_IN
    update = {"name": model.name, "model": model.program.image if is_image else spec.model}
    return config.model_copy(update={"models": [spec.model_copy(update=update)]})


def _found(config: Config, given: Collection[str], board: Board) -> None:
    with board.locked() as room:
        if board.exists():  # another first submission was quicker
            board.rules().refuse_changes(config, given)
        else:
            say(f"Starting a new board in {board.folder}")
            Rules.freeze(config, board.folder, room)
