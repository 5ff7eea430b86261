"""Settings as people write them, and messages that say what is wrong with them."""

from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from clickvar.data.text import read_text
from clickvar.suggestions import did_you_mean
from clickvar_contract import ClickvarError

_SWITCHES = (bool, bool | None)
_PROBLEMS_SHOWN = 10

Record = TypeVar("Record", bound=BaseModel)

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    """Keys may be in any letter case, with hyphens or underscores. An empty value is not set."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        fields = {}
        for written, value in given.items():
            key = str(written).strip().lower().replace("-", "_").replace(" ", "_")
            key = cls.synonyms.get(key, key)
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {written!r}{did_you_mean(key, cls.model_fields)}")
            if key in fields:
                raise ValueError(f"{key} is given twice")
            if isinstance(value, bool) and cls.model_fields[key].annotation not in _SWITCHES:
                raise ValueError(f"{key}: expected a number or text, got {value}")
            if value is not None:
                fields[key] = value
        return fields


def validated(kind: type[Record], fields: object, source: Path | None = None) -> Record:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise ClickvarError(
            f"{source}: {_explain(error)}" if source else _explain(error)
        ) from error


def _explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors()[:_PROBLEMS_SHOWN]:
        place = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "model_type":
            message = "expected keys with values"
        if problem["type"] not in ("value_error", "missing"):
            message += f", got {problem['input']!r:.80}"
        problems.append(f"{place}: {message}" if place else message)
    if left_out := error.error_count() - len(problems):
        problems.append(f"and {left_out:,} more")
    return "; ".join(problems)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        raise ClickvarError(f"{path}:{line} {error.problem}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ClickvarError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
