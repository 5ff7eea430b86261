"""How often the gate fails when known changes are made to a real run's scores.

    python scripts/gate_simulation.py BASELINE RESULTS.csv

The results are a second run of the baseline's model, on at least one job of each case: a rerun of a
random model, or a run in another precision. A trial deals each job's two scores to baseline and run
at random, and then makes its change. The baseline must have one target for each patient.
"""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from numpy.random import RandomState
from numpy.typing import NDArray

from clickvar.analysis.cases import OVERALL
from clickvar.analysis.patients import linked
from clickvar.common.spreadsheet import read_csv
from clickvar.gate.baseline import FEWEST_PATIENTS, FEWEST_SEEDS, JOB_COLUMNS, Baseline
from clickvar.gate.findings import Finding, judge
from clickvar.gate.pairing import Paired, Place, figures
from clickvar.gate.thresholds import CASE_DICE, Floats, Thresholds
from clickvar_contract import ClickvarError
from clickvar_contract.wording import listed

_METRICS = ["dice", "nsd"]
_JOB = ["strategy", "case", "seed"]

_TRIALS_AT_ONCE = 100

# Scores have the axes (strategy, case, seed, metric).
Sides = tuple[Floats, Floats]
"""The scores of the baseline and of the run."""
Scenario = Callable[[Floats, Floats, RandomState], Sides]
"""From the two real runs to a trial."""
Change = Callable[[Floats, RandomState], Floats]


def _dealt(first: Floats, second: Floats, swapped: NDArray[np.bool_]) -> Sides:
    return np.where(swapped, second, first), np.where(swapped, first, second)


def _by_job(first: Floats, second: Floats, random: RandomState) -> Sides:
    return _dealt(first, second, random.rand(*first.shape[:3], 1) < 0.5)


def _by_case(first: Floats, second: Floats, random: RandomState) -> Sides:
    """Noise that moves all of a case's jobs one way, as a precision may, does not average out."""
    return _dealt(first, second, random.rand(first.shape[1], 1, 1) < 0.5)


def _on_both(change: Change) -> Scenario:
    def scenario(first: Floats, second: Floats, random: RandomState) -> Sides:
        before, after = _by_job(first, second, random)
        return change(before, random), change(after, random)

    return scenario


def _on_run(change: Change) -> Scenario:
    def scenario(first: Floats, second: Floats, random: RandomState) -> Sides:
        before, after = _by_job(first, second, random)
        return before, change(after, random)

    return scenario


def _with_dice(scores: Floats, dice: Floats) -> Floats:
    """NSD stays as it is, so that it cannot give a regression away."""
    return np.stack([dice, scores[..., 1]], axis=-1)


def _spread(scores: Floats, deviations: Floats) -> Floats:
    """Each case's Dice with these deviations from its mean, which clipping must not move."""
    mean = scores[..., 0].mean(axis=-1, keepdims=True)
    dice = mean + deviations
    for _ in range(30):
        dice += mean - dice.clip(0, 1).mean(axis=-1, keepdims=True)
    return _with_dice(scores, dice.clip(0, 1))


def _doubled(scores: Floats, _: RandomState) -> Floats:
    dice = scores[..., 0]
    return _spread(scores, 2 * (dice - dice.mean(axis=-1, keepdims=True)))


def _doubled_anew(scores: Floats, random: RandomState) -> Floats:
    """A second sensitivity, independent of the first, with three times its variance."""
    dice = scores[..., 0]
    added = random.normal(0, 3**0.5 * dice.std(axis=-1, ddof=1, keepdims=True), dice.shape)
    return _spread(scores, dice - dice.mean(axis=-1, keepdims=True) + added)


def _in_one_strategy(change: Change) -> Change:
    def changed(scores: Floats, random: RandomState) -> Floats:
        run, strategy = scores.copy(), random.randint(len(scores))
        run[strategy] = change(scores, random)[strategy]
        return run

    return changed


def _dropped(scores: Floats, random: RandomState) -> Floats:
    drops = random.normal(0.03, 0.02, (scores.shape[1], 1))
    return _with_dice(scores, scores[..., 0] - drops)


