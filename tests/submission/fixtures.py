import json
import subprocess
from pathlib import Path

import pytest

from clickvar.runtimes.images import built_in_image

MODELS = Path(__file__).parents[1] / "stand_ins"


@pytest.fixture(scope="session")
def faulty():
    return MODELS / "faulty.py"


@pytest.fixture(scope="session")
def image_of(engine):
    """Build `file` of the stand-in models into an image, and return its id."""

    def build(file, *lines):
        recipe = "\n".join([f"FROM {built_in_image('sdk')}", f"COPY {file} model.py", *lines])
        command = ["docker", "build", "-q", "-f", "-", MODELS]
        done = subprocess.run(command, input=recipe, text=True, check=True, capture_output=True)
        return done.stdout.strip()

    return build


@pytest.fixture(scope="session")
def foreign_image(image_of):
    """Isolated mode keeps Python from finding any module of ours."""

    def build(method, *lines):
        start = f"CMD {json.dumps(['python', '-I', 'model.py', method])}"
        return image_of(
            "foreign.py", f"LABEL org.grand-challenge.api-method={method}", start, *lines
        )

    return build
