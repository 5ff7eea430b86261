"""The cases and prompts that a protocol asks for, with no model in sight."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from clickvar.config.protocol import Protocol
from clickvar.planning.cases import CaseReader, CheckedCase
from clickvar.planning.plan import Cell, Plan
from clickvar.prompts.dialogue import opening
from clickvar.storage.store import FILE_NAME, Store
from clickvar_contract import Prompt


@contextmanager
def planned(protocol: Protocol, room: Path) -> Iterator[Plan]:
    """Phantoms are written under `room`, since the temporary folder may be too small."""
    with (
        TemporaryDirectory(dir=room) as temporary,
        closing(Store(Path(temporary, FILE_NAME), writable=True)) as store,
    ):
        yield Plan.make(protocol, Path(temporary), CaseReader(store, Path(temporary)))


def openings(plan: Plan, case: CheckedCase) -> Iterator[tuple[Cell, int, Prompt]]:
    """Each job's cell, its seed, and the prompt that does not depend on a model."""
    for target in case.targets:
        scene = plan.scene(case, target)
        for cell in plan.cells(case, target):
            for seed in range(cell.seeds):
                yield cell, seed, opening(scene, cell.strategy, seed)
