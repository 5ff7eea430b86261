"""The decoded scans that models read, of which only a few lie on the disk at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from clickvar.planning.cases import CheckedCase
from clickvar.runtimes.hardware import cpu_count
from clickvar.runtimes.staging import StagedScan, stage_scan
from clickvar_contract import ClickvarError
from clickvar_contract.images import read_scan

SPARE_SCANS = 2  # beside one for each worker: the next case's, and the control job's


class StagedScans:
    """Use it from one thread. Of the scans that nobody holds, the longest unused goes first."""

    def __init__(self, folder: Path, cases: list[CheckedCase], workers: Callable[[], int]) -> None:
        self._folder, self._workers = folder, workers
        self._readers = ThreadPoolExecutor(min(cpu_count(), 4))
        self._scans: dict[str, Future[StagedScan]] = {}
        self._holders: Counter[str] = Counter()
        for case in reversed(cases):
            if self._path(case.scan).exists():
                self._scans[case.scan] = self._readers.submit(self._stage, case)

    def prefetch(self, case: CheckedCase) -> Future[StagedScan]:
        future = self._scans.pop(case.scan, None)
        free = [id for id in self._scans if not self._holders[id] and self._scans[id].done()]
        for id in free[: max(len(self._scans) + 1 - self._workers() - SPARE_SCANS, 0)]:
            del self._scans[id]
            self._path(id).unlink(missing_ok=True)
        self._scans[case.scan] = future or self._readers.submit(self._stage, case)
        return self._scans[case.scan]

    def hold(self, case: CheckedCase) -> StagedScan:
        """The file stays until `release`."""
        self._holders[case.scan] += 1
        return self.prefetch(case).result()

    def release(self, case: CheckedCase) -> None:
        self._holders[case.scan] -= 1

    @contextmanager
    def holding(self, case: CheckedCase) -> Iterator[StagedScan]:
        try:
            yield self.hold(case)
        finally:
            self.release(case)

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)

    def _stage(self, case: CheckedCase) -> StagedScan:
        path = self._path(case.scan)
        if (
            not path.exists()
            and stage_scan(read_scan(case.source.image), self._folder).path != path
        ):
            raise ClickvarError(f"{case.source.image} changed during the run; run it again")
        return StagedScan(case.scan, case.grid, path)

    def _path(self, id: str) -> Path:
        return self._folder / f"{id}.mha"
