"""Settings as people write them, and messages that say what is wrong with them."""

import re
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tag import Tag

from clickvar.common.suggestions import did_you_mean
from clickvar.common.text import read_text
from clickvar_contract import ClickvarError

_SWITCHES = (bool, bool | None)
_TEXTS = (str, str | None, Path, Path | None)
_PROBLEMS_SHOWN = 10
# The core schema of YAML 1.2, and the merge key. Any other value without quotes is text.
_PLAIN_VALUES = {
    "null": r"null|Null|NULL|~|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?((\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))"
    r"|\.(nan|NaN|NAN)",
    "merge": r"<<",
}

Record = TypeVar("Record", bound=BaseModel)

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

OneOrMore = BeforeValidator(
    lambda value: [value] if isinstance(value, str | int | dict | Path | BaseModel) else value
)


class _Number:
    """Keeps its spelling for a key that takes text, so that `name: 1.10` does not become 1.1."""

    written: str


class _Int(_Number, int):
    pass


class _Float(_Number, float):
    pass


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
            if isinstance(value, _Number) and cls.model_fields[key].annotation in _TEXTS:
                value = value.written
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


class _CoreSchema(VersionedResolver):
    """The library's own rules go beyond YAML 1.2: they make numbers of `1_000`, and dates."""

    processing_version = (1, 2)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is not ScalarNode or not implicit[0]:
            return super().resolve(kind, value, implicit)
        fitting = (name for name, form in _PLAIN_VALUES.items() if re.fullmatch(form, value))
        return Tag(suffix=f"tag:yaml.org,2002:{next(fitting, 'str')}")


class _Constructor(SafeConstructor):
    def construct_document(self, node: Node) -> Any:
        _refuse_repeats(node, set())
        return super().construct_document(node)

    def number(self, node: ScalarNode) -> _Number:
        number: _Number
        if str(node.tag).endswith("int"):
            number = _Int(self.construct_yaml_int(node))
        else:
            number = _Float(self.construct_yaml_float(node))
        number.written = node.value
        return number


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.number)
_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.number)


def _refuse_repeats(node: Node, seen: set[int]) -> None:
    """The library lets a repeated key pass beside a merge key, and keeps the last."""
    if isinstance(node, ScalarNode) or id(node) in seen:
        return
    seen.add(id(node))
    children = node.value
    if isinstance(node, MappingNode):
        keys = set()
        for key, _ in node.value:
            if isinstance(key, ScalarNode):
                if key.value in keys:
                    raise MarkedYAMLError(None, None, f"{key.value} is given twice", key.start_mark)
                keys.add(key.value)
        children = [value for _, value in node.value]
    for child in children:
        _refuse_repeats(child, seen)


def read_yaml(path: Path) -> Any:
    """YAML 1.2, with merge keys."""
    reader = YAML(typ="safe", pure=True)
    reader.Resolver, reader.Constructor = _CoreSchema, _Constructor
    try:
        return reader.load(read_text(path))
    except MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        problem = " ".join(str(error.problem or error.context).split())
        raise ClickvarError(f"{path}:{line} {problem}") from error
    except (YAMLError, ValueError, LookupError, TypeError, AssertionError, RecursionError) as error:
        raise ClickvarError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
