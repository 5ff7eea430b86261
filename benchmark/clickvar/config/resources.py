"""What decides only how long a run takes."""

from typing import Annotated, Literal

from pydantic import Field

from clickvar.common.settings import AnyCase, Settings


class Resources(Settings):
    runtime: Annotated[Literal["auto", "docker", "local", "apptainer"], AnyCase] = "auto"
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    workers: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None
