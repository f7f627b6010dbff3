"""Scores on disk: one folder per job key, one Parquet shard per range of units."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hetbench.core.sweep import FORMAT, require_known_format
from hetbench.engine.plan import Planned

# Marks a shard in which something crashed. It counts for the command that wrote it, but the next
# one tries again, since the cause may have been the machine.
_RETRY = ".retry"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` on success, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


class Store:
    def __init__(self, output: Path) -> None:
        self._root, self._fresh = output / "store", set[Path]()
        self._stamp = self._root / "FORMAT"
        if self._stamp.exists():
            require_known_format(int(self._stamp.read_text()), self._root)

    def create(self) -> None:
        if not self._stamp.exists():
            with replacing(self._stamp) as draft:
                draft.write_text(f"{FORMAT}\n")

    def stored(self, key: str, units: int) -> np.ndarray:
        """Which of a job's first units are in a readable shard."""
        found = np.zeros(units, dtype=bool)
        for held, _ in self._shards(key, range(units)):
            found[held.start : held.stop] = True
        return found

    def write(self, key: str, units: range, tables: dict[str, pa.Table], crashed: bool) -> None:
        path = self._root / key / f"{units.start}-{units.stop}{_RETRY * crashed}.parquet"
        # The scores come last, since they mark the units as done.
        for name in sorted(tables, key=lambda name: name == "scores"):
            with replacing(_table_of(path, name)) as draft:
                pq.write_table(tables[name], draft, compression="zstd")
        self._fresh.add(path)

    def read(self, planned: Planned, replicates: range, name: str = "scores") -> pa.Table | None:
        """A job's table, with each row once, in an order that does not depend on the shards."""
        parts, pieces = planned.parts, []
        units = range(replicates.start * parts, replicates.stop * parts)
        taken = np.arange(units.stop) < units.start
        for held, path in self._shards(planned.job.key, units):
            if not taken[held.start : held.stop].all() and _table_of(path, name).exists():
                table = pq.ParquetFile(_table_of(path, name)).read()
                part = np.minimum(table["split"].to_numpy() // planned.part_size, parts - 1)
                unit = table["replicate"].to_numpy().astype(np.int64) * parts + part
                pieces.append(table.filter((unit < len(taken)) & ~taken.take(unit, mode="clip")))
            taken[held.start : held.stop] = True
        order = [("replicate", "ascending"), ("split", "ascending")]
        return pa.concat_tables(pieces).sort_by(order) if pieces else None

    def _shards(self, key: str, units: range) -> list[tuple[range, Path]]:
        """The usable ones that hold any of these units."""
        shards, others = [], [path.name for path in (self._root / key).glob("*/") if path.is_dir()]
        for path in (self._root / key).glob("*-*.parquet"):
            held = range(*map(int, path.name.partition(".")[0].split("-")))
            if held.stop <= units.start or units.stop <= held.start:
                continue
            if path in self._fresh or (_RETRY not in path.name and _is_whole(path, others)):
                shards.append((held, path))
        return sorted(shards, key=lambda shard: (shard[0].start, -shard[0].stop))


def _table_of(shard: Path, name: str) -> Path:
    return shard if name == "scores" else shard.parent / name / shard.name


def _is_whole(shard: Path, others: list[str]) -> bool:
    try:
        for path in [shard, *(_table_of(shard, name) for name in others)]:
            if path.exists():
                pq.read_metadata(path)
    except (pa.ArrowInvalid, OSError):
        return False
    return True
