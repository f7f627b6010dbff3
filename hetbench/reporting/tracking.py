"""Mirror a sweep into MLflow: one run per job and arm, and one for the comparison."""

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
    client_for,
    insert_steps,
    release,
    tracking_uri,
)
from hetbench.reporting.mlflow_runs import Runs, Subject
from hetbench.reporting.report import Shareable
from hetbench.reporting.tables import ARM, csv_text, distinguishing, label

# A curve with more times than this is only an artifact.
_MOST_TIMES = 5


def track(sweep: Sweep, shareable: Shareable) -> str:
    """Log what is not logged yet, and return the tracking URI."""
    output = sweep.output.resolve()
    uri = tracking_uri(output)
    # Another command's unfinished runs must not be taken for the remains of a killed one.
    with FileLock(output / ".mlflow.lock"):
        tracker = _Tracker(sweep, uri)
        try:
            tracker.log_arms()
            tracker.log_comparison(shareable)
        finally:
            release(uri)
    return uri


class _Tracker:
    def __init__(self, sweep: Sweep, uri: str) -> None:
        self._sweep, self._uri, self._client = sweep, uri, client_for(uri)
        self._stamp = int(time.time() * 1000)
        self._runs = Runs(self._client, sweep, uri)
        problems = sweep.table("problems")
        self._crashed = set(problems.loc[problems["state"] == "crashed", "job"])

    def log_arms(self) -> None:
        sweep = self._sweep
        keys = distinguishing(sweep, sweep.summary) or ["model"]
        summaries = dict(iter(sweep.summary.groupby(["job", *ARM])))
        columns = ["replicate", *ARM, "metric", "time", "value"]
        for index, replicates in sweep.by_job(columns=columns):
            for arm, rows in replicates.groupby(ARM, sort=False):
                self._log_arm(index, keys, summaries[index, *arm], rows)

    def _log_arm(
        self, index: int, keys: list[str], summary: pd.DataFrame, rows: pd.DataFrame
    ) -> None:
        job, first = self._sweep.jobs[index], summary.iloc[0]
        arm = {key: first[key] for key in ARM}
        name = " ".join(f"{k.split('.')[-1]}={label(first[k])}" for k in keys)
        tags = {"kind": "arm"} | ({"leak": "tuned on all samples"} if job.leak else {})
        numbers = (list(_summary_metrics(summary)), rows["value"].to_numpy().tobytes())
        subject = Subject((job.key, job.config["replicates"], arm), numbers, [job])
        run = self._runs.start(subject, name, tags)
        if run is None:
            return
        settings = {
            key: value
            for key, value in job.flat_config()
            if not (key.endswith(COMPONENT) or job.is_private(key))
        }
        params = {key: label(value) for key, value in (settings | job.labels).items()} | arm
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
        self._runs.finish(run, crashed=index in self._crashed)

    def log_comparison(self, shareable: Shareable) -> None:
        sweep = self._sweep
        subject = Subject(
            identity=(
                [(j.key, j.config["replicates"]) for j in sweep.jobs],
                sweep.config["analysis"],
            ),
            numbers=list(_summary_metrics(sweep.summary)),
            jobs=sweep.jobs,
        )
        tags = {"kind": "comparison", "mlflow.note.content": "The report is under Artifacts."}
        fresh = self._runs.start(subject, f"comparison {sweep.folder.resolve().name}", tags)
        if run := fresh or self._runs.holding(subject):
            self._client.log_text(run, shareable.html, "report.html")
            for path in shareable.files:
                folder = "figures" if path.suffix != ".csv" else None
                self._client.log_artifact(run, str(path), folder)
        if fresh:
            self._log(fresh, {"jobs": len(sweep.jobs), "seed": sweep.config["seed"]}, [])
            self._runs.finish(fresh, crashed=bool(self._crashed))
        self._client.set_experiment_tag(self._runs.experiment, "hetbench.latest", str(self._stamp))

    def _log(self, run: str, params: dict[str, Any], steps: list[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric, Param

        self._client.log_batch(
            run,
            metrics=[Metric(key, value, self._stamp, step) for key, value, step in steps],
            params=[Param(_legal(key), str(value)[:6000]) for key, value in params.items()],
        )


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
