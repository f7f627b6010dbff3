"""Spare Python's garbage collector work that frees nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python's default is 10.
_PARTIAL_COLLECTIONS_PER_FULL_ONE = 100


@contextmanager
def rare_full_collections() -> Iterator[None]:
    """Importing and compiling make a million objects that stay, and each full collection visits
    them all. Short-lived garbage is freed as usual."""
    before = gc.get_threshold()
    gc.set_threshold(before[0], before[1], max(before[2], _PARTIAL_COLLECTIONS_PER_FULL_ONE))
    try:
        yield
    finally:
        gc.set_threshold(*before)
