"""What hetbench needs of an MLflow experiment, and that through MLflow's own client."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol

from hetbench.reporting.mlflow_database import LATEST, artifact_root, client_for, local_file

NAME = "mlflow.runName"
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


class ClientExperiment:
    """An experiment in any store that MLflow knows, such as a tracking server."""

    def __init__(self, uri: str, name: str) -> None:
        self._client = client_for(uri)
        if (found := self._client.get_experiment_by_name(name)) is None:
            database = local_file(uri)
            location = None if database is None else artifact_root(database)
            self.id = self._client.create_experiment(name, location, NEW_EXPERIMENT_TAGS)
        else:
            self.id = str(found.experiment_id)
            if found.lifecycle_stage != "active":
                self._client.restore_experiment(self.id)

    def tagged(self, key: str, values: Collection[str]) -> list[Logged]:
        # MLflow's filters have neither OR nor, for tags, IN.
        return [run for value in values for run in self._search(f"tags.`{key}` = '{value}'")]

    def failed(self) -> list[Logged]:
        return list(self._search("attributes.status = 'FAILED'"))

    def add(self, tags: Mapping[str, str], params: Mapping[str, str], content: Content) -> str:
        from mlflow.entities import Dataset, DatasetInput, Metric, Param

        run = str(self._client.create_run(self.id, content.time, dict(tags)).info.run_id)
        metrics = [
            Metric(name, value, content.time, step)
            for name, steps in content.metrics.items()
            for step, value in steps.items()
        ]
        settings = [Param(*param) for param in params.items()]
        self._client.log_batch(run, metrics, settings, synchronous=True)
        if inputs := [DatasetInput(Dataset(*own, *NO_SOURCE)) for own in content.datasets]:
            self._client.log_inputs(run, inputs)
        self.attach(run, content.files)
        # Last, so that a run which a kill cut short is known by its status.
        self._client.set_terminated(run, "FAILED" if content.failed else "FINISHED")
        return run

    def amend(self, run: str, tags: Mapping[str, str], params: Mapping[str, str]) -> None:
        from mlflow.entities import Param, RunTag

        known = self._client.get_run(run).data.params
        lacking = [Param(key, value) for key, value in params.items() if key not in known]
        own = [RunTag(*tag) for tag in tags.items()]
        self._client.log_batch(run, params=lacking, tags=own, synchronous=True)

    def attach(self, run: str, files: Files) -> None:
        for path, source in files.items():
            if isinstance(source, str):
                self._client.log_text(run, source, path)
            else:
                folder = "/".join(PurePosixPath(path).parent.parts)
                self._client.log_artifact(run, str(source), folder or None)

    def delete(self, run: str) -> None:
        self._client.delete_run(run)

    def set_tags(self, tags: Mapping[str, str]) -> None:
        for key, value in tags.items():
            self._client.set_experiment_tag(self.id, key, value)

    def _search(self, condition: str) -> Iterator[Logged]:
        token = None
        while True:
            page = self._client.search_runs([self.id], condition, page_token=token)
            yield from (Logged(run.info.run_id, run.info.status, run.data.tags) for run in page)
            if not (token := page.token):
                return
