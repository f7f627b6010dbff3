"""Worker processes on this machine. One that dies costs only the call that it was making."""

import atexit
import faulthandler
import os
import re
import signal
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import numpy as np

from hetbench.core.attempt import Guard
from hetbench.core.errors import UserError
from hetbench.core.garbage import rare_full_collections
from hetbench.engine.supply import Source
from hetbench.engine.threads import one_thread
from hetbench.engine.watch import BLANK_MARK, Watch

_ONE_THREAD = dict.fromkeys(
    (f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")), "1"
) | {"VECLIB_MAXIMUM_THREADS": "1"}
_IDLE_SECONDS = 300
# Warnings and BLAS limits are a process's, not a thread's.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class Errand:
    """`function(sources, guard)`, to be called wherever there is room. The sources are large, so
    they travel apart, and a worker keeps them for its next errand."""

    function: Callable[[Mapping[str, Source], Guard], Any]
    source_keys: frozenset[str]
    cost: float = 0.0  # the matrix cells of its fits


def carry_out(errand: Errand, sources: Mapping[str, Source], watch: Watch | None = None) -> Any:
    # Freeing one large block tells glibc to keep smaller ones, sparing each fit its page faults.
    np.empty(30 << 20, dtype=np.uint8)
    with _ONE_AT_A_TIME, one_thread(), Guard(watch) as guard:
        return errand.function(sources, guard)


def run_in_workers(
    errands: Iterable[Errand],
    sources: Mapping[str, Source],
    count: int,
    time_limit: float | None,
    fresh: bool,
) -> Iterator[tuple[Errand, Any]]:
    """Yield each errand with its result, as they finish.

    Workers are kept for the next command, unless they must be `fresh`: one that has run a user's
    code would not see later edits to it.
    """
    # loky replaces a process that has grown, as one does that starts R. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    waiting = deque((errand, Watch(time_limit)) for errand in errands)
    team = [_idle.pop() if _idle and not fresh else _Worker() for _ in range(count)]
    running: dict[Future[Any], _Worker] = {}

    def occupy(worker: _Worker) -> None:
        if waiting:
            running[worker.start(*waiting.popleft(), sources)] = worker

    try:
        for worker in team:
            occupy(worker)
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            worker = running.pop(future)
            errand, watch, result = worker.errand, worker.watch, worker.result_of(future)
            if result is None:
                waiting.appendleft((errand, watch))
            occupy(worker)
            if result is not None:
                yield errand, result
    finally:
        for worker in team:
            if fresh or worker in running.values():
                worker.close()
            else:
                _idle.append(worker)


class _Worker:
    """One process in a pool of its own, since a death breaks a whole pool."""

    errand: Errand
    watch: Watch

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="hetbench", ignore_cleanup_errors=True)
        self._mark = Path(self._folder.name, "mark")
        self._pool: Any = None
        self._holds: frozenset[str] = frozenset()
        self._unexplained_deaths = 0
        atexit.register(self.close)

    def start(self, errand: Errand, watch: Watch, sources: Mapping[str, Source]) -> Future[Any]:
        from joblib.externals.loky import ProcessPoolExecutor

        self.errand, self.watch, watch.file = errand, watch, self._mark
        lacking = {key: sources[key] for key in errand.source_keys - self._holds}
        self._holds = errand.source_keys
        with holding_back_ctrl_c():
            if self._pool is None:
                self._mark.write_bytes(BLANK_MARK)
                self._pool = ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=_ONE_THREAD)
            try:
                if any(source.is_large for source in lacking.values()):
                    # Sending makes a copy, so one worker must have them before the next is served.
                    bare = Errand(_stand_by, errand.source_keys)
                    delivery = self._pool.submit(_work, bare, lacking, watch, os.getpid())
                    if delivery.exception():
                        return delivery
                    lacking = {}
                return self._pool.submit(_work, errand, lacking, watch, os.getpid())
            except RuntimeError:  # it died while it was idle
                self._stop()
        return self.start(errand, watch, sources)

    def result_of(self, future: Future[Any]) -> Any:
        """None if the errand must be run again."""
        from joblib.externals.loky.process_executor import (
            BrokenProcessPool,
            TerminatedWorkerError,
        )

        try:
            if (result := future.result()) is None:
                self._holds = frozenset()
            return result
        except TerminatedWorkerError as error:
            self._stop()
            status = re.search(r"exit codes of the workers are \{(\w+)", str(error))
            death = f"its process died ({status[1] if status else 'no status'})"
        except BrokenProcessPool as error:
            self._stop()
            reason = str(error.__cause__ or error).strip('\n"').rpartition("\n")[2]
            raise UserError(
                f"A worker could not load its task ({reason}). Any module that a plugin "
                "imports must be installed, or lie beside the plugin's file."
            ) from None
        if not self.watch.blame(f"{death}, in compiled code or for lack of memory"):
            self._unexplained_deaths += 1
        if self._unexplained_deaths > 1:
            self._unexplained_deaths = 0
            raise UserError(
                f"A worker could not work: {death}, perhaps for lack of memory. Finished work is "
                "kept: run the same command to resume, with fewer workers=..."
            )
        return None

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
        self._pool, self._holds = None, frozenset()


_idle: list[_Worker] = []
_held_sources: dict[str, Source] = {}


@rare_full_collections()
def _work(errand: Errand, lacking: dict[str, Source], watch: Watch, parent: int) -> Any:
    """Runs in the worker. None asks for the sources again, since loky has replaced the process."""
    if not _held_sources:
        faulthandler.disable()  # the parent reports a death, and `replay` shows where it was
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    for key in _held_sources.keys() - errand.source_keys:
        del _held_sources[key]
    _held_sources.update(lacking)
    return (
        carry_out(errand, _held_sources, watch) if errand.source_keys <= {*_held_sources} else None
    )


def _stand_by(sources: Mapping[str, Source], guard: Guard) -> None:
    """The errand that only brings a worker its sources."""


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so they watch for it."""
    import psutil

    while psutil.pid_exists(parent) and (os.name != "posix" or os.getppid() == parent):
        time.sleep(1)
    os._exit(1)


@contextmanager
def holding_back_ctrl_c() -> Iterator[None]:
    """Workers started within inherit the block, so that only their parent acts on Ctrl-C."""
    with ExitStack() as stack:
        if os.name == "posix":
            resource_tracker.ensure_running()  # starting it later would lift the block
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
