"""A started program that takes jobs, whichever runtime holds it."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Any

from clickvar.runtimes.apptainer import ApptainerRuntime
from clickvar.runtimes.base import Interrupted, Limits, Mounts, Process, Program, Runtime
from clickvar.runtimes.docker import DockerRuntime
from clickvar.runtimes.local import LocalRuntime
from clickvar_contract import ClickvarError
from clickvar_contract.masks import Failure
from clickvar_contract.platform import START_SECONDS

MAX_LOG_BYTES_A_JOB = 64 << 20
KEPT_LOG_BYTES = 16 << 10
_FULL_DISK_BYTES = 16 << 20
_POLL_SECONDS = 0.1


class StartError(ClickvarError):
    def __init__(self, message: str, log: str = "") -> None:
        # A refusal of one line is in the message already.
        super().__init__(f"{message}\nIts log ends:\n{log}" if "\n" in log.strip() else message)


class Log:
    """The end of what a process printed."""

    def __init__(self, process: Process) -> None:
        self.recent_bytes = 0
        self.ended = threading.Event()
        self._tail = b""
        threading.Thread(target=self._follow, args=[process], daemon=True).start()

    def _follow(self, process: Process) -> None:
        for chunk in process.output():
            self.recent_bytes += len(chunk)
            self._tail = (self._tail + chunk)[-KEPT_LOG_BYTES:]
        self.ended.set()

    def __str__(self) -> str:
        return printable(self._tail.decode(errors="replace"))


def printable(text: str) -> str:
    """A stranger's text without the characters that would steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in text if c != "\r")


