import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

from clickvar import Job, Run
from clickvar.runtimes.images import save_image
from leftovers import leftovers

pytestmark = [pytest.mark.docker, pytest.mark.exhaustive, pytest.mark.usefixtures("no_report")]

SCORES = ["case", "strategy", "seed", "status", "dice", "nsd"]


@pytest.fixture(scope="module")
def without_docker(require, engine, clickvar, tmp_path_factory):
    """The environment of a cluster to which the images have been brought."""
    require(shutil.which("apptainer"), "Apptainer is not installed")
    folder = tmp_path_factory.mktemp("images")
    clickvar("images", "evaluation", "region-growing", "--save", folder)
    yield {"CLICKVAR_IMAGES": str(folder), "DOCKER_HOST": f"unix://{folder}/nothing.sock"}
    shutil.rmtree(folder)


def test_two_workers_give_dockers_scores(benchmark, clickvar, without_docker, tiny_data, tmp_path):
    expected = benchmark(models="region-growing", strategies="paper", runtime="docker")
    out = tmp_path / "a b, c:é"
    arguments = "run", "--data", tiny_data, "--model=region-growing", "--seeds=2", "--audit=0"
    clickvar(*arguments, "--runtime=apptainer", "--workers=2", "--out", out, env=without_docker)
    run = Run.open(out)
    assert (run.manifest.runtime, run.manifest.isolated) == ("apptainer", True)
    assert (
        run.manifest.models["region-growing"].code
        == expected.manifest.models["region-growing"].code
    )
    assert_frame_equal(run.results()[SCORES], expected.results()[SCORES], check_exact=True)
    assert not leftovers(None, out)


def test_an_archive_finds_no_label_network_or_privilege(
    clickvar, build_image, without_docker, tiny_data, tmp_path
):
    save_image(build_image("unruly.py"), tmp_path / "unruly.tar")
    clickvar(
        *("run", "--data", tiny_data, "--cases=1", "--seeds=1", "--strategy=whole-1"),
        *("--model", tmp_path / "unruly.tar", "--option=does=looks_around"),
        *(f"--option=target={tiny_data}", "--runtime=apptainer", "--out", tmp_path / "run"),
        env=without_docker | {"APPTAINER_BIND": str(tiny_data)},
    )
    seen = json.loads(Run.open(tmp_path / "run").log(Job("unruly.tar", "case_0", "whole-1", 0)))
    assert (seen["capabilities"], seen["no_new_privileges"], seen["interfaces"]) == (0, 1, ["lo"])
    assert seen["writable"] == [False, False, True, True, True, True]
    assert not seen["finds_target"]
