"""Reading a run's folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from clickvar.storage import store
from clickvar.storage.manifest import EARLIER_FOLDER, Manifest
from clickvar.storage.results import JOB_COLUMNS, read_results, typed
from clickvar.storage.rows import Prediction
from clickvar_contract import ClickvarError, Grid, Prompt, Volume
from clickvar_contract.packed import unpack


@dataclass(frozen=True)
class Job:
    model: str
    case: str
    strategy: str
    seed: int


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        return cls(Path(folder), Manifest.read(Path(folder)))

    def results(self) -> pd.DataFrame:
        """One row a job."""
        return self._results.copy(deep=False)

    def clicks(self, job: Job) -> Prompt:
        """What the model was given."""
        return self._prediction(job).prompt

    def mask(self, job: Job) -> Volume | None:
        """A tight box of the case's grid, or None if the job failed."""
        packed = self._prediction(job).mask
        return unpack(packed, self.grid(job.case)) if packed else None

    def log(self, job: Job) -> str:
        """The end of what the model printed, if the job or an attempt at it failed."""
        return self._prediction(job).log

    def grid(self, case: str) -> Grid:
        return self._labels[case][0]

    def label(self, case: str) -> Volume:
        """A tight box of the case's grid."""
        grid, packed = self._labels[case]
        return unpack(packed, grid)

    def scan(self, case: str) -> Volume:
        """Read again from the data set, since a run keeps no scan."""
        from clickvar_contract.images import read_scan

        record = self.manifest.data.cases[case]
        scan = read_scan(self._home / record.image_path)
        if scan.digest() != record.scan:
            raise ClickvarError(f"{record.image_path} has changed since the run")
        return scan

    @cached_property
    def _results(self) -> pd.DataFrame:
        if not self.manifest.finished:
            raise ClickvarError(f"the run in {self.folder} is unfinished; run it again to resume")
        if (self._home / store.FILE_NAME).exists():
            jobs = self._store.results(self.manifest.started, self.manifest.scoring.names)
            if not jobs.empty:
                return typed(jobs, self.manifest)
        return read_results(self.folder, self.manifest)

    @cached_property
    def _prediction_ids(self) -> dict[tuple[str, str, str, int], int]:
        jobs = zip(*(self._results[column].tolist() for column in JOB_COLUMNS), strict=True)
        return dict(zip(jobs, self._results["prediction"].tolist(), strict=True))

    @property
    def _home(self) -> Path:
        """The outputs of earlier commands share the store of the folder that they were made in."""
        parent = self.folder.resolve().parent
        is_earlier = parent.name == EARLIER_FOLDER and not (self.folder / store.FILE_NAME).exists()
        return parent.parent if is_earlier else self.folder

    @cached_property
    def _store(self) -> store.Store:
        return store.Store(self._home / store.FILE_NAME)

    @cached_property
    def _labels(self) -> dict[str, tuple[Grid, bytes]]:
        return {id: self._store.label(case.label) for id, case in self.manifest.data.cases.items()}

    def _prediction(self, job: Job) -> Prediction:
        key = job.model, job.case, job.strategy, job.seed
        if key not in self._prediction_ids:
            raise ClickvarError(f"{self.folder} has no job {key}")
        return self._store.prediction(self._prediction_ids[key])
