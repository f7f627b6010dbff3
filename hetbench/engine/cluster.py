"""Run errands on a Dask cluster."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from itertools import islice
from typing import Any

from hetbench.core.errors import UserError
from hetbench.engine.supply import Source
from hetbench.engine.workers import Errand, carry_out, holding_back_ctrl_c, run_in_workers


def run_on_dask(
    errands: Iterable[Errand], sources: Mapping[str, Source], count: int, address: str | None
) -> Iterator[tuple[Errand, Any]]:
    """Yield each errand with its result. Without an `address`, start `count` workers here.

    joblib's Dask backend is no help: it scatters large inputs, and loses them when a worker dies.
    """
    try:
        import distributed
    except ImportError:
        raise UserError("executor=dask needs Dask: pip install distributed") from None
    with ExitStack() as stack:
        local = {
            "n_workers": count,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": None,
            "silence_logs": logging.ERROR,
        }
        with holding_back_ctrl_c():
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
        held = cache(lambda key: client.submit(_unwrap, _Boxed(sources[key]), pure=False))
        waiting, finished = iter(errands), distributed.as_completed(loop=client.loop)
        running: dict[Any, Errand] = {}

        def top_up() -> None:
            for errand in islice(waiting, max(3 * len(client.nthreads()) + 2 - len(running), 0)):
                own = {key: held(key) for key in errand.source_keys}
                future = client.submit(_carry_out, _Boxed(errand), own, pure=False)
                running[future] = errand
                finished.add(future)

        top_up()
        for future in finished:
            errand = running.pop(future)
            try:
                yield errand, future.result()
            except distributed.KilledWorker:  # only a worker here can tell which call is at fault
                yield from run_in_workers([errand], sources, 1, None, fresh=True)
            top_up()


class _Boxed:
    """Keeps Dask from taking a dataclass apart."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unwrap(box: _Boxed) -> Any:
    return box.content


def _carry_out(errand: _Boxed, sources: Mapping[str, Source]) -> Any:
    return carry_out(errand.content, sources)
