import numpy as np
import pandas as pd
import pytest

from clickvar.analysis.cases import per_target
from clickvar_evaluation.aggregates import aggregate


def test_the_platform_gets_the_same_figures_as_the_report():
    jobs = pd.MultiIndex.from_product([["x", "y", "z"], ["whole-1", "center-1"], range(12)])
    results = jobs.to_frame(index=False, name=["case", "strategy", "seed"])
    results[["dice", "nsd"]] = np.random.default_rng(0).random((len(results), 2))
    cases = per_target(results.assign(model="m", status="ok", target="", patient=results["case"]))
    found = aggregate(results.rename(columns={"case": "image"}).to_dict("records"))
    figures = ["dice", "nsd", "failure_rate", "worst_decile_dice", "within_case_sd"]
    assert [found[name] for name in figures] == pytest.approx(cases[figures].mean().tolist())
    center = cases[cases["strategy"] == "center-1"][figures].mean()
    assert found["strategies"]["center-1"] == pytest.approx(center.to_dict())


def test_no_figure_is_made_up():
    assert aggregate([]) == {"jobs": 0}
    one_seed = aggregate([{"image": "x", "strategy": "whole-1", "dice": 0.5, "nsd": 0.5}])
    assert "within_case_sd" not in one_seed
