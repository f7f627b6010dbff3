"""Making a sweep's folder."""

import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from omegaconf import OmegaConf

from hetbench.core.cohort import Dataset
from hetbench.core.sweep import Job


def new_folder(parent: Path, fill: Callable[[Path], None]) -> Path:
    """A sweep's folder gets its name only when it is whole."""
    with tempfile.TemporaryDirectory(prefix=".draft", dir=parent.parent) as scratch:
        draft = Path(scratch, "sweep")
        draft.mkdir()
        fill(draft)
        return _move_into(parent, draft)


def _move_into(parent: Path, draft: Path) -> Path:
    parent.mkdir(exist_ok=True)
    stamp, attempt = datetime.now().strftime("%Y-%m-%d_%H-%M-%S"), 1
    while True:
        folder = parent / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            return draft.rename(folder)
        except OSError:
            if not folder.exists():
                raise
            attempt += 1


def write_config(jobs: list[Job], folder: Path) -> None:
    swept = {key: list(dict.fromkeys(job.labels[key] for job in jobs)) for key in jobs[0].labels}
    heading = "# The first job, and the values swept. sweep.json has every job in full.\n"
    text = OmegaConf.to_yaml(jobs[0].config | {"swept": swept})
    (folder / "config.yaml").write_text(heading + text, encoding="utf-8")


def write_roles(datasets: list[Dataset], folder: Path) -> None:
    """What the reader took each file, column and row for."""
    if roles := [assignment for dataset in datasets for assignment in dataset.roles]:
        import pandas as pd

        from hetbench.reporting.tables import write_csv

        write_csv(pd.DataFrame(roles), folder / "columns.csv")
