"""Clicks as people record them: prompt JSON, and 3D Slicer's markups JSON and .fcsv."""

import csv
import json
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jsonschema import Draft202012Validator

from clickvar.common.text import read_json, read_text
from clickvar_contract import Clicks, ClickvarError
from clickvar_contract.limits import MAX_CLICKS

_TO_LPS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
_BACKGROUND_LABEL = re.compile(r"\s*(background|bg|negative|neg)(?![a-z])", re.IGNORECASE)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatednodeid"
_FCSV_PLACED = "2"  # Slicer 5 writes each point's status after the named columns

Point = tuple[list[float], bool]  # LPS millimetres, and whether it is foreground


def read_clicks(path: Path) -> Clicks:
    """The clicks in the file's order, in LPS millimetres. At least one is foreground."""
    is_fcsv = path.suffix.lower() == ".fcsv"
    content = read_text(path) if is_fcsv else read_json(path)
    try:
        if is_fcsv:
            clicks = _gathered(_fcsv_points(content))
        elif isinstance(content, dict) and "markups" in content:
            clicks = _gathered(_markups_points(content["markups"]))
        else:
            clicks = _prompt_clicks(content)
        if not np.isfinite(clicks.points_mm).all():
            raise ClickvarError("expected finite coordinates, got NaN or infinity")
        if not clicks.is_foreground.any():
            raise ClickvarError("expected at least one foreground click, got none")
    except (ClickvarError, OverflowError, csv.Error) as error:
        raise ClickvarError(f"{path}: {error}") from error
    return clicks


def _prompt_clicks(prompt: Any) -> Clicks:
    if isinstance(prompt, dict) and isinstance(prompt.get("points"), list):
        _check_count(len(prompt["points"]))
        for point in prompt["points"]:
            if isinstance(point, dict) and isinstance(point.get("name"), str):
                point["name"] = point["name"].strip().lower()
    schema = json.loads((files("clickvar_contract") / "schemas/point-prompts.json").read_bytes())
    for error in Draft202012Validator(schema).iter_errors(prompt):
        cause = error.message if len(error.message) < 200 else f"… {error.message[-100:]}"
        raise ClickvarError(
            f"neither prompt JSON nor Slicer markups: at {error.json_path}, {cause}"
        )
    return Clicks.from_json(prompt)


def _markups_points(markups: Any) -> list[Point]:
    points = []
    try:
        _check_count(sum(len(markup.get("controlPoints", [])) for markup in markups))
        for markup in markups:
            if (kind := markup.get("type", "Fiducial")).strip().lower() != "fiducial":
                raise ClickvarError(f"expected a point list (Fiducial), got the markup {kind!r}")
            units = markup.get("coordinateUnits", "mm")  # or [code, scheme, meaning]
            if (units[0] if isinstance(units, list) else units) != "mm":
                raise ClickvarError(f"expected coordinates in mm, got {units!r}")
            system = markup.get("coordinateSystem", "LPS")
            points += [
                _slicer_point(point["position"], system, str(point.get("label", "")))
                for point in markup.get("controlPoints", [])
                if point.get("positionStatus", "defined").strip().lower() == "defined"
            ]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ClickvarError(
            "expected `markups` with `controlPoints`, each with a `position` of three numbers "
            f"({type(error).__name__}: {error})"
        ) from error
    return points


def _fcsv_points(text: str) -> list[Point]:
    # A spreadsheet pads the header lines with delimiters, and may put them in quotes.
    stated = re.search(r'^[ "]*#\s*CoordinateSystem\s*=\s*(\w+)', text, re.I | re.M)
    if not stated:
        raise ClickvarError("expected a line `# CoordinateSystem = LPS` or `= RAS`, found none")
    named = re.search(r'^[ "]*#\s*columns\s*=\s*(\w+[ "]*([,;\t]).*)', text, re.I | re.M)
    header, delimiter = named.groups() if named else (_FCSV_COLUMNS, ",")
    columns = re.findall(r"\w+", header.lower())
    points = []
    reader = csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#"):
            continue
        fields = dict(zip(columns, cells, strict=False))
        status = " ".join(cells[len(columns) :]).rstrip()
        padded = not status and len(cells) <= header.count(delimiter) + 1
        try:
            if not (padded or re.fullmatch(r"[0-3] [01]", status)):
                raise ValueError("decimal commas, or a comma in a name, shifted the columns")
            if not status or status[0] == _FCSV_PLACED:
                # Where commas do not part the columns, a comma is a decimal mark.
                position = [fields[axis].replace(",", ".") for axis in "xyz"]
                points.append(_slicer_point(position, stated[1], fields.get("label", "")))
        except (KeyError, ValueError) as error:
            raise ClickvarError(
                f"line {reader.line_num}: expected the columns {','.join(columns)} with numbers "
                f"for x, y and z, got {delimiter.join(row)[:80]!r}"
            ) from error
        _check_count(len(points))
    return points


def _slicer_point(position: Any, system: str, label: str) -> Point:
    signs = _TO_LPS.get(system.strip().upper())
    if signs is None:
        raise ClickvarError(f"expected the coordinate system LPS or RAS, got {system!r}")
    point = [float(value) * sign + 0.0 for value, sign in zip(position, signs, strict=True)]
    return point, not _BACKGROUND_LABEL.match(label)


def _gathered(points: list[Point]) -> Clicks:
    return Clicks(
        np.array([point for point, _ in points], np.float64).reshape(-1, 3),
        np.array([is_foreground for _, is_foreground in points], bool),
    )


def _check_count(count: int) -> None:
    if count > MAX_CLICKS:
        raise ClickvarError(f"the file has more clicks than the limit of {MAX_CLICKS:,}")
