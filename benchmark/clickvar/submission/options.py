"""Options of the commands that take one model, or set a challenge."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from clickvar.options import parse_options

if TYPE_CHECKING:
    from clickvar.config import Config

Model = Annotated[
    str, Argument(help="Image tag, image archive, .py file, built-in name, or a name in --config.")
]
ConfigFile = Annotated[Path | None, Option("--config", help="YAML with the keys of `run`.")]
Mapping = Annotated[
    str | None, Option(metavar="autopet-iv", help="For an image made for another challenge.")
]


def model_config(
    model: str,
    config: Path | None,
    options: list[str] | None,
    mapping: str | None = None,
    name: str | None = None,
    **settings: Any,
) -> "Config":
    from clickvar.config import make_config

    found = make_config(config, models=model, options=parse_options(options), **settings)
    if mapping is None and name is None:
        return found
    spec = dict(found.models[0]) | {"mapping": mapping or found.models[0].mapping}
    spec["name"] = spec["name"] if name is None else name
    return found.model_copy(update={"models": make_config(models=spec).models})


def keys_given(config: Path | None, settings: dict[str, Any]) -> set[str]:
    """Those that the user set, in a config file or as options, rather than a preset."""
    from clickvar.config import Config
    from clickvar.settings import read_yaml

    in_file = Config.model_validate(read_yaml(config)).model_fields_set if config else set()
    return in_file | {key for key, value in settings.items() if value is not None}
