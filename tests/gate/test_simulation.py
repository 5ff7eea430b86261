import runpy
from pathlib import Path

import pytest
from scipy import stats

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/samples"
SCRIPT = runpy.run_path(str(ROOT / "scripts/gate_simulation.py"))
HARMLESS, REGRESSIONS = SCRIPT["HARMLESS"], SCRIPT["REGRESSIONS"]
RANDOM_MODEL = SAMPLES / "baseline-2.json", SAMPLES / "baseline-2-rerun.csv"
TWO_PRECISIONS = SAMPLES / "baseline-1.json", SAMPLES / "baseline-1-in-bfloat16.csv"
TRIALS = [300, pytest.param(4000, marks=pytest.mark.exhaustive)]


def tally(files, scenario, trials, cases=8, seeds=10):
    return SCRIPT["Simulation"](*files).tally(scenario, trials, cases, seeds)


def most_alarms(trials):
    """A true rate of 2% gives more than this in one simulation of a hundred."""
    return stats.binom.ppf(0.99, trials, 0.02)


@pytest.mark.parametrize("trials", TRIALS)
@pytest.mark.parametrize("name", ["Run twice, dealt by job", "Both find nothing in 20% of jobs"])
def test_false_alarms_on_a_random_model(name, trials):
    counts = tally(RANDOM_MODEL, HARMLESS[name], trials)
    assert counts.beyond_margin > 0.9 * trials
    assert counts.beyond_case_dice > (0.4 if "nothing" in name else 0.02) * trials
    assert max(counts.tests, counts.case_rule) <= most_alarms(trials)


@pytest.mark.parametrize("trials", TRIALS)
def test_false_alarms_on_equally_good_models(trials):
    counts = tally(TWO_PRECISIONS, HARMLESS["Equally good, cases differ by SD 0.05"], trials)
    assert counts.beyond_margin > 0.5 * trials
    assert counts.tests <= most_alarms(trials)


@pytest.mark.parametrize("name", [name for name in REGRESSIONS if "Nothing" in name])
def test_collapses_of_a_random_model_are_caught_at_the_smallest_size(name):
    assert tally(RANDOM_MODEL, REGRESSIONS[name], 50).case_rule >= 45


@pytest.mark.parametrize("name", REGRESSIONS)
def test_power_on_a_steady_model(name):
    assert tally(TWO_PRECISIONS, REGRESSIONS[name], 30, cases=12, seeds=20).gate >= 27


def test_the_table(capsys):
    SCRIPT["main"](*TWO_PRECISIONS, trials=1)
    printed = capsys.readouterr().out
    assert printed.startswith("Noise in 24 jobs' Dice: mean size 0.0002")
    for name in ("Identical rerun", "Every figure better or equal", "Run twice, dealt by case"):
        assert printed.count(f"| {name} |" + " 0.0% |" * 5) == 2
