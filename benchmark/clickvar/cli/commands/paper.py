"""`clickvar paper`."""

from pathlib import Path
from typing import Any

import typer

from clickvar.cli.options import DryRun, takes

app = typer.Typer()


@app.command()
@takes("weights", "data", "cases", "seeds", "strategies", "runtime", "device")
def paper(out: Path = Path("runs/paper"), dry_run: DryRun = False, **given: Any) -> None:
    """Repeat the paper's experiment, as its authors ran it and with corrected inference.

    Without --data it fetches MSD Colon into data/. Without --weights it trains ProMISe first.
    """
    from clickvar.paper import paper_config, plan_paper, run_paper

    data, weights = given.pop("data", None), given.pop("weights", None)
    config = paper_config(data, weights, out, **given)
    print((plan_paper if dry_run else run_paper)(data, weights, config))
