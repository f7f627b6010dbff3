"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import threading
import time
from typing import Any

from rich import progress
from rich.console import Console

from hetbench.core.words import clock

_SECONDS_BETWEEN_LINES = 20
_LONGEST_SILENCE = 30


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress:
    def __init__(self, quiet: bool) -> None:
        console = Console(stderr=True)
        self._quiet, self._live = quiet, console.is_terminal and not quiet
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[left]}"),
            console=console,
            transient=True,
        )
        self._task = self._bar.add_task("", total=None, left="")
        self._stage, self._finished = "Starting", threading.Event()
        self._started = self._told = time.monotonic()

    def __enter__(self) -> "Progress":
        if self._live:
            self._bar.start()
        elif not self._quiet:
            threading.Thread(target=self._break_silences, daemon=True).start()
        return self

    def __exit__(self, *error: Any) -> None:
        self._finished.set()
        if self._live:
            self._bar.stop()

    def _break_silences(self) -> None:
        """Reading a large cohort, or one fit to it, may take minutes."""
        while not self._finished.wait(_LONGEST_SILENCE / 10):
            if (now := time.monotonic()) - self._told > _LONGEST_SILENCE:
                self._told = now
                self.tell(f"{self._stage}, for {clock(now - self._started)} so far")

    def tell(self, text: str) -> None:
        if not self._quiet:
            say(text)

    def stage(self, name: str, total: float | None = None) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(name, total=total or None, left="")
        self._stage = name
        self._total, self._done = total or 1, 0.0
        self._started = self._told = time.monotonic()

    def advance(self, amount: float) -> None:
        self._done += amount
        now, share = time.monotonic(), min(self._done / self._total, 1)
        left = f"about {clock((now - self._started) * (1 - share) / share)} left"
        self._bar.update(self._task, advance=amount, left=left)
        if not self._live and now - self._told > _SECONDS_BETWEEN_LINES:
            self._told = now
            self.tell(f"{share:.0%} done, {left}")
