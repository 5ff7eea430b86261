import pytest

from clickvar.gate.thresholds import Thresholds, parse_values
from clickvar_contract import ClickvarError


def test_reads_values_as_people_type_them():
    typed = ["Dice = 0.02", "failure-rate=5%", "whole-1+center-4:within-case-sd=.1"]
    expected = {"dice": 0.02, "failure_rate": 0.05, "whole-1+center-4:within_case_sd": 0.1}
    assert parse_values("--limit", typed) == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("dice", "expects NAME=NUMBER"),
        ("dice=0,02", "expects NAME=NUMBER"),
        ("dise=0.02", "did you mean 'dice'"),
        ("failure_rate=2", "from 0 to 1"),
        ("dice=-0.01", "from 0 to 1"),
        ("dice=nan", "from 0 to 1"),
    ],
)
def test_refuses_a_margin_that_would_not_do_what_it_says(typed, cause):
    with pytest.raises(ClickvarError, match=cause):
        Thresholds(parse_values("--margin", [typed]))
