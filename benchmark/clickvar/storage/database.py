"""Opens a store's SQLite file in the present format."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from clickvar.common.versions import check_format
from clickvar.storage.manifest import FORMAT_VERSION
from clickvar.storage.migrations import from_format_1

MIGRATIONS: dict[int, Callable[[sqlite3.Connection, Path], None]] = {1: from_format_1.migrate}
"""Each takes a store of that format, and its run's folder, to the next format."""


def connect(path: Path, writable: bool) -> sqlite3.Connection:
    """An older store is migrated in one transaction, so a kill leaves it as it was.

    Reading changes nothing in the folder: it migrates a temporary copy.
    """
    db = _connect(f"{path.absolute().as_uri()}?mode={'rwc' if writable else 'rw'}")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    check_format(path, version, FORMAT_VERSION)
    if version == FORMAT_VERSION:
        return db
    if not writable:
        with closing(db) as original:
            original.backup(db := _connect(""))
    with db:
        db.execute("BEGIN IMMEDIATE")
        if version == 0:
            for statement in (files(__package__) / "schema.sql").read_text().split(";"):
                db.execute(statement)
        for older in range(version or FORMAT_VERSION, FORMAT_VERSION):
            MIGRATIONS[older](db, path.parent)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    return db


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=60, check_same_thread=False)
