"""The runs of an MLflow experiment: which results they hold already, and which are outdated."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hetbench.core.sweep import OPTIONS, Job, Sweep
from hetbench.reporting.mlflow_database import artifact_root, local_file

if TYPE_CHECKING:
    from mlflow import MlflowClient

_IDENTITY = "hetbench.identity"
_NUMBERS = "hetbench.numbers"
_METHODS = "hetbench.methods"
_STARTED = "hetbench.started"


@dataclass(frozen=True)
class Subject:
    """What a run is about. A retry has the same `identity`, but may have other `numbers`."""

    identity: Any
    numbers: Any
    jobs: list[Job]

    @cached_property
    def tags(self) -> dict[str, str]:
        return {
            _IDENTITY: _digest(self.identity),
            _NUMBERS: _digest(self.numbers),
            _METHODS: _methods(self.jobs),
        }


class Runs:
    """Opening it deletes the runs that a kill left unfinished, and the crashed ones that this
    sweep tries again, even with mended code."""

    def __init__(self, client: "MlflowClient", sweep: Sweep, uri: str) -> None:
        self._client, self._sweep_name = client, sweep.folder.resolve().name
        self._started = datetime.fromisoformat(sweep.manifest.started).timestamp()
        self.experiment = self._open_experiment(sweep.manifest.name, uri)
        retried = {_methods(sweep.jobs), *(_methods([job]) for job in sweep.jobs)}
        self._logged: dict[str, Any] = {}
        for run in [run for run in self._all() if _IDENTITY in run.data.tags]:
            tags, status = run.data.tags, run.info.status
            is_retried = tags.get(_METHODS) in retried and not self._is_newer(run)
            if status == "FINISHED" or (status == "FAILED" and not is_retried):
                self._logged[tags[_IDENTITY]] = run
            else:
                client.delete_run(run.info.run_id)

    def start(self, subject: Subject, name: str, tags: dict[str, str]) -> str | None:
        """A new run's id. None if these numbers are logged already, or later ones are."""
        membership = {"sweep": self._sweep_name, f"sweep.{self._sweep_name}": "true"}
        if same := self.holding(subject):
            for key, value in membership.items():
                self._client.set_tag(same, key, value)
            return None
        if rival := self._logged.get(subject.tags[_IDENTITY]):
            if self._is_newer(rival):
                return None
            self._client.delete_run(rival.info.run_id)
        own = subject.tags | {_STARTED: str(self._started), "mlflow.source.name": "hetbench"}
        run = self._client.create_run(self.experiment, None, tags | membership | own, name[:250])
        self._logged[subject.tags[_IDENTITY]] = run
        return str(run.info.run_id)

    def holding(self, subject: Subject) -> str | None:
        """The id of the run that has exactly these numbers, if there is one."""
        run = self._logged.get(subject.tags[_IDENTITY])
        if run is None or run.data.tags.get(_NUMBERS) != subject.tags[_NUMBERS]:
            return None
        return str(run.info.run_id)

    def finish(self, run: str, crashed: bool) -> None:
        self._client.set_terminated(run, "FAILED" if crashed else "FINISHED")

    def _is_newer(self, run: Any) -> bool:
        return float(run.data.tags.get(_STARTED, 0)) > self._started

    def _open_experiment(self, name: str, uri: str) -> str:
        if (found := self._client.get_experiment_by_name(name)) is not None:
            if found.lifecycle_stage != "active":
                self._client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        database = local_file(uri)
        location = None if database is None else artifact_root(database)
        kind = {"mlflow.experimentKind": "custom_model_development", "hetbench.latest": "0"}
        return self._client.create_experiment(name, location, kind)

    def _all(self) -> Iterator[Any]:
        token = None
        while True:
            page = self._client.search_runs([self.experiment], max_results=1000, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _methods(jobs: list[Job]) -> str:
    return _digest([[job.labels.get(kind) for kind in OPTIONS] for job in jobs])


def _digest(content: Any) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:24]
