import pytest

from clickvar.analysis.merging import merge
from clickvar_contract import ClickvarError


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"data.cases": {}, "data.name": "other"}, "data differ: .* share no case"),
        ({"data.cases.b.scan": "x"}, "the scan differs for b"),
        ({"data.cases.a.label": "x"}, "the label differs for a"),
        ({"prompts.stream_version": 2}, "stream version is 1, and 2"),
        ({"prompts.kernel": "3d"}, "kernel is in-plane, and 3d"),
        ({"prompts.recorded.recorded.a": "y"}, "recorded clicks differ for a"),
        ({"scoring.tolerance_mm": 2}, "tolerance-mm is 5.0, and 2.0"),
    ],
)
def test_runs_that_disagree_are_refused_with_the_reason(small_run, changed, change, reason):
    run = changed(small_run, {"prompts.recorded": {"recorded": {"a": "x"}}})
    with pytest.raises(ClickvarError, match=f"cannot merge .*small and .*small: .*{reason}"):
        merge([run, changed(run, change)])


def test_one_model_in_two_runs_is_one_entry(small_run, changed):
    longer = changed(small_run, {"prompts.seeds": 9, "data.name": "moved", "runtime": "local"})
    assert merge([small_run, longer])["m"].runs == [longer, small_run]


def test_different_models_of_one_name_stay_apart(small_run, changed):
    retrained = changed(small_run, {"models.m.identity": "other weights"})
    stateful = changed(small_run, {"models.m.audit.verdict": "stateful"})
    entries = merge([small_run, retrained, stateful])
    assert [entry.runs for entry in entries.values()] == [[small_run], [retrained], [stateful]]
    assert next(iter(entries)) == "m (small)"