def _improved(first: Floats, _: Floats, random: RandomState) -> Sides:
    return first, first + (1 - first) * random.uniform(0, 0.3, (first.shape[1], 1, 1))


def _own_strengths(sd: float) -> Change:
    """Two models so changed differ by `sd`. A case's strategies share half of that variance."""

    def changed(scores: Floats, random: RandomState) -> Floats:
        strategies, cases = scores.shape[:2]
        shifts = random.randn(cases, 1, 1) + random.randn(strategies, cases, 1, 1)
        return scores + shifts * sd / 2

    return changed


def _missing(share: float) -> Change:
    return lambda scores, random: scores * (random.rand(*scores.shape[:3], 1) >= share)


def _collapsed(cases: int, widest: bool = False) -> Scenario:
    """The run finds nothing in one strategy, on cases that had a Dice of `case_dice` to lose."""

    def scenario(first: Floats, second: Floats, random: RandomState) -> Sides:
        before, after = _by_job(first, second, random)
        dice = before[..., 0]
        can_fall = dice.mean(axis=-1) >= Thresholds().margin(CASE_DICE)
        ranks = can_fall * (dice.std(axis=-1) if widest else random.rand(*can_fall.shape))
        strategy = ranks.max(axis=1).argmax()
        after[strategy, np.argsort(-ranks[strategy])[:cases]] = 0
        return before, after

    return scenario


HARMLESS: dict[str, Scenario] = {
    "Identical rerun": lambda first, _second, _random: (first, first),
    "Every figure better or equal": _improved,
    "Run twice, dealt by job": _by_job,
    "Run twice, dealt by case": _by_case,
    "Both find nothing in 20% of jobs": _on_both(_missing(0.2)),
    "Equally good, cases differ by SD 0.03": _on_both(_own_strengths(0.03)),
    "Equally good, cases differ by SD 0.05": _on_both(_own_strengths(0.05)),
    "Equally good, cases differ by SD 0.1": _on_both(_own_strengths(0.1)),
}
REGRESSIONS: dict[str, Scenario] = {
    "Nothing found in one strategy, on 4 cases": _collapsed(4),
    "Nothing found in one strategy, on 1 case": _collapsed(1),
    "Nothing found in one strategy, on the widest case": _collapsed(1, widest=True),
    "SD doubled": _on_run(_doubled),
    "SD doubled in one strategy": _on_run(_in_one_strategy(_doubled)),
    "SD doubled by a new cause": _on_run(_doubled_anew),
    "SD doubled by a new cause in one strategy": _on_run(_in_one_strategy(_doubled_anew)),
    "Dice lower by 0.03 ± 0.02 over cases": _on_run(_dropped),
}


@dataclass
class Tally:
    """In how many trials a figure passed its margin, a figure's test failed, and so on."""

    beyond_margin: int = 0
    tests: int = 0
    beyond_case_dice: int = 0
    case_rule: int = 0
    gate: int = 0

    def add(self, findings: list[Finding]) -> None:
        beyond = {each.rule for each in findings if each.outcome != "pass"}
        failed = {each.rule for each in findings if each.outcome == "fail"}
        self.beyond_margin += "margin" in beyond
        self.tests += "margin" in failed
        self.beyond_case_dice += "case" in beyond
        self.case_rule += "case" in failed
        self.gate += bool(failed)


