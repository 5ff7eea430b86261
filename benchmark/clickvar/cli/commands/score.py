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
    label_file: Annotated[Path, typer.Argument(metavar="LABEL", help="The reference.")],
    masks: Annotated[
        list[Path], typer.Argument(metavar="MASK...", help="On the label's grid, or a box of it.")
    ],
    mask_choice: Annotated[
        str | None, typer.Option("--mask-label", help="The structure in each MASK, likewise.")
    ] = None,
    **given: Any,
) -> None:
    """Print each mask's Dice and NSD as CSV."""
    from clickvar.data.pairing import turned_onto
    from clickvar_contract import ClickvarError
    from clickvar_contract.images import read_label
    from clickvar_evaluation.metrics import Scorer

    label = read_label(label_file, given.pop("label", None))
    scorer = Scorer(label, given.pop("tolerance_mm", 5.0), **given)
    rows = []
    for path in masks:
        try:
            mask = read_label(path, mask_choice)
        except ClickvarError as error:
            raise ClickvarError(str(error).replace("with --label", "with --mask-label")) from error
        turned = turned_onto(mask, scorer.grid)
        if turned is None:
            raise ClickvarError(f"{path}: its grid is [{mask.grid}], the label's [{scorer.grid}]")
        # A spreadsheet would take a name such as =a.nii for a formula.
        name = f"./{path}" if str(path).lstrip().startswith(tuple("=+-@")) else str(path)
        rows.append({"mask": name, **scorer.score(turned)})
    columns = ["mask", *scorer.worst]
    table = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
    table.writeheader()
    table.writerows(rows)
