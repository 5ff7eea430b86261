"""What a model takes, whether its class, its image's labels or a config says so."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Capabilities:
    """The names are those of `Model`'s class attributes, and the keys of a health answer."""

    takes_background: bool = False
    orders_prompts: bool = False
    channels: tuple[str, ...] = ()

    @classmethod
    def from_claims(cls, claims: Mapping[str, object]) -> Self:
        """Other keys are ignored, and so is a `channels` that is not names, such as a layer's."""
        found: dict[str, Any] = {one.name: claims.get(one.name) is True for one in fields(cls)}
        names = claims.get("channels")
        names = tuple(names) if isinstance(names, list | tuple) else ()
        found["channels"] = names if all(isinstance(one, str) for one in names) else ()
        return cls(**found)
