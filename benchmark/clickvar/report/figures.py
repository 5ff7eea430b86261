"""The report's figures: what each shows, and their files."""

import re
from collections.abc import Sequence
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clickvar.analysis.breakdowns import MM3_PER_ML, SIZE_EDGES_ML, SIZES
from clickvar.analysis.cases import OVERALL
from clickvar.analysis.study import Study
from clickvar.common.counting import counted
from clickvar.common.wording import one_line
from clickvar.prompts.strategies import parse
from clickvar.report.chart import Chart, Charts, Files
from clickvar.report.table import markdown_text
from clickvar.report.tables import REGIONS
from clickvar.storage.rounds import is_clicks

ALL_MODELS = ""
# A dark grey, then Okabe and Ito's colours. Markers differ too, for print in grey.
_COLOURS = ["#33404f", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9"]
_MOST_ROWS = 60
_MOST_CURVES = 14
_MOST_VECTOR_DOTS = 1000


def all_charts(study: Study) -> Charts:
    """By kind and model. A model that has nothing to show is left out."""
    found = {(kind, ALL_MODELS): of(study) for kind, of in _OF_ALL.items() if len(study.models) > 1}
    found |= {(kind, m): of(study, m) for m in study.models for kind, of in _OF_ONE.items()}
    return {key: chart for key, chart in found.items() if chart}


def write_figures(charts: Charts, files: Files, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for old in list(folder.iterdir()):
        if old.stem.partition("_")[0] in _OF_ALL | _OF_ONE and old.suffix in _SUFFIXES:
            old.unlink()
    captions = []
    for (kind, model), chart in charts.items():
        stem = kind + (model and f"_{re.sub(r'[^A-Za-z0-9-]+', '-', model)[:80]}")
        while (folder / f"{stem}.svg").exists():
            stem += "_"
        for ending, content in files[kind, model].items():
            (folder / (stem + ending)).write_bytes(content)
        captions.append(f"`{stem}`: {markdown_text(chart.caption)}\n")
    (folder / "captions.md").write_text("\n".join(captions), encoding="utf-8")


def _call(method: str, *arguments: Any, **options: Any) -> methodcaller:
    plain = (one.to_numpy(float) if isinstance(one, pd.Series) else one for one in arguments)
    return methodcaller(method, *plain, **options)


def _look(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": "os^Dv"[number % 5]}


def _spans(centres: Any, lows: Any, highs: Any) -> tuple[Any, Any]:
    """Error bars as one broken line, which is far quicker to draw."""
    ends = np.column_stack([lows, highs, np.full(len(lows), np.nan)])
    return np.repeat(np.asarray(centres, float), 3), ends.astype(float).ravel()


def _chart(
    study: Study,
    models: list[str],
    caption: str,
    panels: list[list[methodcaller]],
    legend: Sequence[str] = (),
    rows: Sequence[str] = (),
    has_overall: bool = False,
) -> Chart:
    caption = one_line(" ".join([caption, *study.footnotes(models, has_overall)]))
    return Chart(caption, study.synthetic, panels, [*map(one_line, legend)], [*map(one_line, rows)])


def _metric_titles(study: Study, rows: pd.DataFrame) -> dict[str, str]:
    titles = {"dice": "Dice", "nsd": f"NSD at {study.tolerance_mm:g} mm"}
    has_spread = rows["within_case_sd"].notna().any()
    return titles | ({"within_case_sd": "Within-case SD of Dice"} if has_spread else {})


def _dots(rows: pd.DataFrame, metric: str, places: Any, look: dict[str, Any]) -> list[methodcaller]:
    """Each row's mean with its interval, if it has one."""
    steps = [_call("plot", rows[metric], places, linestyle="", label="mean", **look)]
    if f"{metric}_low" in rows:
        y, x = _spans(places, rows[f"{metric}_low"], rows[f"{metric}_high"])
        steps.append(_call("plot", x, y, color=look["color"], linewidth=0.8))
    return steps


def _models_overall(study: Study) -> Chart | None:
    if (rows := study.leaderboard.head(_MOST_ROWS)).empty:
        return None
    panels = []
    for metric, title in _metric_titles(study, rows).items():
        steps = _dots(rows, metric, np.arange(len(rows)), _look(1))
        if metric == "within_case_sd":
            steps.append(_call("set_xlim", 0, max(1.1 * rows[metric].max(), 0.01)))
        panels.append([*steps, _call("set_xlabel", title), _call("grid", axis="x")])
    models = rows["model"].tolist()
    caption = f"Overall scores of the models on {study.extent()}."
    caption += " Means over patients and strategies, in the order of the ranking."
    caption += f" Bars are 95% intervals by {study.interval_name}."
    caption += " Further models are in the tables." * (len(rows) < len(study.leaderboard))
    return _chart(study, models, caption, panels, rows=models, has_overall=True)


def _models_by_strategy(study: Study) -> Chart:
    every = [name for name in study.shared_strategies if name != OVERALL]
    strategies, models = every[:_MOST_ROWS], study.models[: len(_COLOURS)]
    ranking = study.ranking[study.ranking["strategy"].isin(strategies)]
    steps = [_call("set_xlabel", "Dice"), _call("grid", axis="x")]
    for number, model in enumerate(models):
        rows = ranking[ranking["model"] == model]
        shift = 0.7 * ((number + 0.5) / len(models) - 0.5)
        steps += _dots(rows, "dice", rows["strategy"].map(strategies.index) + shift, _look(number))
    bands = range(1, len(strategies), 2)
    steps += [_call("axhspan", y - 0.5, y + 0.5, color="#f1f3f6", lw=0, zorder=0) for y in bands]
    caption = f"Dice by model and strategy on {study.extent_of(strategies)}."
    caption += " Means over patients, on the jobs that the models share."
    caption += f" Bars are 95% intervals by {study.interval_name}."
    caption += " The rest is in the tables." * ((strategies, models) != (every, study.models))
    return _chart(study, models, caption, [steps], models, strategies)


def _score_by_round(study: Study, model: str) -> Chart | None:
    if study.is_clicks and (study.summary["rounds"] == 1).all():
        return None
    curves = study.curves.merge(study.summary.dropna(subset="dice_auc")[["model", "strategy"]])
    rounds = curves[curves["model"] == model].groupby("strategy", sort=False).size()
    longer = rounds.index[rounds > 1].tolist()
    # A first step that is also a strategy of its own is already the start of a line.
    starts = {re.sub(r"\+[^@]*", "", name) for name in longer}
    single = [n for n in rounds.index[rounds == 1] if not (n in starts or study.is_clicks)]
    if not (names := (longer + single)[:_MOST_CURVES]):
        return None
    control = next((name for name in study.controls if name != model), "")
    alike = [n for n in names if study.covered.get((control, n)) == study.covered[model, n]]
    controls = curves[(curves["model"] == control) & curves["strategy"].isin(alike)]
    method = "Means over patients."
    if curves["within_case_sd"].notna().any():
        method += " A band or bar spans ± the within-case SD over seeds."
    method += " Dashed lines and crosses are the control." * bool(len(controls))
    if (more := len(longer + single) - len(names)) > 0:
        method += f" {more} more strategies are in the tables."
    titles = {"round": "Round"} if longer else {}
    panels = []
    for across, title in (titles | {"effort": "Effort so far (a click is 1)"}).items():
        steps = [_call("set", xlabel=title, ylabel="Dice"), _call("grid", axis="y")]
        for number, name in enumerate(names):
            look, rows = _look(number), curves[curves["strategy"] == name]
            own, other = rows[rows["model"] == model], controls[controls["strategy"] == name]
            x, dice, sd = own[across], own["dice"], own["within_case_sd"].fillna(0)
            low, high, colour = (dice - sd).clip(0), (dice + sd).clip(None, 1), look["color"]
            if name in longer:
                steps.append(_call("fill_between", x, low, high, color=colour, alpha=0.13, lw=0))
            else:
                steps.append(_call("plot", *_spans(x, low, high), color=colour, lw=0.7))
            every = -(-len(own) // 20)
            steps.append(_call("plot", x, dice, label="mean", markevery=every, **look))
            dashes = {
                "color": colour,
                "linestyle": "--",
                "lw": 0.7,
                "marker": "x" * (len(own) == 1),
            }
            steps.append(_call("plot", other[across], other["dice"], **dashes))
        panels.append([*steps, _call("locator_params", "x", integer=True)])
    caption = f"Dice by {'round and ' * bool(longer)}effort for {study.subject(model)}. {method}"
    return _chart(study, [model], caption, panels, names)


def _score_by_clicks(study: Study, model: str) -> Chart | None:
    rows = study.summary[study.summary["model"] == model]
    rows = rows[rows["strategy"].map(is_clicks)]
    rows = rows.assign(
        nominal=[parse(name).effort or np.nan for name in rows["strategy"]],
        line=rows["strategy"].str.replace(r"-\d+(?=@|$)", "-n", regex=True),
    )
    # The mixed strategies of the paper have one point each, and a table of their own.
    mixed = rows["line"].str.contains(rf"\+(?:{'|'.join(REGIONS)})-")
    rows = rows[rows["nominal"].notna() & (~mixed | rows["line"].duplicated(keep=False))]
    counts = sorted(rows["nominal"].astype(int).unique())
    if len(counts) < 2 or not (study.is_clicks or rows["line"].duplicated().any()):
        return None
    plain = [f"{region}-n" for region in REGIONS]
    lines = [*plain, *(line for line in rows["line"].unique() if line not in plain)]
    drawn = {n: line for n, line in enumerate(lines) if line in set(rows["line"])}
    titles, panels = _metric_titles(study, rows), []
    for metric, title in titles.items():
        steps = [_call("set", xscale="log", xlabel="Clicks", ylabel=title)]
        for number, line in drawn.items():
            points, look = rows[rows["line"] == line].sort_values("nominal"), _look(number)
            x, mean = points["nominal"], points[metric]
            steps.append(_call("plot", x, mean, label="mean", **look))
            if (sd := points.get(f"{metric}_sd")) is not None:
                bars = _spans(x, mean - sd, mean + sd)
                steps.append(_call("plot", *bars, color=look["color"], lw=0.7))
        steps += [_call("set_ylim", bottom=0)] * (metric == "within_case_sd")
        steps += [_call("set_xticks", counts, list(map(str, counts))), _call("minorticks_off")]
        panels.append([*steps, _call("grid", axis="y")])
    caption = f"Scores by number of clicks for {study.subject(model)}. Means over patients."
    caption += " Bars show the SD of that mean over seeds." * ("within_case_sd" in titles)
    return _chart(study, [model], caption, panels, [*drawn.values()])


def _case_spread(study: Study, model: str) -> Chart:
    strategy = study.baseline(model)
    jobs = study.results[study.results["model"] == model]
    jobs = jobs[jobs["strategy"] == strategy]
    means = jobs.groupby(["case", "target"])["dice"].mean().nsmallest(_MOST_ROWS)
    places = means.index.get_indexer(pd.MultiIndex.from_frame(jobs[["case", "target"]]))
    jobs, places = jobs[places >= 0], places[places >= 0]
    caption = (
        f"Spread of Dice with {strategy} for {study.subject(model)}. Rows are the worst "
        f"{counted(len(means), study.roster.noun)}, with a dot for each seed and a bar at the mean."
    )
    steps = [
        _call("plot", jobs["dice"], places, "o", color=_COLOURS[1], alpha=0.35, mew=0),
        _call("plot", means, range(len(means)), "|", color=_COLOURS[0], markersize=7, mew=1.2),
        _call("set", xlim=(-0.02, 1.02), xlabel="Dice"),
        _call("grid", axis="x"),
    ]
    names = [study.roster.title(*target) for target in means.index]
    return _chart(study, [model], caption, [steps], rows=names)


def _score_by_size(study: Study, model: str) -> Chart | None:
    rows = study.headline_targets[study.headline_targets["model"] == model]
    ml = rows["target_mm3"] / MM3_PER_ML
    sizes = study.sizes[(study.sizes["model"] == model) & study.sizes["size"].isin(SIZES)]
    if len(sizes) < 2:
        return None
    low, high = ml.min() / 1.5, ml.max() * 1.5
    edges = np.clip([0, *SIZE_EDGES_ML, np.inf], low, high)
    places = np.array([SIZES.index(size) for size in sizes["size"]])
    titles = {"dice": "Dice"}
    if rows["within_case_sd"].notna().any():
        titles["within_case_sd"] = "SD of Dice over seeds"
    dots = {"color": _COLOURS[1], "alpha": 0.45, "mew": 0}
    ticks = [t for t in 10.0 ** np.arange(-4, 6) if low <= t <= high]
    ticks = ticks if len(ticks) > 1 else sorted(t * by for t in ticks for by in (0.5, 1, 2))
    panels = []
    for metric, title in titles.items():
        top = 1 if metric == "dice" else max(rows[metric].max(), 0.01)
        y, x = _spans(sizes[metric], edges[places], edges[places + 1])
        steps = [
            _call("plot", ml, rows[metric], "o", rasterized=len(rows) > _MOST_VECTOR_DOTS, **dots),
            _call("plot", x, y, color=_COLOURS[0]),
            _call("set", xscale="log", xlabel="Volume of the target (mL)", ylabel=title),
            _call("set_xticks", ticks, [f"{tick:g}" for tick in ticks]),
            _call("set", xlim=(low, high), ylim=(-0.03 * top, 1.03 * top)),
        ]
        panels.append([*steps, _call("minorticks_off"), _call("grid")])
    caption = f"Dice by size for {model} on {study.extent()}. Each dot is a target,"
    caption += " and each line the mean over patients in a class of size."
    return _chart(study, [model], caption, panels, has_overall=True)


_SUFFIXES = (".svg", ".pdf", ".png")
_OF_ALL = {"models-overall": _models_overall, "models-by-strategy": _models_by_strategy}
_OF_ONE = {
    "score-by-round": _score_by_round,
    "score-by-clicks": _score_by_clicks,
    "case-spread": _case_spread,
    "score-by-size": _score_by_size,
}
