"""Where tasks run: in processes here, or on a Dask cluster. Both yield results as they finish."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from hetbench.core.errors import UserError
from hetbench.engine.supply import Source
from hetbench.engine.tasks import Shard, Task, run_task

Finished = tuple[float, list[Shard]]

# Warnings and BLAS limits are a process's, not a thread's.
_ONE_AT_A_TIME = threading.Lock()
_WORKER_DIED = (
    "A worker process died, perhaps for lack of memory or in a plugin's compiled code. "
    "Finished work is kept: run the same command to resume, with fewer workers=..., "
    "or with workers=1 to see more."
)


def run_here(tasks: list[Task], workers: int) -> Iterator[Finished]:
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(max(workers, 1), return_as="generator_unordered", batch_size=1)
        try:
            with _holding_back_ctrl_c():
                finished = pool(
                    joblib.delayed(_run)(task.sources, task.work, os.getpid()) for task in tasks
                )
            yield from finished
        except TerminatedWorkerError:
            raise UserError(_WORKER_DIED) from None


def run_on_dask(tasks: list[Task], workers: int, address: str | None) -> Iterator[Finished]:
    """joblib's Dask backend scatters large inputs, and loses them when a worker dies."""
    try:
        import distributed
    except ImportError:
        raise UserError("executor=dask needs Dask: pip install distributed") from None
    with ExitStack() as stack:
        local = {
            "n_workers": workers,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": None,
            "silence_logs": logging.ERROR,
        }
        with _holding_back_ctrl_c():
            target = address or stack.enter_context(distributed.LocalCluster(**local))
        try:
            client = stack.enter_context(
                distributed.Client(target, timeout=15, set_as_default=False)
            )
        except (OSError, ValueError):
            raise UserError(
                f"executor.address={address}: no Dask scheduler answers there. Check the address."
            ) from None
        # Each source is sent once, as a task that the scheduler can repeat.
        held = cache(lambda source: client.submit(_unwrap, _Boxed(source), pure=False))
        waiting, running = iter(tasks), distributed.as_completed(loop=client.loop)

        def top_up() -> None:
            for task in islice(waiting, max(3 * len(client.nthreads()) + 2 - running.count(), 0)):
                sources = {key: held(source) for key, source in task.sources.items()}
                running.add(client.submit(_run, sources, _Boxed(task.work), pure=False))

        top_up()
        for future in running:
            try:
                yield future.result()
            except distributed.KilledWorker:
                raise UserError(_WORKER_DIED) from None
            top_up()


@contextmanager
def _holding_back_ctrl_c() -> Iterator[None]:
    """Workers started within inherit the block, so that only their parent acts on Ctrl-C."""
    with ExitStack() as stack:
        if os.name == "posix":
            resource_tracker.ensure_running()  # starting it later would lift the block
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


class _Boxed:
    """Keeps Dask from taking a dataclass apart."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unwrap(box: _Boxed) -> Any:
    return box.content


def _run(sources: dict[str, Source], work: Any, parent: int | None = None) -> Finished:
    if parent not in (None, os.getpid()):
        _end_with(parent)
    # Freeing one large block tells glibc to keep smaller ones, sparing each fit its page faults.
    np.empty(30 << 20, dtype=np.uint8)
    task = Task(sources, work.content if isinstance(work, _Boxed) else work)
    # More BLAS threads would change the last bits of the results.
    with _ONE_AT_A_TIME, threadpool_limits(1):
        return task.cost, run_task(task)


@cache
def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so they watch for it."""
    import psutil

    def watch() -> None:
        while psutil.pid_exists(parent) and (os.name != "posix" or os.getppid() == parent):
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
