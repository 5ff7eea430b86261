"""CSV files in which a name such as `=SUM(A1)` stays text when a spreadsheet opens them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pandas as pd

# A leading apostrophe is escaped too, so that reading gives every text back exactly.
_NEEDS_MARK = r"^(?=\s*[=+\-@]|['\t\r])"


def write_csv(frame: pd.DataFrame, path: Path | TextIO) -> None:
    marked = frame.copy(deep=False)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        marked[column] = frame[column].replace(_NEEDS_MARK, "'", regex=True)
    marked.columns = pd.Index(frame.columns.to_series().replace(_NEEDS_MARK, "'", regex=True))
    marked.to_csv(path, index=False, lineterminator="\n")


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    texts = dict.fromkeys(text_columns, lambda text: text.removeprefix("'"))
    frame = pd.read_csv(path, converters=texts, keep_default_na=False, na_values=[""])
    return frame.astype({name: "str" for name in texts if name in frame}).fillna(
        dict.fromkeys(texts, "")
    )
