"""Checks every case before a run starts, and decodes each scan once for all models."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from clickvar.config import PHANTOMS, Config
from clickvar.console import progress
from clickvar.data import phantoms
from clickvar.data.datasets import Case, Dataset, load_case, refuse_problems, survey_dataset
from clickvar.digests import digest, file_digest
from clickvar.hardware import cpu_count
from clickvar.prompts.recordings import read_recordings
from clickvar.running.folder import RunFolder
from clickvar.running.staging import StagedScan, stage_scan
from clickvar_contract import Clicks, ClickvarError, Volume
from clickvar_contract.packed import pack, unpack

_MAX_READERS = 4  # each holds a whole scan


@dataclass(frozen=True)
class CheckedCase:
    """`lps_digest` names the scan whatever its orientation, as weights record it."""

    source: Case
    scan: StagedScan
    lps_digest: str
    label_digest: str
    packed_label: bytes

    @property
    def id(self) -> str:
        return self.source.id

    @property
    def label(self) -> Volume:
        return unpack(self.packed_label, self.scan.grid)

    def staged(self) -> StagedScan:
        if not self.scan.path.exists():
            scan, _ = load_case(self.source)
            if stage_scan(scan, self.scan.path.parent).id != self.scan.id:
                raise ClickvarError(f"{self.source.image} changed during the run; run it again")
        return self.scan


def phantom_count(config: Config) -> int:
    return config.cases or PHANTOMS[config.preset]


def choose_cases(config: Config, run_folder: Path) -> tuple[Dataset, list[str]]:
    """The data set, and its problems that show without reading a voxel."""
    data = config.data
    if data is None:
        data = run_folder / f"phantoms-{phantoms.VERSION}"
        phantoms.write_phantoms(data, phantom_count(config))
    dataset, problems = survey_dataset(data, config.split, config.label)
    return replace(dataset, cases=dataset.cases[: config.cases]), problems


def recordings_of(config: Config, cases: list[CheckedCase]) -> dict[str, list[Clicks]]:
    if not config.clicks:
        return {}
    return {case.id: read_recordings(config.clicks, case.id, case.scan.grid) for case in cases}


def check_cases(cases: list[Case], problems: list[str], folder: RunFolder) -> list[CheckedCase]:
    scans, store = folder.scratch / "scans", folder.store
    checked = []
    readers = ThreadPoolExecutor(min(cpu_count(), _MAX_READERS))
    try:
        keys = list(readers.map(_files_key, cases))
        known = [store.fact(key) if key else None for key in keys]
        reading = {
            case: readers.submit(_read, case, scans)
            for case, digests in zip(cases, known, strict=True)
            if not digests
        }
        with progress() as bar:
            task = bar.add_task("Reading scans", total=len(reading), visible=bool(reading))
            for case, key, digests in zip(cases, keys, known, strict=True):
                if digests:
                    scan_id, lps_digest, label_digest = digests
                    grid, packed = store.label(label_digest)
                    scan = StagedScan(scan_id, grid, scans / f"{scan_id}.mha")
                    checked.append(CheckedCase(case, scan, lps_digest, label_digest, packed))
                    continue
                try:
                    one = reading[case].result()
                except ClickvarError as error:
                    problems = [*problems, str(error)]
                else:
                    checked.append(one)
                    store.add_label(one.label_digest, one.scan.grid, one.packed_label)
                    if key:
                        store.set_fact(key, [one.scan.id, one.lps_digest, one.label_digest])
                bar.advance(task)
    finally:
        readers.shutdown(cancel_futures=True)
    refuse_problems(problems)
    return checked


def _files_key(case: Case) -> str | None:
    """Names the files' bytes. Only NIfTI is sure to hold its voxels in the file itself."""
    files = case.image, case.label
    if not all(f.name.endswith((".nii", ".nii.gz")) and os.access(f, os.R_OK) for f in files):
        return None
    return "case/" + digest(*map(file_digest, files), case.label_choice, version("clickvar"))


def _read(case: Case, folder: Path) -> CheckedCase:
    scan, label = load_case(case)
    staged, tight = stage_scan(scan, folder), label.tight()
    lps = staged.id if scan.grid.orientation == "LPS" else scan.reoriented("LPS").digest()
    label_digest = digest(staged.id, tight.digest())
    return CheckedCase(case, staged, lps, label_digest, pack(tight, scan.grid))
