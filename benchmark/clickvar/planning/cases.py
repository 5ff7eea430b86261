"""Reads and checks every case before a run starts."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from clickvar.common.console import progress
from clickvar.common.digests import digest, file_digest
from clickvar.config.protocol import Protocol
from clickvar.data import phantoms
from clickvar.data.check import duplicates
from clickvar.data.datasets import Case, Dataset, load_case, refuse_problems, survey_dataset
from clickvar.data.fingerprints import case_fingerprint, fingerprint, stored_digests
from clickvar.data.targets import Target
from clickvar.runtimes.hardware import cpu_count
from clickvar.runtimes.staging import stage_scan
from clickvar.storage.store import Store
from clickvar_contract import ClickvarError, Grid
from clickvar_contract.packed import pack

_PHANTOMS = {"demo": 5, "ci": 12, "paper": 26}
_MAX_READERS = 4  # each holds a whole scan


@dataclass(frozen=True)
class CheckedCase:
    """`scan` is a digest of the voxels and grid. `as_trained` has those that weights may record."""

    source: Case
    scan: str
    grid: Grid
    targets: list[Target]
    fingerprint: str
    as_trained: list[str]

    @property
    def id(self) -> str:
        return self.source.id


def phantom_count(protocol: Protocol) -> int:
    return protocol.cases or _PHANTOMS[protocol.preset]


def choose_cases(protocol: Protocol, run_folder: Path) -> tuple[Dataset, list[str]]:
    """The data set, and its problems that show without reading a voxel."""
    data = protocol.data
    if data is None:
        data = run_folder / f"phantoms-{phantoms.VERSION}"
        phantoms.write_phantoms(data, phantom_count(protocol))
    dataset, problems = survey_dataset(data, protocol.split, protocol.label)
    return replace(dataset, cases=dataset.cases[: protocol.cases]), problems


@dataclass(frozen=True)
class CaseReader:
    """It leaves the first `kept` scans decoded in the folder `scans`, as they are needed next."""

    store: Store
    scans: Path
    kept: int = 0
    for_trained_weights: bool = False

    def check(self, cases: list[Case], problems: list[str]) -> list[CheckedCase]:
        """Raises one error that names every problem."""
        checked = []
        readers = ThreadPoolExecutor(min(cpu_count(), _MAX_READERS))
        try:
            keys = list(readers.map(self._key, cases))
            known = [self._recall(case, key) for case, key in zip(cases, keys, strict=True)]
            reading = {
                place: readers.submit(self._read, case, place < self.kept)
                for place, case in enumerate(cases)
                if not known[place]
            }
            with progress() as bar:
                task = bar.add_task("Reading scans", total=len(reading), visible=bool(reading))
                for place, (key, case) in enumerate(zip(keys, known, strict=True)):
                    try:
                        checked.append(case or self._remember(reading[place].result(), key))
                    except ClickvarError as error:
                        problems = [*problems, str(error)]
                    bar.advance(task, not case)
        finally:
            readers.shutdown(cancel_futures=True)
        refuse_problems([*problems, *duplicates((one.source, one.fingerprint) for one in checked)])
        return checked

    def _key(self, case: Case) -> str | None:
        """Names the files' bytes. Only NIfTI is sure to hold its voxels in the file itself."""
        files = case.image, case.label
        if not all(f.name.endswith((".nii", ".nii.gz")) and os.access(f, os.R_OK) for f in files):
            return None
        return "case/" + digest(*map(file_digest, files), case.label_choice, version("clickvar"), 2)

    def _read(self, case: Case, is_kept: bool) -> CheckedCase:
        scan, label = load_case(case)
        scan_id, tight = (
            stage_scan(scan, self.scans).id if is_kept else scan.digest(),
            label.tight(),
        )
        target = Target("", digest(scan_id, tight.digest()), scan.grid, pack(tight, scan.grid))
        as_trained = stored_digests(scan) if self.for_trained_weights else []
        content = case_fingerprint(fingerprint(scan), label)
        return CheckedCase(case, scan_id, scan.grid, [target], content, as_trained)

    def _remember(self, case: CheckedCase, key: str | None) -> CheckedCase:
        self.store.add_labels(case.grid, {one.digest: one.packed for one in case.targets})
        if key:
            targets = {one.name: one.digest for one in case.targets}
            self.store.set_fact(key, [case.scan, targets, case.fingerprint, case.as_trained])
        return case

    def _recall(self, case: Case, key: str | None) -> CheckedCase | None:
        known = self.store.fact(key) if key else None
        if not known or (self.for_trained_weights and not known[-1]):
            return None
        scan, digests, content, as_trained = known
        targets = [Target(name, one, *self.store.label(one)) for name, one in digests.items()]
        return CheckedCase(case, scan, targets[0].grid, targets, content, as_trained)
