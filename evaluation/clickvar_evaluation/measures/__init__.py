"""One module for each metric. A new one needs a line in `METRICS`.

The host reads this table too, so these modules leave Numba to the `Comparison` that they are given.
"""

from collections.abc import Iterable
from pkgutil import resolve_name

from clickvar_contract import ClickvarError
from clickvar_evaluation.measures.metric import Metric

METRICS: dict[str, Metric] = {
    name: resolve_name(f"{__name__}.{module}:METRIC")
    for name, module in {
        "dice": "dice",
        "nsd": "nsd",
        "hd95_mm": "hd95",
    }.items()
}
"""By the name of their column."""

ALWAYS = ("dice", "nsd")


def chosen_metrics(names: Iterable[str] = (), hd95: bool = False) -> tuple[str, ...]:
    """Dice, NSD and those that are named, in the order of `METRICS`."""
    wanted = {*ALWAYS, *names, *(["hd95_mm"] if hd95 else [])}
    if unknown := wanted - METRICS.keys():
        raise ClickvarError(f"unknown metric {min(unknown)!r}; expected {', '.join(METRICS)}")
    return tuple(name for name in METRICS if name in wanted)
