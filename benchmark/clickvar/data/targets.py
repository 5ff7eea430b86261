"""What a user segments in one go."""

from dataclasses import dataclass

from clickvar_contract import Grid, Volume
from clickvar_contract.packed import unpack


@dataclass(frozen=True)
class Target:
    """`digest` names its voxels and its scan. `packed` is a box of the scan's `grid`."""

    name: str
    digest: str
    grid: Grid
    packed: bytes

    @property
    def mask(self) -> Volume:
        return unpack(self.packed, self.grid)
