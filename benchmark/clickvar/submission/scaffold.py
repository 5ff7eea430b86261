"""A new model's folder, which works as it is."""

import re
from importlib.resources import files
from pathlib import Path

from clickvar.common.console import say
from clickvar.models.built_in import BUILT_IN
from clickvar.runtimes import engine
from clickvar.runtimes.images import built_in_image
from clickvar_contract import ClickvarError

_FILES = ("model.py", "test_model.py", "Dockerfile", "requirements.txt", ".dockerignore")


def start_model(folder: Path) -> list[list[str]]:
    """Write the files, and return the commands that take them to a leaderboard."""
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise ClickvarError(f"{folder / taken[0]} exists already; choose another folder")
    has_docker = engine.is_up()
    if has_docker:
        built_in_image("sdk")
    folder.mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        template = files("clickvar.submission") / "template" / f"{name.lstrip('.')}.in"
        (folder / name).write_bytes(template.read_bytes())
    if not has_docker:
        say("No Docker engine answers. Before a `docker build`, run `clickvar images sdk`.")
        return [["clickvar", "submit", str(folder / "model.py"), "--board", "board"]]
    tag = "-".join(re.findall("[a-z0-9]+", folder.resolve().name.lower())) or "model"
    tag = f"my-{tag}" if tag in BUILT_IN else tag
    return [
        ["docker", "build", "-t", tag, str(folder)],
        ["clickvar", "submit", tag, "--board", "board"],
    ]
