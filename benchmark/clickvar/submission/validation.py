"""Tries a model on the probe scans and a real case, and names the cause of what is wrong with it.

Being weak or random is no fault. So a suspicion counts only if every further click bears it out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from clickvar.config.loading import Config
from clickvar.config.protocol import Protocol
from clickvar.data.loading import LoadedCase
from clickvar.models.resolve import resolve_alone
from clickvar.running.checks.audit import audit
from clickvar.runtimes import engine
from clickvar.runtimes.sandbox import StartError
from clickvar.runtimes.staging import StagedScan
from clickvar.storage.rows import Prediction
from clickvar.submission import probes
from clickvar.submission.probes import CLICKED, Offset, Probe
from clickvar.submission.real_case import ORDERS, RealCase, RealTrial, read_first_case
from clickvar.workers.lone import LoneModel, lone_model
from clickvar_contract import Clicks, Prompt, Scan, Volume
from clickvar_contract.masks import Failure
from clickvar_contract.packed import unpack
from clickvar_contract.platform import UNNAMED_CHANNEL

_LOG_LINES = 12


@dataclass
class Validation:
    """`unchecked` says why the geometry is neither confirmed nor wrong. That is no problem."""

    name: str
    problems: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unchecked: str | None = None

    def __str__(self) -> str:
        outcome = f"{self.name} is {'not valid' if self.problems else 'valid'}"
        if self.unchecked and not self.problems:
            outcome = f"{self.name} runs, but its geometry is unchecked: {self.unchecked}"
        return "\n".join([*map(str, self.problems), *(f"note: {n}" for n in self.notes), outcome])


def validate(config: Config, always_on_data: bool = False) -> Validation:
    """A case of the data is shown if the probes confirm nothing, or `always_on_data`."""
    protocol, resources = config.protocol, config.resources
    case = read_first_case(protocol) if protocol.data and always_on_data else None
    with lone_model(
        resolve_alone(config.lineup, resources), config.limits, resources.device
    ) as lone:
        return validate_lone(lone, protocol, case)


def validate_lone(
    lone: LoneModel, protocol: Protocol, case: LoadedCase | None = None
) -> Validation:
    trial = _Trial(lone)
    found = trial.validation
    try:
        for problem in trial.problems():
            found.problems.append(problem)
        if protocol.data and not found.problems and (case or found.unchecked):
            loaded = case or read_first_case(protocol)
            trial.show(
                RealCase.of(loaded, lone.capabilities.channels, lone.model.contract.usual_channels)
            )
    except StartError as error:
        found.problems.append(Failure("no-health", str(error)))
    except Failure as failure:  # a model that fails a job would fail the next ones as slowly
        found.problems.append(failure)
    return found


class _Trial:
    def __init__(self, lone: LoneModel) -> None:
        self.validation = Validation(lone.model.name)
        self._lone, self._model = lone, lone.model
        self._plain = probes.plain()
        self._staged: tuple[Probe, StagedScan] | None = None
        self._answers: dict[tuple[str, Offset], Prediction] = {}

    def problems(self) -> Iterator[Failure]:
        program = self._model.program
        in_docker = program.runtime == "docker"
        if (
            in_docker
            and engine.image_user(program.image, self._lone.workspace.run_id).asked_for_root
        ):
            yield Failure("root-user", "the image runs as root; add a user, and a USER line")
        if not self._model.cold and self._keeps_state():
            # Its masks then say nothing about its geometry.
            yield Failure(
                "keeps-state",
                "the same scan and click give another mask after other jobs than after a fresh "
                "start; keep nothing between jobs that depends on clicks, or pass --cold",
            )
            return
        if self._ignores_clicks():
            yield Failure("clicks-ignored", f"{len(CLICKED)} clicks far apart gave the same mask")
        scans = [self._plain, *probes.awkward()]
        for probe in scans:
            if problem := self._turned(probe) or self._misplaced(probe):
                yield problem
                return
        self._click_at_the_edge()
        if not self.validation.problems and (unclear := self._unconfirmed(scans)):
            self.validation.unchecked = (
                f"no mask singles out the clicked lesion on the {unclear.name} probe; "
                "pass --data to check it on a real case"
            )

    def show(self, case: RealCase) -> None:
        def mask(probe: Probe, clicks: Clicks) -> Volume:
            packed = self._predict(probe, clicks).mask
            assert packed
            return unpack(packed, probe.scan.grid)

        trial, found = RealTrial(case, mask), self.validation
        if problem := trial.problem():
            found.problems.append(problem)
        elif not (doubt := trial.doubt()):
            found.notes.append(
                f"its masks cover their clicks on {case.id} in {len(ORDERS)} storage orders, "
                f"and agree between them with Dice {trial.agreement:.2f}"
            )
            found.unchecked = None
        elif found.unchecked:
            found.unchecked = f"the probes confirm nothing, and {doubt}"
        else:
            found.notes.append(f"only the probes confirm its geometry, since {doubt}")

    def _unconfirmed(self, scans: list[Probe]) -> Probe | None:
        for probe in scans:
            if not any(probes.confirms(self._mask(probe, one), one) for one in CLICKED):
                return probe
        return None

    def _keeps_state(self) -> bool:
        _, *late = [(self._plain, self._answer(self._plain, lesion)) for lesion in CLICKED[:3]]
        found = audit(late, 1, self._predict)
        if found.verdict == "random":
            self.validation.notes.append("its masks are random, which will add to its spread")
        return found.verdict == "stateful"

    def _ignores_clicks(self) -> bool:
        first = self._mask(self._plain, CLICKED[0])
        masks = (self._mask(self._plain, lesion) for lesion in CLICKED)
        return bool(first.any()) and all(np.array_equal(mask, first) for mask in masks)

    def _turned(self, probe: Probe) -> Failure | None:
        turns = (probes.turn_shown(self._mask(probe, lesion), lesion) for lesion in CLICKED)
        turn = next(turns)
        if not turn or not (turn.swapped or turn.mirrored) or any(t != turn for t in turns):
            return None
        where = f"on the {probe.name} scan each mask lies where the click would be with"
        if turn.swapped:
            return Failure(
                "swapped-axes",
                f"{where} {' and '.join(turn.swapped)} swapped; points are (x, y, z), and "
                "SimpleITK's arrays are (z, y, x)",
            )
        hint = f"use the scan's {probe.tests}" if probe.tests else "points are LPS, not RAS"
        hint = hint if probe.tests or turn.mirrored == ["x", "y"] else "undo each flip of the scan"
        return Failure("mirrored-axes", f"{where} {' and '.join(turn.mirrored)} mirrored; {hint}")

    def _misplaced(self, probe: Probe) -> Failure | None:
        if not next(self._hits(self._plain)) or any(self._hits(probe)):
            return None
        mostly_empty = 2 * sum(self._mask(probe, one).any() for one in CLICKED) < len(CLICKED)
        if (mostly_empty and not probe.looks_plain) or not all(self._hits(self._plain)):
            return None
        return Failure(
            "misplaced-mask",
            f"masks cover their clicks on the plain scan, and never on the {probe.name} one; "
            f"use the scan's {probe.tests} to go from millimetres to voxels",
        )

    def _click_at_the_edge(self) -> None:
        probe = probes.uneven()
        grid = probe.scan.grid
        clicks = Clicks.at(grid.to_points_mm(np.subtract(grid.shape, 1)))
        self._predict(probe, clicks, given="a click on the last voxel")
        if self._lone.capabilities.takes_background:
            clicks += Clicks.at(grid.to_points_mm([0, 0, 0]), foreground=False)
            self._predict(probe, clicks, given="a background click on the first voxel")

    def _hits(self, probe: Probe) -> Iterator[bool]:
        return (probes.covers(self._mask(probe, lesion), lesion) for lesion in CLICKED)

    def _mask(self, probe: Probe, lesion: Offset) -> NDArray[np.bool_]:
        packed, grid = self._answer(probe, lesion).mask, probe.scan.grid
        assert packed
        return unpack(packed, grid).placed_on(grid).array

    def _answer(self, probe: Probe, lesion: Offset) -> Prediction:
        if (probe.name, lesion) not in self._answers:
            self._answers[probe.name, lesion] = self._predict(probe, probe.click(lesion))
        return self._answers[probe.name, lesion]

    def _predict(
        self, probe: Probe, clicks: Clicks, cold: bool = False, given: str = "one click"
    ) -> Prediction:
        answer = self._lone.predict(self._stage(probe), Prompt.of_clicks(clicks), cold)
        if not answer.mask:
            log = "".join(f"\n  {line}" for line in answer.log.splitlines()[-_LOG_LINES:])
            cause = f"on the {probe.name} scan, with {given}: {answer.cause}"
            raise Failure(answer.status, cause + (log and f"\nIts log ends:{log}"))
        return answer

    def _stage(self, probe: Probe) -> StagedScan:
        """Only the latest scan is kept, since a real one is large."""
        if self._staged and self._staged[0] is not probe:
            for image in self._staged[1].channels.values():
                image.path.unlink(missing_ok=True)
            self._staged = None
        if not self._staged:
            scan = probe.scan
            if not isinstance(scan, Scan):  # a probe is the same in every channel
                scan = Scan.of(dict.fromkeys(self._lone.channels or [UNNAMED_CHANNEL], scan))
            self._staged = probe, self._lone.stage(scan)
        return self._staged[1]
