"""Making a sweep's folder."""

import shutil
import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from hetbench.config.trees import as_yaml
from hetbench.core.cohort import Dataset
from hetbench.core.errors import UserError
from hetbench.core.job import Job
from hetbench.core.sweep import MANIFEST


def new_folder(parent: Path, fill: Callable[[Path], None], chosen: Path | None = None) -> Path:
    """A sweep's folder, named by the time within `parent`, unless the user has `chosen` one."""
    if chosen is not None:
        try:
            chosen.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot use {chosen}: {error.strerror}. Choose another.") from None
    with tempfile.TemporaryDirectory(prefix=".draft", dir=parent.parent) as scratch:
        draft = Path(scratch, "sweep")
        draft.mkdir()
        fill(draft)
        folder = _stamped(parent) if chosen is None else _cleared(chosen, parent)
        _move_contents(draft, folder)
        return folder


def _cleared(chosen: Path, parent: Path) -> Path:
    """Nothing is overwritten: an earlier sweep goes where it would have been by default, and a
    folder that holds other things gets a subfolder."""
    if (chosen / MANIFEST).is_file() and not parent.resolve().is_relative_to(chosen.resolve()):
        _move_contents(chosen, _stamped(parent))
    return _stamped(chosen) if any(chosen.iterdir()) else chosen


def _stamped(parent: Path) -> Path:
    """A new, empty folder."""
    stamp, attempt = datetime.now().strftime("%Y-%m-%d_%H-%M-%S"), 1
    while True:
        folder = parent / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            attempt += 1
        else:
            return folder


def _move_contents(source: Path, target: Path) -> None:
    """The manifest goes last, since it marks a sweep as whole."""
    for path in sorted(source.iterdir(), key=lambda path: path.name == MANIFEST):
        shutil.move(path, target)


def write_config(jobs: list[Job], folder: Path) -> None:
    swept = {key: list(dict.fromkeys(job.labels[key] for job in jobs)) for key in jobs[0].labels}
    heading = "# The first job, and the values swept. sweep.json has every job in full.\n"
    text = as_yaml(jobs[0].config | {"swept": swept})
    (folder / "config.yaml").write_text(heading + text, encoding="utf-8")


def write_roles(datasets: list[Dataset], folder: Path) -> None:
    """What the reader took each file, column and row for."""
    if roles := [assignment for dataset in datasets for assignment in dataset.roles]:
        import pandas as pd

        from hetbench.reporting.tables import write_csv

        write_csv(pd.DataFrame(roles), folder / "columns.csv")
