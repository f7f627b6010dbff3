"""Mirror a sweep into MLflow: one run per job and arm, and one for the comparison."""

import hashlib
import math
import re
import time
from collections.abc import Iterator
from typing import Any

import pandas as pd
from filelock import FileLock

from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Sweep
from hetbench.reporting.mlflow_database import (
    artifact_root,
    client_for,
    insert_steps,
    local_file,
    tracking_uri,
)
from hetbench.reporting.report import Shareable
from hetbench.reporting.tables import ARM, csv_text, distinguishing, label

_IDENTITY = "hetbench.identity"
# A curve with more times than this is only an artifact.
_MOST_TIMES = 5


def track(sweep: Sweep, shareable: Shareable) -> str:
    """Log what is not logged yet, and return the tracking URI."""
    output = sweep.output.resolve()
    uri = tracking_uri(output)
    # Another command's unfinished runs must not be taken for the remains of a killed one.
    with FileLock(output / ".mlflow.lock"):
        tracker = _Tracker(sweep, uri)
        keys = distinguishing(sweep, sweep.summary) or ["model"]
        summaries = dict(iter(sweep.summary.groupby(["job", *ARM])))
        for index, replicates in sweep.by_job(
            columns=["replicate", *ARM, "metric", "time", "value"]
        ):
            for arm, rows in replicates.groupby(ARM, sort=False):
                tracker.log_arm(index, keys, summaries[index, *arm], rows)
        tracker.log_comparison(shareable)
    return uri


class _Tracker:
    def __init__(self, sweep: Sweep, uri: str) -> None:
        self._sweep, self._uri, self._client = sweep, uri, client_for(uri)
        self._name, self._stamp = sweep.folder.resolve().name, int(time.time() * 1000)
        self._experiment = self._open_experiment()
        self._finished: dict[str, Any] = {}
        for run in list(self._runs()):
            if _IDENTITY in run.data.tags and run.info.status == "FINISHED":
                self._finished[run.data.tags[_IDENTITY]] = run
            elif _IDENTITY in run.data.tags:
                self._client.delete_run(run.info.run_id)

    def log_arm(
        self, index: int, keys: list[str], summary: pd.DataFrame, rows: pd.DataFrame
    ) -> None:
        job, first = self._sweep.jobs[index], summary.iloc[0]
        arm = {key: first[key] for key in ARM}
        name = " ".join(f"{k.split('.')[-1]}={label(first[k])}" for k in keys)
        tags = {"kind": "arm"} | ({"leak": "tuned on all samples"} if job.leak else {})
        run = self._start((job.key, job.config["replicates"], arm), name, tags)
        if run is None:
            return
        settings = {k: v for k, v in job.flat_config() if not k.endswith(COMPONENT)} | job.labels
        params = {key: label(value) for key, value in settings.items()} | arm
        params = {key: value for key, value in params.items() if key not in job.private}
        brief = summary.groupby("metric")["time"].transform("size") <= _MOST_TIMES
        self._log(run, params, [(k, v, 0) for k, v in _summary_metrics(summary[brief])])

        wide = rows.pivot(index="replicate", columns=["metric", "time"], values="value")
        wide.columns = [_metric_name(*column) for column in wide.columns]
        scalars = [_metric_name(row.metric, row.time) for row in summary[brief].itertuples()]
        steps = [
            (f"replicate/{name}", value, step)
            for name in scalars
            for step, value in zip(wide.index.tolist(), wide[name].tolist(), strict=True)
        ]
        # The last step goes through the client, which keeps the runs table up to date.
        last = wide.index[-1]
        if insert_steps(self._uri, run, self._stamp, [s for s in steps if s[2] != last]):
            steps = [step for step in steps if step[2] == last]
        self._log(run, {}, steps)
        self._client.log_text(run, csv_text(wide.reset_index()), "replicates.csv")
        if len(curves := summary[summary["time"].notna()]):
            self._client.log_text(run, csv_text(curves.loc[:, "metric":"n_failed"]), "curves.csv")
        self._client.set_terminated(run)

    def log_comparison(self, shareable: Shareable) -> None:
        sweep = self._sweep
        content = (
            [(job.key, job.config["replicates"]) for job in sweep.jobs],
            sweep.config["analysis"],
        )
        tags = {"kind": "comparison", "mlflow.note.content": "The report is under Artifacts."}
        fresh = self._start(content, f"comparison {self._name}", tags)
        run = fresh or self._finished[_digest(content)].info.run_id
        self._client.log_text(run, shareable.html, "report.html")
        for path in shareable.files:
            self._client.log_artifact(run, str(path), "figures" if path.suffix != ".csv" else None)
        if fresh:
            self._log(run, {"jobs": len(sweep.jobs), "seed": sweep.config["seed"]}, [])
            self._client.set_terminated(run)
        self._client.set_experiment_tag(self._experiment, "hetbench.latest", str(self._stamp))

    def _open_experiment(self) -> str:
        name = self._sweep.manifest.name
        if (found := self._client.get_experiment_by_name(name)) is not None:
            if found.lifecycle_stage != "active":
                self._client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        database = local_file(self._uri)
        location = None if database is None else artifact_root(database)
        kind = {"mlflow.experimentKind": "custom_model_development", "hetbench.latest": "0"}
        return self._client.create_experiment(name, location, kind)

    def _runs(self) -> Iterator[Any]:
        token = None
        while True:
            page = self._client.search_runs([self._experiment], max_results=1000, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _start(self, content: Any, name: str, tags: dict[str, str]) -> str | None:
        """A new run's id; or None if these results are logged, and only join the sweep."""
        identity, membership = (
            _digest(content),
            {"sweep": self._name, f"sweep.{self._name}": "true"},
        )
        if identity in self._finished:
            for key, value in membership.items():
                self._client.set_tag(self._finished[identity].info.run_id, key, value)
            return None
        tags = tags | membership | {_IDENTITY: identity, "mlflow.source.name": "hetbench"}
        run = self._finished[identity] = self._client.create_run(
            self._experiment, None, tags, name[:250]
        )
        return str(run.info.run_id)

    def _log(self, run: str, params: dict[str, Any], steps: list[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric, Param

        self._client.log_batch(
            run,
            metrics=[Metric(key, value, self._stamp, step) for key, value, step in steps],
            params=[Param(_legal(key), str(value)[:6000]) for key, value in params.items()],
        )


def _digest(content: Any) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:24]


def _legal(name: str) -> str:
    return re.sub(r"[^\w .-]", "_", name)[:200]


def _metric_name(metric: str, time: float) -> str:
    return _legal(metric if math.isnan(time) else f"{metric}_at_{time:g}")


def _summary_metrics(summary: pd.DataFrame) -> Iterator[tuple[str, float]]:
    for row in summary.itertuples():
        name = _metric_name(row.metric, row.time)
        yield name, float(row.mean)
        for column in ("mcse", "ci_low", "ci_high", "n_undefined", "n_failed"):
            value = float(getattr(row, column))
            if not math.isnan(value) and (value or not column.startswith("n_")):
                yield f"{name}/{column}", value
