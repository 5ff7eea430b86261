"""Turns Docker images into Apptainer's files, once each."""

import hashlib
import json
import os
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clickvar.common.console import say
from clickvar.common.digests import file_digest
from clickvar.runtimes import engine
from clickvar.runtimes.hardware import cache_folder
from clickvar.runtimes.images import built_in_image, save_image
from clickvar_contract import ClickvarError


@dataclass(frozen=True)
class Sif:
    """`config` is the image's Docker configuration, with its labels and working folder."""

    code: str
    path: Path
    config: dict[str, Any]


def image_folder() -> Path:
    return Path(os.environ.get("CLICKVAR_IMAGES") or cache_folder() / "images").absolute()


def built_in_sif(target: str) -> Sif:
    if engine.is_up():
        return sif_from_engine(built_in_image(target))
    archive = image_folder() / f"{target}.tar"
    if not archive.is_file():
        raise ClickvarError(
            f"{archive} is missing: run `clickvar images {target} --save FOLDER` on a host with "
            "Docker, bring that folder here and set CLICKVAR_IMAGES to it"
        )
    config = _read_config(archive)
    return _converted(
        f"sha256:{hashlib.sha256(config).hexdigest()}", json.loads(config)["config"], archive
    )


def sif_from_archive(archive: Path) -> Sif:
    """Named by the whole file, since a stranger's archive could claim another image's id."""
    config = json.loads(_read_config(archive)).get("config") or {}
    return _converted(f"archive:{file_digest(archive)}", config, archive)


def sif_from_engine(image_id: str) -> Sif:
    with engine.talking() as client:
        return _converted(image_id, client.images.get(image_id).attrs["Config"], None)


def _read_config(archive: Path) -> bytes:
    try:
        with tarfile.open(archive) as tar:
            files = {
                member.name.removeprefix("./"): tar.extractfile(member)
                for member in tar
                if member.isfile()
            }
            manifest = files["manifest.json"]
            assert manifest
            (image,) = json.load(manifest)
            config = files[image["Config"]]
            assert config
            return config.read()
    except (tarfile.TarError, KeyError, ValueError, TypeError, EOFError) as error:
        raise ClickvarError(f"{archive} is not a `docker save` archive of one image") from error


def _converted(code: str, config: dict[str, Any], archive: Path | None) -> Sif:
    path = image_folder() / f"{code.replace(':', '-')}.sif"
    if not path.exists():
        say(f"Converting an image for Apptainer, into {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            source = Path(folder) / "image.tar"
            if archive:
                source.symlink_to(archive.absolute())
            else:
                save_image(code, source)
            # Uncompressed, it is made sooner and starts sooner.
            options = "--disable-cache", "--mksquashfs-args=-noD -noF -noI"
            command = ["apptainer", "build", *options, "image.sif", "docker-archive:image.tar"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise ClickvarError(
                    f"apptainer build failed: {done.stderr.strip().splitlines()[-1]}"
                )
            (Path(folder) / "image.sif").replace(path)
    return Sif(code, path, config)
