"""What a model takes, whether its class, its image's labels or a config says so."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self


@dataclass(frozen=True)
class Capabilities:
    """The names are those of `Model`'s class attributes, and the keys of a health answer."""

    takes_background: bool = False
    orders_prompts: bool = False

    @classmethod
    def from_claims(cls, claims: Mapping[str, object]) -> Self:
        """Other keys are ignored, and only `True` is a yes."""
        return cls(**{one.name: claims.get(one.name) is True for one in fields(cls)})
