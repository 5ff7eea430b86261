"""What every metric offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clickvar_contract import Grid

if TYPE_CHECKING:
    from clickvar_evaluation.comparison import Comparison


@dataclass(frozen=True)
class Metric:
    """`worst` is what an empty mask or a failed job gets, on a scan with that grid."""

    title: str
    measure: Callable[["Comparison"], float]
    worst: Callable[[Grid], float] = lambda _: 0.0
    decimals: int = 3
