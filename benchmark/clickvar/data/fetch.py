"""Downloading public data sets."""

import hashlib
import json
import shutil
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from filelock import FileLock, Timeout

from clickvar.common.console import progress, say
from clickvar.data.datasets import survey_dataset
from clickvar.data.splits import Splits, msd_colon_splits
from clickvar_contract import ClickvarError

_MB = 10**6
_DONE = ".fetched"


@dataclass(frozen=True)
class Source:
    """A tar archive with one top folder. `size_bytes` is approximate, for a dry run."""

    folder: str
    url: str
    md5: str
    size_bytes: int
    credit: str
    splits: Callable[[], Splits]


SOURCES = {
    "msd-colon": Source(
        folder="Task10_Colon",
        url="https://msd-for-monai.s3-us-west-2.amazonaws.com/Task10_Colon.tar",
        md5="bad7a188931dc2f6acf72b08eb6202d0",
        size_bytes=6_200 * _MB,
        credit="Medical Segmentation Decathlon, Task10 (Memorial Sloan Kettering Cancer Center), "
        "CC BY-SA 4.0",
        splits=msd_colon_splits,
    )
}


def source(name: str) -> Source:
    if name not in SOURCES:
        raise ClickvarError(
            f"there is no data set {name!r} to fetch; there is {', '.join(SOURCES)}"
        )
    return SOURCES[name]


def bytes_to_fetch(name: str, folder: Path) -> int:
    """About how much `fetch` would download. Unpacking takes as much disk again for a while."""
    wanted = source(name)
    return 0 if (folder / wanted.folder).exists() else wanted.size_bytes


def fetch(name: str, folder: Path, url: str | None = None, md5: str | None = None) -> Path:
    """Download and unpack into `folder`, and return the data set's own folder there.

    That folder appears in one step, whole. An interrupted download resumes.
    """
    wanted = source(name)
    target = folder / wanted.folder
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(folder / f".{wanted.folder}.lock", timeout=0):
                if not target.exists():
                    _install(wanted, target, url or wanted.url, (md5 or wanted.md5).lower())
        except Timeout as error:
            raise ClickvarError(f"another process is fetching {name} into {folder}") from error
    elif not (target / _DONE).exists() and (problems := survey_dataset(target, "all")[1]):
        raise ClickvarError(f"{target} is incomplete ({problems[0]}); move it away and fetch again")
    return target


def _install(wanted: Source, target: Path, url: str, md5: str) -> None:
    archive = target.with_name(f"{target.name}.tar.part")
    staging = target.with_name(f".{target.name}.part")
    say(f"Fetching {wanted.credit}")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        _download(url, archive)
    except (URLError, HTTPException, ConnectionError, TimeoutError, ValueError) as error:
        cause = error.reason if type(error) is URLError else error
        raise ClickvarError(f"could not download {url}: {cause}; run again to resume") from error
    with archive.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if found != md5:
        archive.unlink()
        raise ClickvarError(f"{url} has the MD5 sum {found}, expected {md5}; it was deleted")
    try:
        _unpack(archive, staging)
        unpacked = staging / wanted.folder
        if not (unpacked / "dataset.json").exists():
            raise ClickvarError(f"{url} holds no {wanted.folder}/dataset.json")
        (unpacked / "splits.json").write_text(json.dumps(wanted.splits(), indent=1))
        (unpacked / _DONE).write_text(f"{md5}\n")
        unpacked.rename(target)
    except tarfile.TarError as error:
        raise ClickvarError(f"{url} is not a readable tar archive") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    archive.unlink()


def _download(url: str, archive: Path) -> None:
    have = archive.stat().st_size if archive.exists() else 0
    try:
        response = urlopen(Request(url, headers={"Range": f"bytes={have}-"}), timeout=60)
    except HTTPError as error:
        if have and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # all of it is here
        raise
    with response:
        have = have if response.status == HTTPStatus.PARTIAL_CONTENT else 0
        total = have + int(response.headers.get("Content-Length", 0))
        needed, free = 2 * total - have, shutil.disk_usage(archive.parent).free
        if needed > free:
            raise ClickvarError(
                f"downloading and unpacking need {needed // _MB:,} MB in {archive.parent}, "
                f"which has {free // _MB:,} MB free"
            )
        with archive.open("ab" if have else "wb") as file, progress() as bar:
            task = bar.add_task("Downloading (MB)", total=total // _MB or None)
            while chunk := response.read(_MB):
                have += file.write(chunk)
                bar.update(task, completed=have // _MB)
    if have < total:
        raise ConnectionError(f"the connection closed after {have:,} of {total:,} bytes")


def _unpack(archive: Path, folder: Path) -> None:
    """Plain files only, without macOS's `._` metadata and the test scans, which have no labels."""
    with tarfile.open(archive) as tar, progress() as bar:
        for member in bar.track(tar.getmembers(), description="Unpacking"):
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                raise ClickvarError(
                    f"the archive's {member.name!r} is not a plain file inside its folder"
                )
            content = tar.extractfile(member)
            if content and not name.name.startswith(".") and "imagesTs" not in name.parts:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file, _MB)
