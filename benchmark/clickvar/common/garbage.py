"""Python's garbage collector, in commands that do not go through scan after scan."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """It would spend a fifth of their time on searching modules and rows that stay in use."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
