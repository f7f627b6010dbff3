"""Refusing work that cannot fit in memory, before it starts."""

from pathlib import Path

from hetbench.core.errors import UserError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> float:
    """Bytes: the machine's memory, or less in a container or a cluster job."""
    import psutil

    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(psutil.virtual_memory().total, float(limit) if limit.isdigit() else float("inf"))


def require_memory(needed: float, work: str, remedy: str) -> None:
    if needed > 1e8 and needed > (limit := memory_limit()):
        raise UserError(
            f"{work} would need about {needed / 1e9:.1f} GB, "
            f"and there are {limit / 1e9:.1f} GB. {remedy}"
        )
