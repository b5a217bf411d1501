"""Tuning for a process that runs one task and exits."""

import atexit
import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def spare_the_collector() -> None:
    """Imports and parsed YAML are many small objects that all stay alive, so scanning them finds nothing."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
