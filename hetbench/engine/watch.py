"""Find the call that killed a worker, so that its task can be repeated without that call.

A task makes the same calls in the same order each time, so a call is known by its number. The
worker keeps that number in a small file, which outlives it.
"""

import faulthandler
import mmap
import os
import struct
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

# The number of the running call, or 0, and the time by which it must end, or 0.
_MARK = struct.Struct("qd")
BLANK_MARK = _MARK.pack(0, 0)


@dataclass
class Watch:
    """Made by the parent for one task, and sent along with it."""

    time_limit: float | None  # seconds per fit
    fatal: dict[int, str] = field(default_factory=dict)  # the calls to leave out, and why
    file: Path = Path()
    _calls: int = 0

    def begin_call(self, fits: int) -> str | None:
        """In the worker: mark the next call as running, or say why it must not run."""
        self._calls += 1
        if self._calls in self.fatal:
            return self.fatal[self._calls]
        deadline = 0.0
        if seconds := fits * (self.time_limit or 0):
            deadline = time.time() + seconds
            # This ends even compiled code that never returns to Python.
            faulthandler.dump_traceback_later(seconds, exit=True, file=_nowhere())
        _MARK.pack_into(_mapped(self.file), 0, self._calls, deadline)
        return None

    def end_call(self) -> None:
        _MARK.pack_into(_mapped(self.file), 0, 0, 0)
        if self.time_limit:
            faulthandler.cancel_dump_traceback_later()

    def blame(self, death: str) -> bool:
        """In the parent: leave out the call that was running, or return False if none was."""
        call, deadline = _MARK.unpack(self.file.read_bytes())
        if call:
            overdue = 0 < deadline <= time.time()
            self.fatal[call] = f"it ran past fit_timeout={self.time_limit:g}" if overdue else death
        return bool(call)


@cache
def _mapped(file: Path) -> mmap.mmap:
    with file.open("r+b") as stream:
        return mmap.mmap(stream.fileno(), _MARK.size)


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)
