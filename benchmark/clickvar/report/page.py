"""`report.html`: one file that needs no network."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from clickvar.analysis.study import Study
from clickvar.common import wording
from clickvar.common.counting import counted
from clickvar.report.answers import answer
from clickvar.report.figures import Figures
from clickvar.report.tables import Tables
from clickvar.report.viewer import viewer_cases


def page(study: Study, tables: Tables, figures: Figures, slices: bool) -> str:
    loader = PackageLoader("clickvar.report", "assets")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    jinja.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    answers = {model: answer(study, model) for model in study.models}
    data = {
        "models": [_spread(study, model) for model in study.models],
        "cases": viewer_cases(study) if slices else None,
    }
    return jinja.get_template("report.html").render(
        study=study,
        extent=study.extent(),
        tables=tables,
        figures=figures,
        answers=answers,
        slices=slices,
        data=data,
        wording=wording,
        counted=counted,
        asset=lambda name: loader.get_source(jinja, name)[0],
    )


def _spread(study: Study, model: str) -> dict[str, Any]:
    """For each strategy its cases, worst first, each with its mean and every seed's Dice."""
    jobs = study.results[study.results["model"] == model]
    dice = jobs["dice"].to_numpy()
    strategies: dict[str, list[Any]] = {name: [] for name in jobs["strategy"].unique()}
    groups: Any = jobs.groupby(["strategy", "case"]).indices
    for (strategy, case), rows in groups.items():
        strategies[strategy].append([case, dice[rows].mean(), dice[rows].round(3).tolist()])
    for cases in strategies.values():
        cases.sort(key=lambda case: case[1])
    return {"baseline": study.baseline(model), "strategies": strategies}
