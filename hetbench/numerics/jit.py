"""The one way that this package compiles a function."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from hetbench.sources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorize sums. Full fastmath would also assume that nothing is NaN or infinite.
_FLOAT_FREEDOMS = {"reassoc", "contract", "nsz", "arcp"}
_MOST_SECONDS_TO_WAIT = 120


def jit(function: Function) -> Function:
    """Compile on first use, and cache on disk."""
    return _compiled(function)


def kernel(function: Function) -> Function:
    """`jit` for a function that creates no array and that only compiled code calls.

    It needs neither reference counts nor a Python entry point, which saves half the compiling.
    """
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


class _Compiler(Compiler):
    """Makes each function call its own copies of the functions that it uses.

    numba optimizes a callee anew in every caller, which reorders its sums, and then lets the copy
    that was loaded first serve them all. The last bits would depend on what a process ran before.
    """

    def compile_extra(self, function: Any) -> Any:
        library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library.enable_object_caching()
        optimize, is_kernel = library._optimize_final_module, self.state.flags.no_cpython_wrapper

        def optimize_and_hide_callees() -> None:
            # Only its callers' copies of a kernel ever run, so it is optimized only as part of
            # them, and needs no machine code.
            if not is_kernel:
                optimize()
            # Callers link the version from before, whose copies merge; that halves the compiling.
            library._finalized = True
            library._get_module_for_linking()
            library._finalized = False
            for defined in library.get_defined_functions():
                if is_kernel:
                    defined.linkage = "available_externally"
                elif defined.linkage.name == "linkonce_odr" and "hetbench" in defined.name:
                    defined.linkage = "internal"

        library._optimize_final_module, self.state.library = optimize_and_hide_callees, library
        return super().compile_extra(function)


@cache
def _cache_folder(chosen: str) -> Path:
    """The first that can be written: NUMBA_CACHE_DIR, beside this file, or the user's cache."""
    usual = [Path(__file__).parent / "__pycache__", platformdirs.user_cache_path("hetbench")]
    for folder in [Path(chosen), *usual] if chosen else usual:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    # Workers inherit the variable, so that each command compiles only once.
    scratch = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="hetbench")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Path(scratch)


def _compiled(function: Function, **options: bool) -> Function:
    # numba's cache misses edits to callees in other files, so each state of a module and its
    # imports gets a cache folder of its own.
    config: Any = numba.config
    chosen = config.CACHE_DIR
    folder = _cache_folder(chosen) / source_digest(function.__module__)
    config.CACHE_DIR = str(folder)
    try:
        njit: Any = numba.njit
        compiler = njit(
            cache=True,
            fastmath=_FLOAT_FREEDOMS,
            error_model="numpy",
            no_cfunc_wrapper=True,
            pipeline_class=_Compiler,
            **options,
        )
        compiled = compiler(function)
    finally:
        config.CACHE_DIR = chosen
    compiled.compile = partial(_in_turn, compiled.compile, folder / f"{function.__name__}.lock")
    return compiled


def _in_turn(load_or_compile: Callable[[Any], Any], lock: Path, signature: Any) -> Any:
    """Of several workers that need a function, one compiles it and the others find it cached."""
    from filelock import FileLock

    with global_compiler_lock, ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # without the lock, work is only repeated
            stack.enter_context(FileLock(lock, timeout=_MOST_SECONDS_TO_WAIT))
        return load_or_compile(signature)
