"""What a run is asked to do. Options override the config file, which overrides the preset."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    Field,
    JsonValue,
    model_validator,
)

from clickvar.models.mapping import Mapping
from clickvar.prompts.regions import Kernel
from clickvar.settings import AnyCase, Settings, read_yaml, validated
from clickvar_contract import ClickvarError
from clickvar_contract.platform import START_SECONDS

PRESETS: dict[str, dict[str, Any]] = {
    "demo": {"strategies": ["paper"], "seeds": 10},
    "ci": {
        "strategies": ["whole-1", "center-1", "boundary-1", "whole-5"],
        "seeds": 20,
        "cases": 12,
    },
    "paper": {"strategies": ["paper"], "seeds": 50},
}
PHANTOMS = {"demo": 5, "ci": 12, "paper": 26}
DEFAULT_MODELS = ("promise-compact", "region-growing")
MAX_SEEDS = 10_000
ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.xz")
MODEL_FILE_SUFFIXES = (".py", *ARCHIVE_SUFFIXES)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict | Path | BaseModel) else value


Size = Annotated[ByteSize, Field(ge=16 * 10**6)]


class ModelSpec(Settings):
    model: str = Field(min_length=1)
    name: str | None = Field(default=None, min_length=1, pattern=r"^[^\x00-\x1f]+$")
    weights: Path | None = None
    options: dict[str, JsonValue] = {}
    mapping: Mapping = Mapping()
    background_clicks: bool | None = None

    @property
    def row_name(self) -> str:
        is_file = self.model.endswith(MODEL_FILE_SUFFIXES)
        return self.name or (Path(self.model).name if is_file else self.model)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"model": str(value)} if isinstance(value, str | Path) else value


class Config(Settings):
    synonyms: ClassVar[dict[str, str]] = {"model": "models", "strategy": "strategies"}

    preset: Annotated[Literal["demo", "ci", "paper"], AnyCase] = "demo"
    data: Path | None = None
    split: str | None = None
    cases: int | None = Field(None, ge=1)
    label: str | None = None
    models: Annotated[list[ModelSpec], BeforeValidator(_as_list)] = Field([], min_length=1)
    weights: Path | None = None
    options: dict[str, JsonValue] = {}
    strategies: Annotated[list[str], BeforeValidator(_as_list)] = Field([], min_length=1)
    seeds: int = Field(1, ge=1, le=MAX_SEEDS)
    kernel: Annotated[Kernel, AnyCase] = "in-plane"
    clicks: Path | None = None
    tolerance_mm: float = Field(5.0, ge=0, allow_inf_nan=False)
    hd95: bool = False
    within: float = Field(0.01, ge=0, le=1)
    interval: Annotated[Literal["wilson", "t", "bootstrap"], AnyCase] = "wilson"
    out: Path = Path("runs/benchmark")
    runtime: Annotated[Literal["auto", "docker", "local", "apptainer"], AnyCase] = "auto"
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    workers: int | None = Field(None, ge=1, le=1024)
    scheduler: str | None = None
    timeout: float = Field(1200.0, gt=0, allow_inf_nan=False)
    start_timeout: float = Field(START_SECONDS, gt=0, allow_inf_nan=False)
    memory: Size | None = None
    disk: Size = ByteSize(10 << 30)
    audit: int = Field(5, ge=0)
    cold: bool = False
    allow_trained: bool = False


def make_config(file: Path | None = None, **options: Any) -> Config:
    """An option that is None counts as not given."""
    given = _read(file) if file else {}
    chosen = _given(options)
    if "models" in given:
        given = _with_models_configured(given)
        if "models" in chosen:
            chosen["models"] = [_picked(spec, given["models"]) for spec in chosen["models"]]
    given = given | chosen | {"options": given.get("options", {}) | chosen.get("options", {})}
    models = [ModelSpec(model=name) for name in DEFAULT_MODELS]
    defaults = PRESETS[given.get("preset", "demo")] | {"models": models}
    return Config.model_validate(_with_models_configured(defaults | given))


def _with_models_configured(fields: dict[str, Any]) -> dict[str, Any]:
    """Move the top-level weights and options to the single model that they are for."""
    fields = dict(fields)
    weights, options = fields.pop("weights", None), fields.pop("options", {})
    if not (weights or options):
        return fields
    if len(fields["models"]) > 1:
        raise ClickvarError(
            "--weights and --option configure a single model: name it with --model, "
            "or give each model its own in a config file"
        )
    (spec,) = fields["models"]
    update = {"weights": weights or spec.weights, "options": spec.options | options}
    return fields | {"models": [spec.model_copy(update=update)]}


def _picked(asked: ModelSpec, configured: list[ModelSpec]) -> ModelSpec:
    """`--model` means the config's model of that name, or else the one made of that model."""

    def is_same(model: str) -> bool:
        return Path(model).absolute() == Path(asked.model).absolute()

    found = [spec for spec in configured if spec.row_name == asked.model]
    found = found or [spec for spec in configured if is_same(spec.model)]
    if len(found) > 1:
        names = ", ".join(repr(spec.row_name) for spec in found)
        raise ClickvarError(f"the config has several models of {asked.model}; choose from {names}")
    changes = {name: getattr(asked, name) for name in asked.model_fields_set - {"model"}}
    return found[0].model_copy(update=changes) if found else asked


def _given(fields: object, file: Path | None = None) -> dict[str, Any]:
    config = validated(Config, fields, file)
    return {name: getattr(config, name) for name in config.model_fields_set}


def _read(file: Path) -> dict[str, Any]:
    """The keys that a config file sets, with its paths taken from where it lies."""
    written = read_yaml(file)
    if written is None:
        raise ClickvarError(f"{file} is empty")
    fields = _given(written, file)
    if "data" not in fields and "data" in (str(key).strip().lower() for key in written):
        raise ClickvarError(f"{file}: data has no value; leave the key out to run on phantoms")

    def beside(value: Any) -> Any:
        if not isinstance(value, Path):
            return value
        return file.parent / os.path.expanduser(value)  # noqa: PTH111 (an unknown ~user stays)

    def anchored(spec: ModelSpec) -> ModelSpec:
        is_file = spec.model.endswith(MODEL_FILE_SUFFIXES)
        model = str(beside(Path(spec.model))) if is_file else spec.model
        return spec.model_copy(update={"model": model, "weights": beside(spec.weights)})

    if "models" in fields:
        fields["models"] = [anchored(spec) for spec in fields["models"]]
    return {name: beside(value) for name, value in fields.items()}
