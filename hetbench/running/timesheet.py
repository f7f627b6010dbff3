"""The time that an experiment has taken, over all the sittings in which it was computed."""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from hetbench.engine.store import write_whole

# A kill leaves at most this much uncounted.
_SECONDS_BETWEEN_SAVES = 2


@dataclass
class Sitting:
    """One command's work on one experiment. `keys` are its jobs' keys in the store."""

    experiment: str
    size: str
    keys: list[str]
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    finished: bool = False
    found_untimed: bool = False  # the store held results that no sitting accounts for


@dataclass(frozen=True)
class Timesheet:
    """A folder with a file for each sitting, so that several commands can share it."""

    folder: Path

    def sittings(self) -> list[Sitting]:
        texts = (file.read_text(encoding="utf-8") for file in self.folder.glob("*.json"))
        return [Sitting(**json.loads(text)) for text in texts]

    @contextmanager
    def timing(self, sitting: Sitting) -> Iterator[None]:
        """Add the time spent within to the sitting's, saving it all along."""
        file, over = self.folder / f"{uuid.uuid4().hex}.json", threading.Event()
        wall_origin = time.perf_counter() - sitting.wall_seconds
        cpu_origin = cpu_seconds() - sitting.cpu_seconds

        def save() -> None:
            sitting.wall_seconds = time.perf_counter() - wall_origin
            # The sum dips if a worker is lost while it is being read.
            sitting.cpu_seconds = max(cpu_seconds() - cpu_origin, sitting.cpu_seconds)
            write_whole(file, json.dumps(asdict(sitting)).encode())

        def keep_saving() -> None:
            while not over.wait(_SECONDS_BETWEEN_SAVES):
                with suppress(OSError):  # the last save reports it
                    save()

        save()
        saver = threading.Thread(target=keep_saving, daemon=True)
        saver.start()
        try:
            yield
            sitting.finished = True
        finally:
            over.set()
            saver.join()
            save()


def cpu_seconds() -> float:
    """Of this process and all that it has started, whether they still run or not."""
    total, own = 0.0, psutil.Process()
    for process in [own, *own.children(recursive=True)]:
        with suppress(psutil.Error):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
