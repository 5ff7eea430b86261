"""The decoded scans that models read, of which only a few lie on the disk at a time."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from clickvar.planning.cases import CheckedCase
from clickvar.runtimes.hardware import cpu_count
from clickvar.runtimes.staging import StagedImage, StagedScan, stage_scan

SPARE_SCANS = 2  # beside one for each worker: the next case's, and the control job's


class StagedScans:
    """Use it from one thread. Of the scans that nobody holds, the longest unused goes first."""

    def __init__(self, folder: Path, cases: list[CheckedCase], workers: Callable[[], int]) -> None:
        self._folder, self._workers = folder, workers
        self._readers = ThreadPoolExecutor(min(cpu_count(), 4))
        self._scans: dict[str, Future[None]] = {}
        self._holders: Counter[str] = Counter()
        for case in reversed(cases):
            if (folder / case.folder_name).exists():
                self._scans[case.folder_name] = self._readers.submit(self._stage, case)

    def prefetch(self, case: CheckedCase) -> Future[None]:
        future = self._scans.pop(case.folder_name, None)
        free = [name for name, one in self._scans.items() if not self._holders[name] and one.done()]
        for name in free[: max(len(self._scans) + 1 - self._workers() - SPARE_SCANS, 0)]:
            del self._scans[name]
            shutil.rmtree(self._folder / name, ignore_errors=True)
        self._scans[case.folder_name] = future or self._readers.submit(self._stage, case)
        return self._scans[case.folder_name]

    def hold(self, case: CheckedCase, channels: dict[str, str]) -> StagedScan:
        """The files stay until `release`. `channels` has the case's name for each of a model's."""
        self._holders[case.folder_name] += 1
        self.prefetch(case).result()
        return StagedScan(
            case.grid, {name: self._image(case, own) for name, own in channels.items()}
        )

    def release(self, case: CheckedCase) -> None:
        self._holders[case.folder_name] -= 1

    @contextmanager
    def holding(self, case: CheckedCase, channels: dict[str, str]) -> Iterator[StagedScan]:
        try:
            yield self.hold(case, channels)
        finally:
            self.release(case)

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)

    def _stage(self, case: CheckedCase) -> None:
        for name in case.channels:
            image = self._image(case, name)
            if not image.path.exists():
                stage_scan(case.read(name), image.path.parent, image.id)

    def _image(self, case: CheckedCase, name: str) -> StagedImage:
        id = case.channels[name].digest
        return StagedImage(id, self._folder / case.folder_name / f"{id}.mha")
