"""Tuning for a process that runs one task and exits."""

import atexit
import gc
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def tune_gc() -> None:
    """Imports and parsed YAML are many small objects that all stay alive, so scanning them finds nothing."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)


def keep_bytecode() -> None:
    """uv installs without compiling and invoke turns bytecode off, so imports would compile on every run."""
    sys.dont_write_bytecode = False