class Simulation:
    def __init__(self, baseline: Path, results: Path) -> None:
        read = Baseline.read(baseline)
        if len(read.models) > 1:
            raise ClickvarError(f"expected one model in {baseline}, got {len(read.models)}")
        patients = len(set(linked(read.marks).values()))
        if len(read.targets) > patients:
            raise ClickvarError(
                f"expected one target for each patient in {baseline}, "
                f"got {len(read.targets)} targets of {patients} patients"
            )
        jobs = read.jobs().set_index(_JOB)[_METRICS]
        second = read_csv(results, ["strategy", "case"]).set_index(_JOB)
        differences = second[_METRICS].reindex(jobs.index) - jobs
        noise = dict(iter(differences.dropna().groupby("case")))
        if lacking := [case for case in read.cases if case not in noise]:
            raise ClickvarError(f"{results} shares no job of {listed(lacking)}")
        shape = len(read.strategies), len(read.cases), read.seeds, len(_METRICS)
        self.strategies = read.strategies
        self.scores = jobs.to_numpy().reshape(shape)
        self.differences = differences.to_numpy().reshape(shape)
        self.noise = [noise[case].to_numpy() for case in read.cases]

    def tally(self, scenario: Scenario, trials: int, cases: int, seeds: int) -> Tally:
        """Each trial takes that many of the cases and of the seeds, at random."""
        random, tally = RandomState(0), Tally()
        for done in range(0, trials, _TRIALS_AT_ONCE):
            count = min(_TRIALS_AT_ONCE, trials - done)
            sides = [scenario(*self._runs(cases, seeds, random), random) for _ in range(count)]
            for paired in self._paired(*np.array(sides).clip(0, 1).swapaxes(0, 1)):
                tally.add(judge(paired, Thresholds()))
        return tally

    def _runs(self, cases: int, seeds: int, random: RandomState) -> Sides:
        """A job that the second run lacks gets the difference of some other job of its case."""
        strategies, all_cases, all_seeds, _ = self.scores.shape
        drawn = [
            each[random.randint(len(each), size=(strategies, all_seeds))] for each in self.noise
        ]
        noise = np.where(np.isnan(self.differences), np.stack(drawn, axis=1), self.differences)
        chosen = np.ix_(
            np.arange(strategies),
            random.choice(all_cases, cases, replace=False),
            random.choice(all_seeds, seeds, replace=False),
        )
        return self.scores[chosen], (self.scores + noise)[chosen]

    def _paired(self, before: Floats, after: Floats) -> Iterator[Paired]:
        """From scores whose first axis is the trial."""
        cases = [Place(case, case) for case in map(str, range(before.shape[2]))]
        groups = [("model", strategy) for strategy in (OVERALL, *self.strategies)]
        falls = (before - after)[..., 0].swapaxes(1, 2)
        falls = np.concatenate([falls.mean(axis=2, keepdims=True), falls], axis=2)
        for old, new, fall in zip(self._figures(before), self._figures(after), falls, strict=True):
            yield Paired(cases, groups, old, new, fall, broken=None)

    def _figures(self, scores: Floats) -> list[Floats]:
        """All trials go through `figures` at once, each as a model of its own."""
        names, _, cases, seeds = ([*map(str, range(size))] for size in scores.shape[:4])
        index = pd.MultiIndex.from_product(
            [names, self.strategies, cases, [""], seeds], names=JOB_COLUMNS
        )
        jobs = pd.DataFrame(scores.reshape(-1, 2), index, _METRICS).reset_index()
        groups = [(name, strategy) for name in names for strategy in (OVERALL, *self.strategies)]
        return np.split(figures(jobs, [(case, "") for case in cases], groups), len(scores), axis=1)


def main(baseline: Path, results: Path, trials: int = 1000) -> None:
    """Print how often the gate fails in each scenario, as Markdown tables."""
    simulation = Simulation(baseline, results)
    noise = np.abs(np.concatenate(simulation.noise)[:, 0])
    print(f"Noise in {len(noise)} jobs' Dice: mean size {noise.mean():.2g}, most {noise.max():.2g}")
    for cases, seeds in (simulation.scores.shape[1:3], (FEWEST_PATIENTS, FEWEST_SEEDS)):
        print(f"\n{cases} cases, {seeds} seeds, {trials} trials\n")
        print("| Scenario | Beyond a margin | Tests | Beyond `case_dice` | Case rule | Gate |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, scenario in (HARMLESS | REGRESSIONS).items():
            counts = astuple(simulation.tally(scenario, trials, cases, seeds))
            print(f"| {name} |", *(f"{count / trials:.1%} |" for count in counts), flush=True)


if __name__ == "__main__":
    typer.run(main)
