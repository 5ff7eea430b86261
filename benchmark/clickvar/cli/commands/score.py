"""`clickvar score`"""

import csv
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from clickvar.cli.options import METRICS, takes

app = typer.Typer()


@app.command()
@takes("label", *METRICS)
def score(
    reference: Annotated[Path, typer.Argument(metavar="LABEL", help="A file, or a folder.")],
    masks: Annotated[
        list[Path],
        typer.Argument(metavar="MASK...", help="Files on the label's grid, or one folder."),
    ],
    mask_labels: Annotated[
        list[str] | None,
        typer.Option("--mask-label", help="What stands for each --label in the masks."),
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(
            help="The scan, or the folder of scans, for labels with no grid of their own."
        ),
    ] = None,
    **given: Any,
) -> None:
    """Print Dice and NSD as CSV: of masks against one label, or of two folders paired by case."""
    from clickvar.scoring import Comparer
    from clickvar_contract import ClickvarError
    from clickvar_evaluation.measures import chosen_metrics

    metrics = chosen_metrics(given.get("metrics", ()), given.get("hd95", False))
    comparer = Comparer(
        given.get("label", ()), mask_labels or (), given.get("tolerance_mm", 5), metrics
    )
    if not reference.is_dir():
        rows = list(comparer.files(reference, masks, image))
    elif len(masks) == 1 and masks[0].is_dir():
        rows = list(comparer.folders(reference, masks[0], image))
    else:
        raise ClickvarError(f"{reference} is a folder of labels, so give one folder of masks")
    if not rows:
        raise ClickvarError(f"no label in {reference} has a structure to score")
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(rows[0])
    table.writerows([_as_text(column, cell) for column, cell in row.items()] for row in rows)


def _as_text(column: str, cell: object) -> object:
    """A spreadsheet would take a name such as =a.nii for a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")):
        return ("./" if column == "mask" else "'") + cell
    return cell