class Sandbox:
    """After any exception it must be closed, so that a late output reaches no other job."""

    def __init__(
        self, program: Program, mounts: Mounts, limits: Limits, stop: threading.Event
    ) -> None:
        self.program = program
        self._mounts = mounts
        self._limits = limits
        self._stop = stop
        self._cleanup = ExitStack()
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        self._running: tuple[Process, Log] | None = None
        self._log: Log | None = None
        self._killed = False

    @property
    def log(self) -> str:
        return str(self._log or "")

    def start(self) -> str:
        """Wait until it is ready, and return the body of its health answer."""
        self._runtime = _open_runtime(self.program, self._mounts, self._limits)
        self._cleanup.callback(self._runtime.close)
        process = self._start_program() if self.program.stays_up else None
        try:
            self._relay = self._runtime.start_relay(process)
        except Interrupted:
            self._check_alive(patience_seconds=2)
            raise
        self._cleanup.callback(self._relay.remove)
        threading.Thread(target=self._read_replies, daemon=True).start()
        if not process:
            return ""
        seconds = self._limits.start_seconds
        deadline = time.monotonic() + seconds
        late = Failure("no-health", f"GET /health did not answer 200 within {seconds:g} s")
        while (health := self._ask({"health": True}, deadline, late)["health"]) is None:
            self._watch(deadline, late)
            time.sleep(_POLL_SECONDS / 5)
        return str(health)

    def run(self, collect: dict[str, Any]) -> dict[str, Any]:
        """Do the job that lies in the input folder. `collect` tells the relay what to bring."""
        deadline = time.monotonic() + self._limits.seconds
        late = Failure("timeout", f"no answer within {self._limits.seconds:g} s")
        try:
            if not self.program.stays_up:
                seconds = self._execute(deadline, late)
                return self._ask(collect, deadline + START_SECONDS, late) | {"seconds": seconds}
            assert self._log
            self._log.recent_bytes = 0
            reply = self._ask({"clear": True, "invoke": "/invoke", **collect}, deadline, late)
            self._check_limits()
        except Failure as failure:
            if self._runtime.free_bytes() < _FULL_DISK_BYTES:
                raise ClickvarError("the disk is full; free some space and run again") from failure
            raise
        return reply

    def was_disturbed(self, error: Exception) -> bool:
        """Whether something outside may have ended it, so that another start could succeed."""
        return isinstance(error, Interrupted) or self._killed

    def close(self) -> None:
        with self._cleanup:
            if self._running:
                self._running[0].remove()

    def _start_program(self) -> Process:
        process = self._runtime.start_program()
        self._log = Log(process)
        self._running = process, self._log
        return process

    def _execute(self, deadline: float, late: Failure) -> float:
        self._ask({"clear": True}, deadline, late)
        start = time.perf_counter()
        process = self._start_program()
        assert self._log
        while not self._log.ended.wait(_POLL_SECONDS):
            self._check_limits(deadline, late)
        seconds = time.perf_counter() - start
        self._check_limits()
        ending, self._running = process.ending(), None
        process.remove()
        if ending is None:
            raise Interrupted("the connection to the container was lost")
        if ending.status:
            self._ask({"space": True}, deadline + START_SECONDS, late)
            raise self._death(ending.status, ending.out_of_memory)
        return seconds

    def _read_replies(self) -> None:
        pending = bytearray()
        for chunk in self._relay.output():
            pending += chunk
            if chunk.endswith(b"\n"):
                self._replies.put(bytes(pending))
                pending.clear()
        self._replies.put(None)

    def _ask(self, request: dict[str, Any], deadline: float, late: Failure) -> dict[str, Any]:
        self._relay.send(json.dumps(request).encode() + b"\n")
        while True:
            try:
                line = self._replies.get(timeout=_POLL_SECONDS)
                break
            except Empty:
                self._watch(deadline, late)
        if line is None:
            self._check_alive(patience_seconds=1)
            raise Interrupted("the relay stopped")
        reply: dict[str, Any] = json.loads(line)
        if reply.get("output_full"):
            raise Failure("disk-limit", "it filled the output folder")
        if "failure" in reply:
            status, cause = reply["failure"]
            self._check_alive(patience_seconds=3 if status == "crashed" else _POLL_SECONDS)
            raise Failure(status, " ".join(printable(cause).split()))
        return reply

    def _watch(self, deadline: float, late: Failure) -> None:
        self._check_alive()
        self._check_limits(deadline, late)

    def _check_alive(self, patience_seconds: float = 0) -> None:
        if self._running and self._running[1].ended.wait(patience_seconds):
            ending = self._running[0].ending()
            if ending is None:
                raise Interrupted("the connection to the container was lost")
            raise self._death(ending.status, ending.out_of_memory)

    def _check_limits(self, deadline: float = float("inf"), late: Failure | None = None) -> None:
        if self._stop.is_set():
            raise ClickvarError("the run was stopped")
        if self._running:
            process, log = self._running
            if log.recent_bytes > MAX_LOG_BYTES_A_JOB:
                raise Failure("log-limit", f"it printed over {MAX_LOG_BYTES_A_JOB >> 20} MiB")
            if excess := process.excess():
                raise excess
        if late and time.monotonic() > deadline:
            raise late

    def _death(self, status: int, out_of_memory: bool) -> Failure:
        if out_of_memory:
            return self._limits.over_memory
        self._killed = status < 0 or status > 128
        last_line = self.log.strip().rpartition("\n")[2][:500]
        return Failure("crashed", f"it exited with status {status}: {last_line or 'no message'}")


def start_sandbox(
    name: str, program: Program, mounts: Mounts, limits: Limits, stop: threading.Event
) -> tuple[Sandbox, str]:
    """A ready sandbox and its health answer. Not starting says nothing of a job, so is no score."""
    tries_left = 3
    while True:
        sandbox = Sandbox(program, mounts, limits, stop)
        try:
            return sandbox, sandbox.start()
        except BaseException as error:
            sandbox.close()
            if not isinstance(error, Failure | Interrupted):
                raise
            tries_left -= 1
            if not tries_left or not sandbox.was_disturbed(error):
                cause = error.cause if isinstance(error, Failure) else str(error)
                raise StartError(f"{name} did not start: {cause}", sandbox.log) from error


def _open_runtime(program: Program, mounts: Mounts, limits: Limits) -> Runtime:
    runtimes: dict[str, Callable[[Program, Mounts, Limits], Runtime]] = {
        "docker": DockerRuntime,
        "apptainer": ApptainerRuntime,
        "local": LocalRuntime,
    }
    return runtimes[program.runtime](program, mounts, limits)
