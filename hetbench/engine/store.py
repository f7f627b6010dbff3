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
        for held, _ in self._shards(key):
            found[held.start : held.stop] = True
        return found

    def write(self, key: str, units: range, scores: pa.Table, crashed: bool) -> None:
        path = self._root / key / f"{units.start}-{units.stop}{_RETRY * crashed}.parquet"
        with replacing(path) as draft:
            pq.write_table(scores, draft, compression="zstd")
        self._fresh.add(path)

    def read(self, key: str, replicates: int, parts: int, part_size: int) -> pa.Table:
        """A job's scores, each once, in an order that does not depend on the shards."""
        taken, pieces = np.zeros(replicates * parts, dtype=bool), []
        for held, path in self._shards(key):
            if taken[held.start : held.stop].all():
                continue
            scores = pq.ParquetFile(path).read()
            part = np.minimum(scores["split"].to_numpy() // part_size, parts - 1)
            unit = scores["replicate"].to_numpy().astype(np.int64) * parts + part
            pieces.append(scores.filter((unit < len(taken)) & ~taken.take(unit, mode="clip")))
            taken[held.start : held.stop] = True
        return pa.concat_tables(pieces).sort_by(
            [("replicate", "ascending"), ("split", "ascending")]
        )

    def _shards(self, key: str) -> list[tuple[range, Path]]:
        shards = []
        for path in (self._root / key).glob("*-*.parquet"):
            if path in self._fresh or (_RETRY not in path.name and _is_whole(path)):
                start, stop = path.name.partition(".")[0].split("-")
                shards.append((range(int(start), int(stop)), path))
        return sorted(shards, key=lambda shard: (shard[0].start, -shard[0].stop))


def _is_whole(path: Path) -> bool:
    try:
        pq.read_metadata(path)
    except (pa.ArrowInvalid, OSError):
        return False
    return True
