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
from clickvar_contract import ClickvarError, Prompt, mha
from clickvar_contract.images import read_scan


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


def write_case(case: CheckedCase, scans: Path, labels: Path) -> str:
    """Write scan and label under one name that says nothing of the patient, and return it."""
    (target,), scan = case.targets, read_scan(case.source.image)
    if scan.digest() != case.scan:
        raise ClickvarError(f"{case.source.image} has changed meanwhile; run the command again")
    name = f"{target.digest}.mha"
    for folder in scans, labels:
        folder.mkdir(parents=True, exist_ok=True)
    mha.write(scans / name, scan, compress=True)
    mha.write(labels / name, target.mask.placed_on(case.grid), compress=True)
    return name
