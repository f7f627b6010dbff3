"""What hetbench needs of an MLflow experiment. `sqlite` and `client` each provide it."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

NAME = "mlflow.runName"
# Marks an experiment as hetbench's. Its value is the time of the last logging.
LATEST = "hetbench.latest"
# Without a kind, MLflow takes an experiment for one on language models.
NEW_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development", LATEST: "0"}
# MLflow requires a source for a data set. This one says nothing about where the data lie.
NO_SOURCE = ("code", '{"tags": {}}')
# By path among the run's artifacts: a text, or a file to copy.
Files = Mapping[str, str | Path]


@dataclass(frozen=True)
class Content:
    """What a new run holds, besides its tags and params."""

    time: int  # in milliseconds
    failed: bool
    metrics: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # by name and step
    datasets: Collection[tuple[str, str]] = ()  # name and digest
    files: Files = field(default_factory=dict)


@dataclass(frozen=True)
class Logged:
    """A run that is in MLflow."""

    id: str
    status: str
    tags: dict[str, str]


class Experiment(Protocol):
    """Deleted runs are never found."""

    id: str

    def tagged(self, key: str, values: Collection[str]) -> list[Logged]:
        """The runs whose tag has one of these values."""

    def failed(self) -> list[Logged]: ...

    def add(self, tags: Mapping[str, str], params: Mapping[str, str], content: Content) -> str:
        """Log a whole run, and return its id."""

    def amend(self, run: str, tags: Mapping[str, str], params: Mapping[str, str]) -> None:
        """Set these tags, and add the params that the run lacks."""

    def attach(self, run: str, files: Files) -> None: ...

    def delete(self, run: str) -> None: ...

    def set_tags(self, tags: Mapping[str, str]) -> None:
        """Those of the experiment itself."""


def milliseconds() -> int:
    return int(time.time() * 1000)
