"""The local runtime: the same server and files as in a container, in a child process."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from clickvar.runtimes.base import Ending, Interrupted, Limits, Mounts, Process, Program, over_disk
from clickvar.runtimes.tether import kill_family, tethered
from clickvar_contract.masks import Failure

_POLL_SECONDS = 0.25


class Child:
    """A process group of its own, which Ctrl-C in the terminal does not reach."""

    def __init__(
        self,
        command: Sequence[str],
        environment: dict[str, str],
        limits: Limits | None = None,
        descriptors: Sequence[int] = (),
        writes_to: Path | None = None,
    ) -> None:
        """Without limits it is a relay, whose output must hold nothing but replies."""
        self._limits = limits
        self._writes_to = writes_to
        self._next_look = time.monotonic() + _POLL_SECONDS
        self._process = subprocess.Popen(
            tethered(command) if limits else command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if limits else subprocess.DEVNULL,
            bufsize=0,
            pass_fds=descriptors,
            start_new_session=True,
        )
        self.pid = self._process.pid

    def output(self) -> Iterator[bytes]:
        assert self._process.stdout
        with self._process.stdout as stream:
            while chunk := stream.read(1 << 16):
                yield chunk

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(data)
        except BrokenPipeError as error:
            raise Interrupted("the relay stopped") from error

    def ending(self) -> Ending | None:
        with suppress(subprocess.TimeoutExpired):
            return Ending(self._process.wait(timeout=2))
        return None

    def excess(self) -> Failure | None:
        if not self._limits or time.monotonic() < self._next_look:
            return None
        self._next_look = time.monotonic() + _POLL_SECONDS
        with suppress(psutil.Error):
            leader = psutil.Process(self.pid)
            used = sum(one.memory_info().rss for one in [leader, *leader.children(recursive=True)])
            if used > self._limits.memory_bytes:
                return self._limits.over_memory
        with suppress(OSError):
            files = self._writes_to.rglob("*") if self._writes_to else ()
            if sum(file.lstat().st_size for file in files) > self._limits.disk_bytes:
                return over_disk(self._limits.disk_bytes)
        return None

    def remove(self) -> None:
        assert self._process.stdin
        kill_family(self.pid)
        self._process.stdin.close()
        self._process.wait()


class LocalRuntime:
    def __init__(self, program: Program, mounts: Mounts, limits: Limits) -> None:
        self._program = program
        self._limits = limits
        self._root = mounts.folder
        self._port = 0
        (self._root / "output").mkdir(parents=True)
        for inside, folder in mounts.folders.items():
            link = self._root / inside.lstrip("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder)

    def start_program(self) -> Process:
        # Handing over a bound socket leaves no moment in which another worker could take the port.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
            environment = {
                **os.environ,
                **self._program.environment,
                **self._limits.environment,
                "CLICKVAR_ROOT": str(self._root),
                "CLICKVAR_SOCKET": str(listener.fileno()),
                "CUDA_VISIBLE_DEVICES": self._limits.gpu.id if self._limits.gpu else "",
                "PYTHONUNBUFFERED": "1",
            }
            command = [sys.executable, "-P", *self._program.arguments]
            return Child(command, environment, self._limits, [listener.fileno()])

    def start_relay(self, beside: Process | None) -> Process:
        relay = [sys.executable, "-P", "-m", "clickvar_contract.relay"]
        return Child([*relay, str(self._root / "output"), str(self._port)], dict(os.environ))

    def free_bytes(self) -> float:
        return shutil.disk_usage(self._root).free

    def close(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
