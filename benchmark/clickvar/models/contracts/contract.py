"""What every container contract offers."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from clickvar.config.mapping import Mapping
from clickvar.runtimes.base import Program
from clickvar.runtimes.staging import StagedScan
from clickvar_contract import Grid, Prompt


class Contract(ABC):
    """How a job is put into a container, and how its mask is taken out."""

    claims: ClassVar[dict[str, bool]] = {}
    """The `Capabilities` that every model of this contract has."""
    usual_channels: ClassVar[tuple[str, ...]] = ()
    """What its models get of a case that has several, unless they or the user choose."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping

    def adapt(self, program: Program) -> Program:
        """With the command and the folders that the contract prescribes."""
        return program

    @abstractmethod
    def put_scan(self, folder: Path, scan: StagedScan) -> None:
        """Into the empty input folder, once for all of the scan's prompts."""

    @abstractmethod
    def put_prompt(self, folder: Path, scan: StagedScan, prompt: Prompt) -> None: ...

    @abstractmethod
    def request(self, grid: Grid) -> dict[str, Any]:
        """What the relay is to bring from the output folder."""

    @abstractmethod
    def mask(self, reply: dict[str, Any], grid: Grid) -> bytes:
        """The packed mask in the relay's reply. Raises `Failure` if there is none."""
