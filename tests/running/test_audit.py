import numpy as np
import pytest

from clickvar.running.checks.audit import audit
from clickvar.storage.rows import Prediction
from clickvar_contract import ClickvarError, Grid, Prompt, Volume
from clickvar_contract.packed import pack

GRID = Grid((1, 1, 400))
CLICKS = Prompt.at([0, 0, 0])
FAILED = Prediction(CLICKS, "timeout", 0)


def bar(length):
    mask = Volume((np.arange(400) < length).reshape(GRID.shape), GRID)
    return Prediction(CLICKS, "ok", 0, pack(mask, GRID))


def verdict(warm, cold):
    return audit([(None, one) for one in warm], 5, lambda *_: cold()).verdict


def test_one_job_gives_away_a_model_that_shows_no_randomness():
    assert verdict([bar(300)] + [bar(100)] * 9, lambda: bar(100)) == "stateful"


def test_a_failed_repeat_hides_no_state():
    answers = iter([bar(100), FAILED])
    assert verdict([bar(300)] * 10, lambda: next(answers, bar(100))) == "stateful"


def test_a_model_whose_repeats_all_fail_gets_no_verdict():
    with pytest.raises(ClickvarError, match="timeout"):
        verdict([bar(100)] * 10, lambda: FAILED)


@pytest.mark.parametrize("lengths", [range(60, 140), range(196, 204), [100, 300]])
def test_a_random_model_is_not_accused(lengths):
    random = np.random.default_rng(0)

    def draw():
        return bar(random.choice(lengths))

    assert "stateful" not in {verdict([draw() for _ in range(10)], draw) for _ in range(100)}
