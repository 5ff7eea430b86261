"""After any fault, the same command finishes with the scores of an undisturbed run."""

import os
import random
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from clickvar import Run
from leftovers import containers, leftovers
from watching import start, wait_for_predictions

pytestmark = pytest.mark.docker

SCORES = ["case", "strategy", "seed", "status", "dice", "nsd", "agreement", "clicks"]


@pytest.fixture(scope="module")
def command(tiny_data, build_image):
    return [
        *("run", "--data", tiny_data, "--model", build_image("scripted.py"), "--runtime", "docker"),
        *("--strategy", "whole-5", "--strategy", "whole-1+corrective-2", "--seeds", "8"),
        *("--option", "waits=0.04", "--audit", "1", "--out"),
    ]


@pytest.fixture(scope="module")
def undisturbed(command, clickvar, tmp_path_factory):
    out, start = tmp_path_factory.mktemp("undisturbed"), time.monotonic()
    clickvar(*command, out)
    return Run.open(out).results()[SCORES], time.monotonic() - start


@pytest.fixture
def finishes(command, clickvar, undisturbed, engine):
    def check(out):
        clickvar(*command, out)
        assert_frame_equal(Run.open(out).results()[SCORES], undisturbed[0], check_exact=True)
        assert not leftovers(engine, out)

    return check


@pytest.mark.parametrize("kills", [5, pytest.param(50, marks=pytest.mark.exhaustive)])
def test_kills_at_random_moments(command, undisturbed, finishes, engine, tmp_path, kills):
    moments = random.Random(kills)
    bystander = engine.containers.create("clickvar/sdk", labels={"org.clickvar.run": "another"})
    landed = folders = 0
    try:
        while landed < kills:
            out, folders = tmp_path / str(folders), folders + 1
            while landed < kills:
                process = start(command, out)
                with suppress(subprocess.TimeoutExpired):
                    assert process.wait(moments.uniform(0, 0.7) * undisturbed[1]) == 0
                    process.communicate()
                    break
                process.send_signal(moments.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
                process.communicate(timeout=120)
                landed += 1
            finishes(out)
        bystander.reload()
    finally:
        bystander.remove()


def test_ctrl_c_cleans_up_at_once(command, engine, tmp_path):
    process = start(command, tmp_path)
    wait_for_predictions(process, tmp_path, 10)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert not leftovers(engine, tmp_path)


def test_killed_containers_cost_no_score(command, finishes, engine, tmp_path):
    process = start(command, tmp_path)
    wait_for_predictions(process, tmp_path, 20)
    running = containers(engine, tmp_path)
    assert len(running) >= 2
    for container in running:
        with suppress(Exception):  # it may have ended with its neighbour
            container.kill()
    assert process.wait(120) == 0, process.communicate()[1]
    process.communicate()
    finishes(tmp_path)


class Proxy(socketserver.ThreadingUnixStreamServer):
    """Stands in front of the engine's socket, so that the engine can be lost without harm."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(str(path), None)
        self.ends = []

    def finish_request(self, client, _):
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(
                os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
            )
            self.ends += [client, engine]
            threading.Thread(target=self.pass_on, args=[client, engine], daemon=True).start()
            self.pass_on(engine, client)

    def pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        self.shutdown()
        self.server_close()
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_a_lost_engine_is_never_scored(command, finishes, tmp_path):
    with tempfile.TemporaryDirectory() as short:
        proxy = Proxy(Path(short) / "engine.sock")
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        process = start(command, tmp_path, DOCKER_HOST=f"unix://{proxy.server_address}")
        wait_for_predictions(process, tmp_path, 20)
        proxy.cut()
        message = process.communicate(timeout=120)[1]
    assert process.returncode == 2, message
    assert "cannot reach the Docker engine" in message.splitlines()[-1]
    finishes(tmp_path)


def test_a_full_disk_is_never_scored(command, finishes, require, tmp_path):
    require(os.getuid() == 0, "mounting a small disk needs root")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path], check=True)
    try:
        out = tmp_path / "run"
        process = start(command, out)
        wait_for_predictions(process, out, 20)
        with (tmp_path / "filler").open("wb", buffering=0) as filler:
            while process.poll() is None:
                try:
                    filler.write(bytes(1 << 16))
                except OSError:
                    time.sleep(0.001)
        message = process.communicate()[1]
        assert process.returncode == 2, message
        assert any(cause in message.splitlines()[-1] for cause in ("No space left", "disk is full"))
        (tmp_path / "filler").unlink()
        finishes(out)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
