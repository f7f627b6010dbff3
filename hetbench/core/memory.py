"""Working on a matrix piece by piece, and refusing work that cannot fit in memory."""

import os
from collections.abc import Iterator
from pathlib import Path

from hetbench.core.cohort import Rows
from hetbench.core.errors import UserError

_MEMBERSHIP = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_VALUES_AT_ONCE = 500_000


def pieces(count: int, length: int) -> Iterator[slice]:
    """Cut `count` rows or columns, each of this `length`, into runs that are cheap to copy."""
    step = max(_VALUES_AT_ONCE // max(length, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))


def row_pieces(rows: Rows, length: int) -> list[Rows]:
    """`pieces` of some rows. A slice stays whole, since indexing by it copies nothing."""
    return [rows] if isinstance(rows, slice) else [rows[part] for part in pieces(len(rows), length)]


def memory_limit() -> float:
    """Bytes: the machine's memory, or less in a container or a cluster job."""
    import psutil

    return min([psutil.virtual_memory().total, *_group_limits(), *_declared_limits()])


def require_memory(needed: float, work: str, remedy: str) -> None:
    if needed > 1e8 and needed > (limit := memory_limit()):
        raise UserError(
            f"{work} would need about {needed / 1e9:.1f} GB, "
            f"and there are {limit / 1e9:.1f} GB. {remedy}"
        )


def _group_limits() -> Iterator[int]:
    """A scheduler limits the job's control group, which may be any ancestor of this process's."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
        own = Path(group.lstrip("/"))
        for file in (_CONTROL_GROUPS / controllers / level / name for level in (own, *own.parents)):
            if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                yield int(limit)


def _declared_limits() -> Iterator[int]:
    """SLURM may watch its limit without a control group; Grid Engine sets `ulimit -v`."""
    per_node, per_cpu, cpus = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        yield megabytes << 20
    if os.name == "posix":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            yield limit
