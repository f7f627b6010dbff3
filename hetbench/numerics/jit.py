"""The one way that this package compiles a function."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

from hetbench.sources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorize sums. Full fastmath would also assume that nothing is NaN or infinite.
_FLOAT_FREEDOMS = {"reassoc", "contract", "nsz", "arcp"}


def jit(function: Function) -> Function:
    """Compile on first use, and cache on disk."""
    return _compiled(function)


def kernel(function: Function) -> Function:
    """`jit` for a function that creates no array and that only compiled code calls.

    It needs neither reference counts nor a Python entry point, which saves half the compiling.
    """
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def _compiled(function: Function, **options: bool) -> Function:
    # numba's cache misses edits to callees in other files, so each state of a module and its
    # imports gets a cache folder of its own.
    config: Any = numba.config
    chosen = config.CACHE_DIR
    root = Path(chosen or Path(__file__).parent / "__pycache__")
    config.CACHE_DIR = str(root / source_digest(function.__module__))
    try:
        njit: Any = numba.njit
        compiler = njit(
            cache=True,
            fastmath=_FLOAT_FREEDOMS,
            error_model="numpy",
            no_cfunc_wrapper=True,
            **options,
        )
        return compiler(function)
    finally:
        config.CACHE_DIR = chosen
