"""Which container contract an image keeps, and where it differs from Grand Challenge's."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from clickvar.common.settings import AnyCase, Settings
from clickvar_contract.platform import CLICKS, MASK, SCAN

_PLAIN = "grand-challenge"
InnerPath = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class Mapping(Settings):
    """`voxel` coordinates are SimpleITK's (x, y, z) indices; the others are millimetres.

    A name alone, such as "autopet-iv", is that of a `preset` in `models.contracts`.
    """

    preset: Annotated[str, AnyCase] = _PLAIN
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

    @model_validator(mode="after")
    def _preset_stands_alone(self) -> Self:
        if self.preset != _PLAIN and (keys := self.model_fields_set - {"preset"}):
            raise ValueError(f"{self.preset} has no {min(keys)} to set; give the keys alone")
        return self

    @model_serializer(mode="wrap")
    def _written(self, as_usual: SerializerFunctionWrapHandler) -> Any:
        return as_usual(self) if self.preset == _PLAIN else {"preset": self.preset}
