"""The built-in images, which are built on first use from the sources of this installation."""

import io
import os
import tarfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from docker.errors import APIError, ImageNotFound
from docker.models.images import Image

from clickvar.common.console import say
from clickvar.common.digests import digest
from clickvar.runtimes import engine
from clickvar.runtimes.recipes import recipe_of
from clickvar_contract import ClickvarError

OFFICIAL_BASE = "python:3.11-slim-bookworm"
STAND_IN_BASE = "clickvar/stand-in-base"
_SOURCE_LABEL = "org.clickvar.source"
_PASSED_ON = ("PIP_INDEX_URL", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_CA_VARIABLES = ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


def find_image(name: str) -> Image | None:
    with engine.talking() as client, suppress(ImageNotFound):
        return client.images.get(name)
    return None


def built_in_image(target: str) -> str:
    """The id of `clickvar/<target>`, built again if its sources have changed."""
    tag = f"clickvar/{target}"
    torch = os.environ.get("CLICKVAR_TORCH") or "cuda"
    if torch not in ("cpu", "cuda"):
        raise ClickvarError(f"CLICKVAR_TORCH is {torch!r}, expected cpu or cuda")
    stand_in = STAND_IN_BASE if find_image(STAND_IN_BASE) else OFFICIAL_BASE
    arguments = {"BASE": os.environ.get("CLICKVAR_BASE_IMAGE") or stand_in, "TORCH": torch}
    recipe = recipe_of(target)
    if b"ARG TORCH" not in recipe["Dockerfile"]:
        del arguments["TORCH"]
    source = digest({name: sha256(one).hexdigest() for name, one in recipe.items()}, arguments)
    image = find_image(tag)
    if image and image.labels.get(_SOURCE_LABEL) == source:
        return str(image.id)
    say(f"Building {tag}" + ("" if image else "; the first build takes a few minutes"))
    arguments |= {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    log = []
    with engine.talking() as client:
        try:
            for event in client.api.build(
                fileobj=_context(recipe),
                custom_context=True,
                target=target,
                tag=tag,
                buildargs=arguments,
                labels={_SOURCE_LABEL: source},
                network_mode="host",
                forcerm=True,
                decode=True,
            ):
                log.append(event.get("stream", ""))
                if "error" in event:
                    raise APIError("", explanation=event["error"])
        except APIError as error:
            say("".join(log[-20:]))
            hint = "" if find_image(arguments["BASE"]) else "; see docs/install.md for other bases"
            raise ClickvarError(f"building {tag} failed: {error.explanation}{hint}") from error
        return str(client.images.get(tag).id)


def save_image(image: str, archive: Path) -> None:
    """As `docker save`."""
    with engine.talking() as client, archive.open("wb") as file:
        file.writelines(client.images.get(image).save())


def _context(files: dict[str, bytes]) -> io.BytesIO:
    if bundle := next(filter(None, map(os.environ.get, _CA_VARIABLES)), None):
        files = files | {"ca-bundle.crt": Path(bundle).read_bytes()}
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)  # readable by all, whatever the user's umask
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    context.seek(0)
    return context
