"""`settings.json`, which lies beside the labels in the ground truth folder."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from clickvar_contract import Clicks, ClickvarError

FORMAT_VERSION = 1
FILE_NAME = "settings.json"


@dataclass(frozen=True)
class ExpectedJob:
    """One job that an exported challenge expects. `clicks` is a `clicks_digest`.

    `target` names its ground truth. That, its case and its patient are by default its image.
    """

    image: str
    clicks: str
    strategy: str
    seed: int
    target: str = ""
    case: str = ""
    patient: str = ""


@dataclass(frozen=True)
class Settings:
    tolerance_mm: float
    hd95: bool = False
    prompts: tuple[ExpectedJob, ...] = ()
    metrics: tuple[str, ...] = ()

    def write(self, folder: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        (folder / FILE_NAME).write_text(json.dumps(fields), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format_version", 1)) > FORMAT_VERSION:
                raise ValueError(f"its format is {version}, expected {FORMAT_VERSION} or older")
            prompts = tuple(ExpectedJob(**prompt) for prompt in fields.pop("prompts", []))
            metrics = tuple(fields.pop("metrics", ()))
            return cls(**fields, prompts=prompts, metrics=metrics)
        except (ValueError, TypeError) as error:
            raise ClickvarError(f"cannot read {path}: {error}") from error


def clicks_digest(clicks: Clicks) -> str:
    """Names a prompt by its content, since the platform keeps no name of a prompt's file."""
    values = np.column_stack([clicks.points_mm, clicks.is_foreground]) + 0.0
    return hashlib.sha256(values.astype("<f8").tobytes()).hexdigest()[:16]
