"""Which container contract an image keeps, and where it differs from Grand Challenge's."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from clickvar.common.settings import AnyCase, Settings
from clickvar_contract.platform import CLICKS, MASK, SCAN

InnerPath = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class Mapping(Settings):
    """`voxel` coordinates are SimpleITK's (x, y, z) indices; the others are millimetres.

    A name alone, such as "autopet-iv", is that of a `preset` in `models.contracts`.
    """

    preset: Annotated[str, AnyCase] = "grand-challenge"
    scan: InnerPath = SCAN.relative_path
    scan_slug: str = SCAN.slug
    clicks: InnerPath = CLICKS.relative_path
    clicks_slug: str = CLICKS.slug
    mask: InnerPath = MASK.relative_path
    foreground: str = "foreground"
    background: str = "background"
    coordinates: Annotated[Literal["lps", "ras", "voxel"], AnyCase] = "lps"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"preset": value} if isinstance(value, str) else value
