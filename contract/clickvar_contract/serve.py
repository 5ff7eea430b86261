"""Serves a `Model` by the platform's contract.

python -m clickvar_contract.serve model.py
python -m clickvar_contract.serve package.module:Class
"""

import importlib.util
import inspect
import json
import os
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from clickvar_contract import mha
from clickvar_contract.capabilities import Capabilities
from clickvar_contract.clicks import Clicks
from clickvar_contract.errors import ClickvarError
from clickvar_contract.grid import Grid
from clickvar_contract.model import Model, Setup
from clickvar_contract.platform import CLICKS, MASK, ORDER_FILE, PROMPT_LIST_FILE, SCAN, Folders
from clickvar_contract.server import listen
from clickvar_contract.volume import Volume


class Jobs:
    """Runs one job a call, and keeps the last scan prepared."""

    _grid: Grid
    _prepared: Any

    def __init__(self, model: Model, folders: Folders, accepts_crop: bool) -> None:
        self._model = model
        self._folders = folders
        self._accepts_crop = accepts_crop
        self._scan_id: object = None

    def invoke(self) -> None:
        self._prepare()
        clicks = self._clicks(json.loads((self._folders.input / CLICKS.relative_path).read_bytes()))
        mask = as_mask(self._model.predict(self._prepared, clicks), self._grid)
        folder = self._folders.output / MASK.relative_path
        folder.mkdir(parents=True, exist_ok=True)
        if self._accepts_crop:
            mha.write(folder / "mask.mha", mask)
        else:
            mha.write(folder / "mask.mha", mask.placed_on(self._grid), compress=True)

    def order(self) -> None:
        self._prepare()
        prompts = json.loads((self._folders.input / PROMPT_LIST_FILE).read_bytes())
        keys = [self._model.sort_key(self._prepared, self._clicks(one)) for one in prompts]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        (self._folders.output / ORDER_FILE).write_text(json.dumps(order))

    def _clicks(self, written: dict[str, Any]) -> Clicks:
        clicks = Clicks.from_json(written)
        return clicks if self._model.takes_background else Clicks.at(clicks.foreground_mm)

    def _prepare(self) -> None:
        inputs = self._folders.input
        files = list((inputs / SCAN.relative_path).glob("*.mha"))
        if len(files) != 1:
            raise ClickvarError(f"expected one .mha in {SCAN.relative_path}, found {len(files)}")
        # A name alone would do under clickvar, but other callers reuse names.
        status = files[0].stat()
        scan_id = files[0].name, status.st_ino, status.st_size, status.st_mtime_ns
        if scan_id != self._scan_id:
            self._scan_id = self._prepared = None
            scan = mha.read(files[0])
            self._grid, self._prepared = scan.grid, self._model.prepare(scan)
            self._scan_id = scan_id


def as_mask(answer: Volume | NDArray[Any], grid: Grid) -> Volume:
    """What `Model.predict` returned, as a tight boolean box of the scan's grid."""
    mask = answer if isinstance(answer, Volume) else Volume(np.asarray(answer), grid)
    if mask.array.dtype.kind not in "biu":
        raise ClickvarError(f"expected a mask of booleans or integers, got {mask.array.dtype}")
    mask = mask.tight()
    if mask.grid.axes != grid.axes:
        mask = mask.reoriented(grid.orientation)
    return Volume(mask.array.astype(bool, copy=False), grid.cropped(mask.box_in(grid)))


def find_model(target: str) -> type[Model]:
    """The class that `module:Class` names, or the one that a `.py` file defines."""
    if not target.endswith(".py"):
        module_name, _, name = target.partition(":")
        model: type[Model] = getattr(importlib.import_module(module_name), name)
        return model
    path = Path(target).resolve()
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem.replace(".", "_"), path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = [
        value
        for value in vars(module).values()
        if inspect.isclass(value)
        and issubclass(value, Model)
        and value.__module__ == module.__name__
        and not inspect.isabstract(value)
    ]
    if len(found) != 1:
        raise ClickvarError(
            f"expected one subclass of Model with a predict method in {path.name}, got {len(found)}"
        )
    return found[0]


def serve(target: str) -> NoReturn:
    folders = Folders.here()
    options = json.loads(os.environ.get("CLICKVAR_OPTIONS", "{}"))
    try:
        setup = Setup(folders.model, options, os.environ.get("CLICKVAR_DEVICE", "auto"))
        model = find_model(target)(setup)
    except ClickvarError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    jobs = Jobs(model, folders, accepts_crop=os.environ.get("CLICKVAR_ACCEPTS_CROP") == "1")
    claims = {one.name: bool(getattr(model, one.name, False)) for one in fields(Capabilities)}
    claims["orders_prompts"] = type(model).sort_key is not Model.sort_key
    listen({"/invoke": jobs.invoke, "/order": jobs.order}, health=claims)


if __name__ == "__main__":
    serve(sys.argv[1])
