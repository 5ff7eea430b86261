import pytest

from clickvar.prompts.strategies import expand, parse
from clickvar_contract import ClickvarError


def test_the_paper_set_has_32_strategies():
    names = [strategy.name for strategy in expand(["paper", "whole-1"])]
    assert len(names) == len(set(names)) == 32
    assert {"center-100", "whole-1+center-4"} <= set(names)


@pytest.mark.parametrize(
    ("written", "name", "clicks"),
    [
        ("Centre-5", "center-5", 5),
        (" whole-1 + margin-04 ", "whole-1+margin-4", 5),
        ("whole-2+pseudo-3@jitter-2.0@hold-initial", "whole-2+pseudo-3@hold-initial@jitter-2mm", 5),
        ("recorded", "recorded", None),
    ],
)
def test_a_strategy_has_one_name(written, name, clicks):
    assert (parse(written).name, parse(written).effort) == (name, clicks)
    assert parse(name) == parse(written)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("boundry-1", "did you mean 'boundary'"),
        ("whole1", "did you mean 'whole-1'"),
        ("papr", "did you mean 'paper'"),
        ("whole-0", "at least one click"),
        ("pseudo-3", "needs a step before it"),
        ("whole-99999999999", "limit"),
        ("whole-5@hold-initial", "two steps"),
        ("whole-1+corrective-2@hold-cumulative", "cannot be held"),
        ("whole-1@jiter-2mm", "did you mean 'jitter-2mm'"),
    ],
)
def test_a_bad_name_is_explained(written, message):
    with pytest.raises(ClickvarError, match=message):
        parse(written)
