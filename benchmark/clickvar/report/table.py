"""A table for people, and its Markdown, HTML and LaTeX forms."""

import html
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from clickvar.common.wording import one_line

_LETTERS_A_LINE, _LINES_A_PAGE, _SMALLEST_SCALE = 85, 33, 0.8
_MARKDOWN = str.maketrans(
    {mark: "\\" + mark for mark in "\\`*_[]|~$#^"} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: "{" + mark + "}" for mark in "[]*`"}  # options of \\ and \midrule, and ligatures
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "∞": r"$\infty$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
    }
)

Rows = list[list[str]]


def markdown_text(text: str) -> str:
    escaped = one_line(text).strip().translate(_MARKDOWN)
    escaped = re.sub(r"(?<![^\W_])@", r"\\@", escaped)  # or Pandoc would see a citation
    return re.sub(r"^(\d*)([-+.)])(?=[ -]|$)", r"\1\\\2", escaped)  # or a list or a rule


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "\0", one_line(text)).translate(_LATEX).replace("\0", "-{}")


@dataclass(frozen=True)
class Table:
    """`cells` holds text. `figures` holds the numbers behind it, at full precision.

    The first `headings` columns name the row; the others are aligned right. `bold` has the row
    and column of some cells.
    """

    title: str
    caption: str
    cells: pd.DataFrame
    figures: pd.DataFrame
    notes: list[str]
    headings: int = 1
    bold: frozenset[tuple[int, int]] = frozenset()

    def _rows(self, escaped: Callable[[str], str], bold: str) -> Rows:
        rows = [self.cells.columns.tolist(), *self.cells.to_numpy().tolist()]
        rows = [list(map(escaped, row)) for row in rows]
        for row, column in self.bold:
            rows[row + 1][column] = bold % rows[row + 1][column]
        return rows

    def _sides(self, columns: int) -> str:
        return ("l" * self.headings).ljust(columns, "r")

    def _blocks(self, rows: Rows, across: int) -> list[Rows]:
        """Each has the headings, and `across` of the other columns."""
        return [
            [row[: self.headings] + (row + [""] * across)[start : start + across] for row in rows]
            for start in range(self.headings, len(rows[0]), across)
        ]

    def _across(self) -> int:
        """How many columns to print side by side. A further block must gain a tenth in size."""
        rows, every = self._rows(str, "%s"), self.cells.shape[1] - self.headings

        def letters(across: int) -> int:
            columns = zip(*chain(*self._blocks(rows, across)), strict=True)
            return max(sum(max(map(len, column)) + 2 for column in columns), _LETTERS_A_LINE)

        counts = range(1, max(_LINES_A_PAGE // len(rows), 1) + 1)
        if letters(every) * _SMALLEST_SCALE <= _LETTERS_A_LINE:
            return every
        choices = {math.ceil(every / count) for count in counts}
        return min(choices, key=lambda across: letters(across) * 1.1 ** math.ceil(every / across))

    def markdown(self) -> str:
        rows = self._rows(markdown_text, "**%s**")
        rows.insert(1, [{"l": ":--", "r": "--:"}[side] for side in self._sides(len(rows[0]))])
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        caption = f"**{markdown_text(self.title)}.** {markdown_text(self.caption)}"
        return "\n\n".join([caption, grid, *map(markdown_text, self.notes)]) + "\n"

    def html(self) -> str:
        """For a notebook, whose MathJax the classes keep away from names."""
        caption = f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.caption)}</p>"
        body = (
            f"{caption}{self.cells.to_html(index=False)}<p>{html.escape(' '.join(self.notes))}</p>"
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def latex(self) -> str:
        """Needs the packages booktabs and graphicx. A wide table is set in blocks."""
        across = self._across()
        grid: list[str] = []
        for block in self._blocks(self._rows(latex_text, r"\textbf{%s}"), across):
            head, *body = (" & ".join(row) + r" \\" for row in block)
            grid += [r"\midrule" if grid else r"\toprule", head, r"\midrule", *body]
        caption = latex_text(f"{self.title}. {self.caption}")
        notes = latex_text(" ".join(self.notes))
        lines = [
            r"% \usepackage{booktabs, graphicx}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{self._sides(self.headings + across)}}}",
            *grid,
            r"\bottomrule",
            r"\end{tabular}}",
            *[rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}"] * bool(notes),
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"
