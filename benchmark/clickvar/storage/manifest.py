"""`run.json`: how a run was made."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from clickvar.common.versions import read_record
from clickvar.storage.comparability import Conditions
from clickvar_contract import ClickvarError
from clickvar_contract.files import replace_text

FORMAT_VERSION = 2
FILE_NAME = "run.json"
EARLIER_FOLDER = "earlier"


class CaseRecord(BaseModel):
    """`scan` and `label` are digests of the voxels and grid, not of the files."""

    scan: str
    label: str
    image_path: str
    label_path: str


class DataRecord(BaseModel):
    name: str
    split: str | None
    synthetic: bool
    label_choice: str | None
    digest: str
    cases: dict[str, CaseRecord]


class PromptRecord(BaseModel):
    """`recorded` has, for each strategy of human clicks, a digest of the clicks of each case."""

    stream_version: int
    kernel: Literal["in-plane", "3d"]
    strategies: list[str]
    seeds: int
    recorded: dict[str, dict[str, str]] = {}
    digest: str


class ScoringRecord(BaseModel):
    tolerance_mm: float
    hd95: bool
    metrics: list[str] = []
    code: str

    @property
    def names(self) -> list[str]:
        """Of all its metrics. Format 1 does not list them."""
        return self.metrics or ["dice", "nsd", *(["hd95_mm"] if self.hd95 else [])]


class Audit(BaseModel):
    """What cold repeats of late jobs showed. `cold` means that every job ran cold.

    A `stateful` model is not ranked.
    """

    verdict: Literal["consistent", "random", "stateful", "cold", "skipped"] = "skipped"
    repeats: int = 0
    lowest_dice: float | None = None


class ModelRecord(BaseModel):
    """`identity` covers all that decides a mask. `note` must be shown wherever the model is."""

    model: str
    identity: str
    code: str
    weights: str | None
    options: dict[str, Any]
    precision: str | None
    device: str
    takes_background: bool = False
    audit: Audit = Audit()
    note: str = ""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    finished: bool
    started: str
    config: dict[str, Any]
    data: DataRecord
    prompts: PromptRecord
    scoring: ScoringRecord
    models: dict[str, ModelRecord]
    runtime: str
    isolated: bool
    versions: dict[str, str]
    hardware: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        if not path.is_file():
            raise ClickvarError(f"{folder} is not a run's folder: it has no {FILE_NAME}")
        return read_record(cls, path, FORMAT_VERSION)

    def write(self, folder: Path) -> None:
        replace_text(folder / FILE_NAME, self.model_dump_json(indent=1) + "\n")

    @property
    def conditions(self) -> Conditions:
        cases, prompts = self.data.cases, self.prompts
        return Conditions(
            {id: case.scan for id, case in cases.items()},
            {id: case.label for id, case in cases.items()},
            prompts.stream_version,
            prompts.kernel,
            self.scoring.tolerance_mm,
            prompts.recorded,
        )
