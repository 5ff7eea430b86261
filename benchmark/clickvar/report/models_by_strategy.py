"""The table that a paper wants first: models in rows, strategies in columns, the best in bold."""

from collections.abc import Iterator

import pandas as pd

from clickvar.analysis.cases import COUNTS, OVERALL
from clickvar.analysis.study import Study
from clickvar.common import wording
from clickvar.common.counting import counted
from clickvar.report.table import Table

_MOST_LETTERS = 72  # of the headings of one table, so that it fits a page without shrinking


def models_by_strategy(study: Study) -> Iterator[tuple[str, str, Table]]:
    """Each with its kind and its first strategy. Many strategies take several tables."""
    for metric, name in {"dice": "Dice", "nsd": f"NSD at {study.tolerance_mm:g} mm"}.items():
        parts = _parts(study.shared_strategies)
        for number, strategies in enumerate(parts, 1):
            title = f"{name} by model and strategy"
            title += f" ({number} of {len(parts)})" * (len(parts) > 1)
            table = _table(study, metric, title, strategies)
            yield f"models-by-strategy-{metric}", strategies[0], table


def _parts(strategies: list[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for name in strategies:
        if parts[-1] and sum(max(len(one), 5) + 2 for one in [*parts[-1], name]) > _MOST_LETTERS:
            parts.append([])
        parts[-1].append(name)
    return parts


def _table(study: Study, metric: str, title: str, strategies: list[str]) -> Table:
    columns = ["model", "strategy", metric, f"{metric}_low", f"{metric}_high", *COUNTS]
    figures = study.ranking.loc[study.ranking["strategy"].isin(strategies), columns]
    texts = {(m, s): wording.score(mean) for m, s, mean, *_ in figures.itertuples(index=False)}
    ranked = {model for model in study.models if not study.entries[model].is_stateful}
    cells, bold = {"Model": study.models}, set()
    for column, strategy in enumerate(strategies, 1):
        cells[strategy] = [texts.get((model, strategy), "–") for model in study.models]
        rivals = {
            row: float(texts[model, strategy])
            for row, model in enumerate(study.models)
            if model in ranked and (model, strategy) in texts
        }
        if len(rivals) > 1:
            bold |= {(row, column) for row in rivals if rivals[row] == max(rivals.values())}
    caption = (
        f"{study.extent_of(strategies)}. Means over patients, on the jobs that the models share."
    )
    averaged = counted(len(study.overall_strategies), "strategy")
    caption += f" Overall is the mean over {averaged}." * (OVERALL in strategies)
    caption += " A dash means not run." * (len(texts) < len(strategies) * len(study.models))
    caption += " Bold marks the highest mean, and is not a test." * bool(bold)
    notes = study.footnotes(study.models, OVERALL in strategies)
    return Table(title, caption, pd.DataFrame(cells), figures, notes, bold=frozenset(bold))
