"""What a model is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from clickvar_contract.errors import ClickvarError
from clickvar_contract.grid import Box
from clickvar_contract.volume import Volume


@dataclass(frozen=True, eq=False)
class Scan(Volume):
    """One or more channels on a grid, by name. `array` is the first."""

    channels: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, channels: Mapping[str, Volume]) -> "Scan":
        first = next(iter(channels.values()))
        for name, one in channels.items():
            if one.grid != first.grid and not one.grid.matches(first.grid):
                raise ClickvarError(
                    f"the channel {name} is on [{one.grid}], expected [{first.grid}]"
                )
        return cls(first.array, first.grid, {name: one.array for name, one in channels.items()})

    def channel(self, name: str) -> Volume:
        return Volume(self.channels[name], self.grid)

    def changed(self, change: Callable[[Volume], Volume]) -> "Scan":
        """With the same done to each channel."""
        return self.of({name: change(self.channel(name)) for name in self.channels})

    def cropped(self, box: Box) -> "Scan":
        return self.changed(lambda channel: channel.cropped(box))

    def reoriented(self, orientation: str) -> "Scan":
        return self.changed(lambda channel: channel.reoriented(orientation))
