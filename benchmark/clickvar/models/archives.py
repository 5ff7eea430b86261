"""Tar archives from strangers: an image from `docker save`, or weights."""

import json
import lzma
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath

from clickvar.common.console import say
from clickvar.runtimes import engine
from clickvar_contract import ClickvarError
from clickvar_contract.limits import MAX_JSON_BYTES

_MANIFEST = "manifest.json"
_CHUNK_BYTES = 1 << 20
_DAMAGE = (tarfile.TarError, EOFError, BadGzipFile, zlib.error, lzma.LZMAError)


def load_image(path: Path) -> str:
    """Load the archive's one image, and return its id. No tag on the host is set or moved."""
    say(f"Loading {path}")
    with _opened(path) as archive, engine.talking() as client:
        events = list(client.api.load_image(_without_names(archive, path), quiet=True))
    for event in events:
        if "error" in event:
            raise ClickvarError(f"the Docker engine cannot load {path}: {event['error']!r:.300}")
    return str(events[-1]["stream"].split()[-1])


def unpack_files(path: Path, folder: Path) -> None:
    """A link becomes a copy of its target, which must be a file of the archive."""
    with _opened(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            if member.isdir():
                continue
            try:
                content = archive.extractfile(member)
            except (KeyError, RecursionError):
                content = None
            if content is None or name.is_absolute() or ".." in name.parts:
                raise ClickvarError(f"{path}: {member.name!r} is not a file within the archive")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as file:
                shutil.copyfileobj(content, file)
        _check_end(archive)


def _check_end(archive: tarfile.TarFile) -> None:
    """`tarfile` takes a missing or damaged header for the end, and skips the files after it."""
    stream = archive.fileobj
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it breaks off before its end")
    while stream.read(_CHUNK_BYTES):  # a compressed stream verifies its checksum at the end
        pass


@contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path) as archive:
            yield archive
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise ClickvarError(f"{path} is not a whole tar archive ({cause})") from error


def _without_names(archive: tarfile.TarFile, path: Path) -> Iterator[bytes]:
    """The archive with its files numbered, and a manifest of ours.

    Engines take tags from `manifest.json`, `repositories` or `index.json`. Since no name of the
    original survives, they find none of these.
    """
    numbers: dict[str, str] = {}
    links: dict[str, str] = {}
    manifest = b""
    for number, member in enumerate(archive):
        name = posixpath.normpath(member.name)
        if member.issym() or member.islnk():  # a layer that occurs twice
            beside = posixpath.dirname(name) if member.issym() else ""
            links[name] = posixpath.normpath(posixpath.join(beside, member.linkname))
        elif content := archive.extractfile(member):
            if name == _MANIFEST:
                manifest = content.read(MAX_JSON_BYTES)
                continue
            numbers[name] = str(number)
            yield _header(str(number), member.size)
            while chunk := content.read(_CHUNK_BYTES):
                yield chunk
            if padding := bytes(-member.size % tarfile.BLOCKSIZE):
                yield padding
    try:
        images = json.loads(manifest)
        if len(images) != 1:
            raise ClickvarError(f"{path} holds {len(images)} images, expected one")
        names = map(posixpath.normpath, [images[0]["Config"], *images[0]["Layers"]])
        config, *layers = [numbers[links.get(name, name)] for name in names]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ClickvarError(
            f"{path} is not from `docker save`: it lacks a {_MANIFEST} that fits its files"
        ) from error
    manifest = json.dumps([{"Config": config, "Layers": layers}]).encode()
    end = bytes(-len(manifest) % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE)
    yield _header(_MANIFEST, len(manifest)) + manifest + end


def _header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()
