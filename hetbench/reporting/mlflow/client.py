"""An experiment that is reached through MLflow's own client."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hetbench.reporting.mlflow.experiment import (
    NEW_EXPERIMENT_TAGS,
    NO_SOURCE,
    Content,
    Files,
    Logged,
)
from hetbench.reporting.mlflow.settings import artifact_root, keep_mlflow_quiet, local_file
from hetbench.reporting.mlflow.sqlite import connect

if TYPE_CHECKING:
    from mlflow import MlflowClient


def client_for(uri: str) -> "MlflowClient":
    keep_mlflow_quiet()
    from mlflow import MlflowClient

    if (database := local_file(uri)) is not None:
        connect(database).close()
    return MlflowClient(uri)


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
