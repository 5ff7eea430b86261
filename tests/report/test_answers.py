import pytest

from clickvar.analysis.study import Study
from clickvar.report.answers import answer, in_words
from clickvar.report.figures import all_charts
from report.parts import part


@pytest.mark.parametrize(
    ("strategy", "words"),
    [
        ("center-1", "1 click in the lesion, away from its edge"),
        (
            "whole-1+boundary-4",
            "1 click anywhere in the lesion, then 4 clicks on the lesion's edge",
        ),
        ("whole-2+corrective-3", "then up to 3 clicks at random inside the largest error"),
        ("whole-1+pseudo-4", "then 4 automatic clicks at random inside the model's own mask"),
        ("margin-5@jitter-2mm", "5 clicks just inside the lesion's edge, with 2 mm of hand jitter"),
        ("box@jitter-0mm", "with 0 mm of hand jitter"),
        ("box@exact", "a box round the lesion, drawn exactly"),
        ("box+whole-4@hold-initial", "with the initial step the same at every seed"),
    ],
)
def test_in_words(strategy, words):
    assert in_words(strategy).endswith(words)


def test_the_figures_are_those_of_the_advised_strategy(study, paper_run):
    given = answer(study, "strong")
    rows = paper_run.results().query("model == 'strong' and strategy == @given.strategy")
    assert given.where.headline == in_words(given.strategy)
    assert "Gain over one click anywhere: +" in given.where.detail
    assert given.quality.headline == f"{rows['dice'].mean():.2f}"
    assert given.spread.headline == f"± {rows.groupby('case')['dice'].std().mean():.3f}"


def test_it_says_what_more_effort_would_buy(paper_run):
    dice = paper_run.results().query("model == 'strong'").groupby("strategy")["dice"].mean()
    one, every = (answer(Study([paper_run], 0, effort=most), "strong") for most in (1, 100))
    assert f"More effort would buy +{dice.max() - dice[one.strategy]:.3f} Dice" in one.where.detail
    assert "would buy" not in every.where.detail


def test_two_cases_give_no_advice(small_run):
    assert answer(Study([small_run]), "m").where.headline == "Too few cases to tell"


@pytest.mark.parametrize(("cases", "is_compared"), [("abcdef", True), ("abcde", False)])
def test_one_click_is_quoted_only_from_the_same_targets(paper_run, cases, is_compared):
    five = part(paper_run, "abcdef", "model == 'strong' and strategy == 'whole-5'")
    one = part(paper_run, cases, "model == 'strong' and strategy == 'whole-1' and seed == 0")
    given = answer(Study([five, one]), "strong")
    assert given.strategy == "whole-5"
    assert ("With one click" in given.quality.detail) == is_compared
    assert "With one click" not in given.spread.detail  # one seed has no SD


def test_a_control_on_fewer_cases_is_not_set_against_all_of_them(rounds_run):
    cases = list(rounds_run.manifest.data.cases)
    own = part(rounds_run, cases, "model == 'painter'")
    study = Study([own, part(rounds_run, cases[:2], "model == 'prompt-only'")])
    given = answer(study, "painter")
    dice = own.rows.query("case in @cases[:2] and strategy == @given.strategy")["dice"].mean()
    assert f"on 2 shared cases, where this model gets {dice:.2f}." in given.quality.detail
    assert "Dashed" not in all_charts(study)["score-by-round", "painter"].caption
