"""The tables by structure and by size. Like the leaderboard, they rest on the shared jobs."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from clickvar.analysis.breakdowns import SIZES
from clickvar.analysis.cases import COUNTS
from clickvar.analysis.study import Study
from clickvar.report.leaderboard import score_cells
from clickvar.report.table import Table


def breakdown_tables(study: Study) -> Iterator[tuple[str, str, Table]]:
    """Each with its kind, and its model or structure. One structure is just the leaderboard."""
    extent = study.extent()
    kinds = {}
    if study.sizes["size"].isin(SIZES).any():
        kinds["size"] = study.sizes
    if len(study.scored) > 1:
        kinds["structure"] = study.structures
        for structure in study.scored:
            figures = study.structures[study.structures["structure"] == structure]
            figures = figures.sort_values("dice", ascending=False, kind="stable")
            caption = study.extent(structure=structure)
            yield "structures", structure, _table(study, structure, caption, "model", figures)
    for by, frame in kinds.items():
        for model in study.models:
            figures, caption = frame[frame["model"] == model], f"{model} on {extent}"
            yield f"by-{by}", model, _table(study, f"Scores by {by}", caption, by, figures)


def _table(study: Study, title: str, extent: str, side: str, figures: pd.DataFrame) -> Table:
    rows: list[Any] = list(figures.itertuples())
    cells = [
        {side.capitalize(): getattr(row, side)}
        | {what.capitalize(): f"{getattr(row, what):,}" for what in COUNTS}
        | score_cells(row)
        for row in rows
    ]
    caption = (
        f"{extent}. Means over the patients that have such a target, with 95% intervals by "
        f"{study.interval_name}. NSD at {study.tolerance_mm:g} mm."
    )
    notes = study.footnotes(figures["model"].unique().tolist(), has_overall=True)
    return Table(title, caption, pd.DataFrame(cells), figures, notes)
