"""The rows of the store."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from clickvar.models.footprint import Footprint
from clickvar_contract import Clicks, Interaction, Prompt
from clickvar_contract.prompt import POINT

OK, TIMEOUT = "ok", "timeout"

Scores = dict[str, float]
"""By the metric's name."""


@dataclass
class Series:
    """The predictions of one model that may be reused together.

    A model gets a new series with `--fresh`, or when it is found to have changed. `changes` counts
    those of its changes that showed only in its masks. `file` is where a `.py` model lay last.
    """

    key: str
    model: str
    footprint: Footprint = field(default_factory=Footprint)
    changes: int = 0
    is_random: bool = False
    is_retired: bool = False
    file: str = ""


@dataclass(frozen=True)
class Prediction:
    """A model's answer to one prompt. `mask` is packed, and None after a failure.

    `retries` counts the attempts that failed before this outcome, and `log` is that of the last
    one to fail. Format 1 did not count them.
    """

    prompt: Prompt
    status: str
    seconds: float
    mask: bytes | None = None
    cause: str = ""
    log: str = ""
    retries: int | None = 0


class JobRow(NamedTuple):
    """One seed of a cell. All but `retries` is of its last round."""

    seed: int
    status: str
    seconds: float
    agreement: float | None
    clicks: int
    background_clicks: int
    fallback: str
    cause: str
    retries: int | None
    prediction: int


class RoundRow(NamedTuple):
    """`effort` is the user's so far."""

    seed: int
    round: int
    effort: int
    prediction: int


class CellRows(NamedTuple):
    """The finished jobs of one model, target and strategy. `scoring` is the key of their scores."""

    key: str
    scoring: str
    jobs: list[JobRow]
    rounds: list[RoundRow]


class OutputRow(NamedTuple):
    """A cell among the results of one command, under the names that it has there."""

    model: str
    case: str
    target: str
    strategy: str
    cell: str


def encode(prompt: Prompt) -> tuple[bytes, str | None]:
    """Each point with its side; and how they are grouped, unless all are first-round clicks."""
    points = [np.insert(one.points_mm, 3, one.foreground, axis=1) for one in prompt.batches]
    is_plain = all(one.kind == POINT and one.round == 1 for one in prompt.batches)
    groups = [[one.kind, one.round, len(one.points_mm)] for one in prompt.batches]
    return np.concatenate(points).astype("<f8").tobytes(), None if is_plain else json.dumps(groups)


def decode(points: bytes, groups: str | None) -> Prompt:
    values = np.frombuffer(points, "<f8").reshape(-1, 4)
    if groups is None:
        return Prompt.of_clicks(Clicks(values[:, :3], values[:, 3] == 1))
    batches = []
    for kind, round, count in json.loads(groups):
        batches.append(Interaction(kind, values[:count, :3], bool(values[0, 3]), round))
        values = values[count:]
    return Prompt.of(batches)


def prompt_key(prompt: Prompt) -> str:
    points, groups = encode(prompt)
    return hashlib.sha256(points + (groups or "").encode()).hexdigest()[:32]
