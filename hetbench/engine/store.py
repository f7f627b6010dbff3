"""Scores on disk: one folder per job key, one Parquet shard per range of units."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hetbench.core.sweep import FORMAT, require_known_format
from hetbench.engine.plan import Planned

# Marks a shard in which something crashed. It counts for the command that wrote it, but the next
# one tries again, since the cause may have been the machine.
_RETRY = ".retry"


@dataclass(frozen=True)
class Shard:
    """The results of a range of one job's units: `scores`, and the recorders' tables."""

    key: str
    units: range
    tables: dict[str, pa.Table]
    crashed: bool = False


class Store:
    def __init__(self, output: Path, recompute: bool = False) -> None:
        """With `recompute`, earlier commands' shards do not count, and new ones replace them."""
        self._root, self._recompute = output / "store", recompute
        self._trusted: set[Path] = set()  # written or verified by this command
        self._written_keys: set[str] = set()
        self._stamp = self._root / "FORMAT"
        if self._stamp.exists() and (found := self._stamp.read_bytes().strip()).isdigit():
            require_known_format(int(found), self._root)

    def create(self) -> None:
        if not self._stamp.exists():
            write_whole(self._stamp, f"{FORMAT}\n".encode())

    def stored(self, key: str, units: int) -> np.ndarray:
        """Which of a job's first units are in an undamaged shard."""
        found = np.zeros(units, dtype=bool)
        for held, _ in self._shards(key, range(units)):
            found[held.start : held.stop] = True
        return found

    def write(self, shard: Shard) -> None:
        if self._recompute and shard.key not in self._written_keys:
            shutil.rmtree(self._root / shard.key, ignore_errors=True)
        self._written_keys.add(shard.key)
        # The scores come last, since they mark the units as done.
        names = [*sorted(shard.tables.keys() - {"scores"}), "scores"]
        contents = [_encoded(shard.tables[name]) for name in names]
        stem = f"{shard.units.start}-{shard.units.stop}.{_checksum(contents)}"
        path = self._root / shard.key / f"{stem}{_RETRY if shard.crashed else ''}.parquet"
        for name, content in zip(names, contents, strict=True):
            write_whole(_table_of(path, name), content)
        self._trusted.add(path)

    def read(self, planned: Planned, replicates: range, name: str = "scores") -> pa.Table | None:
        """A job's table, with each row once, in an order that does not depend on the shards."""
        parts, pieces = planned.parts, []
        units = range(replicates.start * parts, replicates.stop * parts)
        taken = np.arange(units.stop) < units.start
        for held, path in self._shards(planned.job.key, units):
            if not taken[held.start : held.stop].all() and _table_of(path, name).exists():
                table = _decoded(_table_of(path, name).read_bytes())
                part = np.minimum(table["split"].to_numpy() // planned.part_size, parts - 1)
                unit = table["replicate"].to_numpy().astype(np.int64) * parts + part
                pieces.append(table.filter((unit < len(taken)) & ~taken.take(unit, mode="clip")))
            taken[held.start : held.stop] = True
        order = [("replicate", "ascending"), ("split", "ascending")]
        return pa.concat_tables(pieces).sort_by(order) if pieces else None

    def _shards(self, key: str, units: range) -> list[tuple[range, Path]]:
        """The usable ones that hold any of these units."""
        folder, shards = self._root / key, []
        names = [*sorted(path.name for path in folder.glob("*/") if path.is_dir()), "scores"]
        for path in folder.glob("[0-9]*-*.*.parquet"):
            span, checksum = path.name.split(".")[:2]
            held = range(*map(int, span.split("-")))
            if held.stop <= units.start or units.stop <= held.start:
                continue
            if not (path in self._trusted or self._recompute or _RETRY in path.name):
                files = (_table_of(path, name) for name in names)
                if _checksum(file.read_bytes() for file in files if file.exists()) == checksum:
                    self._trusted.add(path)
            if path in self._trusted:
                shards.append((held, path))
        return sorted(shards, key=lambda shard: (shard[0].start, -shard[0].stop))


def _table_of(shard: Path, name: str) -> Path:
    return shard if name == "scores" else shard.parent / name / shard.name


def _encoded(table: pa.Table) -> bytes:
    stream = pa.BufferOutputStream()
    # A shard is small and is read whole, so it is better off without these aids.
    pq.write_table(table, stream, compression="zstd", use_dictionary=False, write_statistics=False)
    return stream.getvalue().to_pybytes()


def _decoded(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def _checksum(contents: Iterable[bytes]) -> str:
    return f"{zlib.crc32(b''.join(contents)):08x}"


def write_whole(path: Path, content: bytes) -> None:
    """So that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
