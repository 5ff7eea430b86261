"""The leaderboard: as a table, as files, and as text for a terminal."""

import json
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd
from rich.cells import cell_len

from clickvar.analysis.cases import OVERALL
from clickvar.analysis.study import Study
from clickvar.common import wording
from clickvar.common.spreadsheet import write_csv
from clickvar.report.answers import advised, question
from clickvar.report.table import Table
from clickvar_evaluation.measures import ALWAYS, METRICS

FORMAT_VERSION = 1
_COLUMNS = 100


def score_cells(row: Any) -> dict[str, str]:
    """The protocol's figures for a row of the ranking or the summary."""
    further = {
        metric.title: f"{getattr(row, name):.{metric.decimals}f}"
        for name, metric in METRICS.items()
        if name not in ALWAYS and hasattr(row, name)
    }
    return {
        "Dice (95% CI)": wording.interval(row.dice, row.dice_low, row.dice_high),
        "NSD (95% CI)": wording.interval(row.nsd, row.nsd_low, row.nsd_high),
        **further,
        "Worst decile": wording.score(row.worst_decile_dice),
        "Within-case SD": wording.score(row.within_case_sd),
        "Agreement": wording.score(row.agreement),
        "Failure rate": wording.percent(row.failure_rate),
    }


def leaderboard_table(study: Study, strategy: str = OVERALL) -> Table:
    figures = study.ranking[study.ranking["strategy"] == strategy]
    rows: list[Any] = list(figures.itertuples())
    cells = [
        {"Rank": wording.rank(row.rank, row.rank_low, row.rank_high), "Model": row.model}
        | score_cells(row)
        for row in rows
    ]
    cells += [
        dict.fromkeys(cells[0], "") | {"Rank": "left out", "Model": model}
        for model, entry in study.entries.items()
        if strategy in entry.left_out
    ]
    caption = (
        f"{study.extent(strategy)}. Ranked by the mean of the ranks on Dice, NSD at "
        f"{study.tolerance_mm:g} mm and worst-decile Dice. Brackets hold 95% intervals over "
        f"patients: for scores by {study.interval_name}; for ranks by a percentile bootstrap."
    )
    title = "Leaderboard" + ("" if strategy == OVERALL else f" for {strategy}")
    notes = study.footnotes(study.models, strategy == OVERALL or not study.overall_strategies)
    return Table(title, caption, pd.DataFrame(cells), figures, notes, 2)


def headline_tables(study: Study) -> list[Table]:
    """The overall ranking or, where there is none, each strategy's."""
    strategies = [OVERALL] if study.overall_strategies else study.shared_strategies
    return [leaderboard_table(study, strategy) for strategy in strategies]


def write_leaderboard(study: Study, out: Path) -> None:
    write_csv(study.labelled(study.leaderboard), out / "leaderboard.csv")
    markdown = "\n".join(table.markdown() for table in headline_tables(study))
    (out / "leaderboard.md").write_text(markdown, encoding="utf-8")
    scopes: dict[str, list[Any]] = {}
    for row in _records(study.labelled(study.ranking)):
        scopes.setdefault(row.pop("strategy"), []).append(row)
    board = {
        "format_version": FORMAT_VERSION,
        "data": study.data_name,
        "structures": study.scored,
        "synthetic": study.synthetic,
        "tolerance_mm": study.tolerance_mm,
        "interval": study.interval,
        "interval_name": study.interval_name,
        "effort": study.effort,
        "within": study.within,
        "notes": study.footnotes(study.models, has_overall=True),
        "overall": scopes.pop(OVERALL, []),
        "strategies": scopes,
        "left_out": {name: one.left_out for name, one in study.entries.items() if one.left_out},
    }
    (out / "leaderboard.json").write_text(json.dumps(board, indent=1, allow_nan=False) + "\n")


def _records(frame: pd.DataFrame) -> list[Any]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def terminal_text(study: Study) -> str:
    """One line a model, with no colour; within 100 columns for names of up to 24 letters."""
    tables, blocks = headline_tables(study), []
    for table in tables:
        extent = study.extent(table.figures["strategy"].iloc[0])
        blocks += [_wrapped([f"{extent}; NSD at {study.tolerance_mm:g} mm"]), _aligned(table)]
    advice = study.recommendations.set_index("model")["recommendation"]
    lines = [f"{question(study)}, {model}: {advice[model]}" for model in advised(study)]
    if tables[0].figures["dice_low"].notna().any():
        lines.insert(0, f"95% CI over patients by {study.interval_name}.")
    blocks += [_wrapped(lines), _wrapped(tables[0].notes)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _aligned(table: Table) -> list[str]:
    short = {"Worst decile": "Worst10%", "Within-case SD": "Case SD", "Agreement": "Agree"}
    cells = table.cells.rename(columns=short | {"Failure rate": "Fails", "NSD (95% CI)": "NSD"})
    cells["NSD"] = [text.partition(" ")[0] for text in cells["NSD"]]
    columns = []
    for place, heading in enumerate(cells):
        texts = [wording.one_line(text) or "-" for text in [str(heading), *cells[heading]]]
        width = max(map(cell_len, texts))
        pads = [(text, " " * (width - cell_len(text))) for text in texts]
        columns.append([text + pad if place < table.headings else pad + text for text, pad in pads])
    return ["  ".join(row) for row in zip(*columns, strict=True)]


def _wrapped(lines: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(_COLUMNS, subsequent_indent="  ", break_on_hyphens=False)
    return [wrapper.fill(wording.one_line(line)) for line in lines]
