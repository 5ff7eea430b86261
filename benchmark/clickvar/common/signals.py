"""Signals that would end the process before it has cleaned up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def endings_as_ctrl_c() -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, or that the program handles, is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [one for one in _ENDINGS if is_main and signal.getsignal(one) == signal.SIG_DFL]

    def interrupt(*_: object) -> None:
        for one in taken:  # a closing terminal and its shell each send one
            signal.signal(one, signal.SIG_IGN)
        raise KeyboardInterrupt

    for one in taken:
        signal.signal(one, interrupt)
    try:
        yield
    finally:
        for one in taken:
            signal.signal(one, signal.SIG_DFL)
