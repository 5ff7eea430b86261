"""One module for each kind of step. A new one needs a line in `STEPS`."""

from pkgutil import resolve_name

from clickvar.prompts.steps.step import Step

STEPS: list[type[Step]] = [
    resolve_name(f"{__name__}.{name}")
    for name in (
        "region_clicks:RegionClicks",
        "pseudo_clicks:PseudoClicks",
        "corrective_clicks:CorrectiveClicks",
        "recorded:Recorded",
    )
]
