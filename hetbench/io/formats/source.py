"""A file's bytes and lines, whether it is plain, compressed or in an archive."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import Any

import fsspec
from charset_normalizer import from_bytes
from fsspec.compression import compr
from fsspec.utils import infer_compression

from hetbench.core.errors import UserError

_ARCHIVES = {".zip": "zip", ".tar": "tar", ".tar.gz": "tar", ".tgz": "tar"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BYTES_JUDGED = 1 << 23
_EXPANSION = 4  # of a table, when it is decompressed


class NoTable(UserError):
    """A file holds something other than a table."""


@dataclass(frozen=True, eq=False)
class Source:
    """`opener` gives the bytes as stored. `path` is None for a member of an archive."""

    name: str
    opener: Callable[[], Any]
    stored_size: int
    path: Path | None = None

    @property
    def compression(self) -> str | None:
        return infer_compression(self.name.lower())

    @property
    def suffix(self) -> str:
        name = PurePath(self.name.lower())
        return PurePath(name.stem).suffix if self.compression else name.suffix

    @property
    def size(self) -> int:
        return self.stored_size * _EXPANSION if self.compression else self.stored_size

    @property
    def plain_path(self) -> Path | None:
        """For libraries that are faster with a path than with a stream."""
        return None if self.compression else self.path

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self.opener() as stored:
            yield compr[self.compression](stored, mode="rb")

    @cached_property
    def encoding(self) -> str:
        with self.open() as stream:
            start = stream.read(_BYTES_JUDGED)
        if len(start) == _BYTES_JUDGED:  # end on a whole character
            start = start[: start.rfind(b"\n") + 1 or None]
            start = start[: len(start) // 2 * 2]
        matches = from_bytes(start, cp_isolation=_ENCODINGS, threshold=1)
        possible = {name for match in matches for name in match.could_be_from_charset}
        for encoding in _ENCODINGS:
            if encoding in possible:
                return encoding
        raise NoTable(
            f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8."
        )

    def lines(self) -> Iterator[str]:
        encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
        with self.open() as stream:
            yield from io.TextIOWrapper(stream, encoding=encoding)


def sources_in(path: Path) -> list[Source]:
    """The file itself, or the members of an archive."""
    kind = next((k for end, k in _ARCHIVES.items() if path.name.lower().endswith(end)), None)
    if kind is None:
        return [Source(path.name, partial(path.open, "rb"), path.stat().st_size, path)]
    try:
        archive = fsspec.filesystem(kind, fo=path.open("rb"), skip_instance_cache=True)
        members = archive.find("", detail=True)
    except Exception as error:  # zipfile, tarfile and zlib each have their own
        raise UserError(f"{path.name} cannot be unpacked ({error}). Get it again.") from None
    sources = []
    for member, facts in members.items():
        if not (name := PurePath(member).name).startswith("."):
            alike = sum(PurePath(other).name == name for other in members)
            # pandas gives the table in x.csv.zip that same name.
            label = (member.replace("/", "_") if alike > 1 else name).removesuffix(".zip")
            sources.append(Source(label, partial(archive.open, member), facts["size"]))
    return sources
