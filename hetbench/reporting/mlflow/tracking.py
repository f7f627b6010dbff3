"""Mirror a sweep into MLflow: one run per job and arm, and one for the comparison."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from filelock import FileLock

from hetbench.core.plotting import label
from hetbench.core.sweep import Sweep
from hetbench.reporting.mlflow.arms import Arm, ReplicateReader, arms_of
from hetbench.reporting.mlflow.client import ClientExperiment
from hetbench.reporting.mlflow.experiment import LATEST, NAME, Content, Experiment, milliseconds
from hetbench.reporting.mlflow.names import legal, naming_keys, short_names
from hetbench.reporting.mlflow.runs import COLOR, DESCRIPTION, Entry, Runs, Subject
from hetbench.reporting.mlflow.settings import local_file, tracking_uri
from hetbench.reporting.mlflow.sqlite import SqliteExperiment, can_write, connect, release
from hetbench.reporting.mlflow.view import Pages, View, color
from hetbench.reporting.report import Shareable
from hetbench.reporting.tables import distinguishing

_SOURCE = "mlflow.source.name"
_LONGEST_TAG = 5000
_MARKUP = re.compile(r"[<>&\[\]*`\\]|\b_|_\b")


@dataclass(frozen=True)
class Tracked:
    """Where a sweep's runs are."""

    uri: str
    pages: Pages


def track(sweep: Sweep, shareable: Shareable) -> Tracked:
    """Log what is not logged yet."""
    output = sweep.output.resolve()
    uri = tracking_uri(output)
    # Another command's unfinished runs must not be taken for the remains of a killed one.
    with FileLock(output / ".mlflow.lock"), open_experiment(uri, sweep.manifest.name) as experiment:
        return Tracked(uri, _Tracker(sweep, experiment).log(shareable))


@contextmanager
def open_experiment(uri: str, name: str) -> Iterator[Experiment]:
    """Straight in the database file where that is safe, and otherwise through MLflow's client."""
    if (database := local_file(uri)) is not None:
        with closing(connect(database)) as connection, connection:
            if can_write(connection, database, name):
                yield SqliteExperiment(connection, database, name)
                return
    try:
        yield ClientExperiment(uri, name)
    finally:
        release(uri)


class _Tracker:
    def __init__(self, sweep: Sweep, experiment: Experiment) -> None:
        self._sweep, self._experiment = sweep, experiment
        self._name, self._time = _name_of(sweep), milliseconds()
        self._common = {"sweep": self._name, f"sweep.{self._name}": "true", _SOURCE: "hetbench"}
        self._arms = arms_of(sweep)
        self._whole = Subject(
            identity=(
                [(job.key, job.config["replicates"]) for job in sweep.jobs],
                sweep.config["analysis"],
            ),
            numbers=[arm.subject.tags for arm in self._arms],
            settings=([arm.subject.settings for arm in self._arms], sweep.config["analysis"]),
            jobs=sweep.jobs,
        )
        self._runs = Runs(experiment, sweep, [self._whole, *(arm.subject for arm in self._arms)])
        self._replicates = ReplicateReader(sweep)
        problems = sweep.table("problems")
        self._crashed = set(problems.loc[problems["state"] == "crashed", "job"])

    def log(self, shareable: Shareable) -> Pages:
        pages = self._log_comparison(shareable)
        self._log_arms(pages)
        view = self._view().tags(self._time)
        self._experiment.set_tags(view | pages.tags | {LATEST: str(self._time)})
        return pages

    def _log_comparison(self, shareable: Shareable) -> Pages:
        sweep = self._sweep
        name = f"comparison {self._whole.code} {self._name}"
        tags = self._common | {NAME: name, "kind": "comparison"}
        params = {"jobs": str(len(sweep.jobs)), "seed": str(sweep.config["seed"])}
        datasets = {dataset for arm in self._arms for dataset in arm.origin.datasets}
        content = partial(Content, self._time, bool(self._crashed), datasets=sorted(datasets))
        run = self._runs.log(Entry(self._whole, tags, params), content)
        pages = Pages(self._experiment.id, self._name, run)
        # Its link to the report needs the id, which the run has only now.
        described = tags | {DESCRIPTION: _description(pages, shareable.answer)}
        self._runs.log(Entry(self._whole, described, params), content)
        # A report can be made again, with other figures for the same numbers.
        if self._runs.holds(self._whole):
            files = {path.relative_to(sweep.folder).as_posix(): path for path in shareable.files}
            self._experiment.attach(run, {"report.html": shareable.html, **files})
        return pages

    def _log_arms(self, pages: Pages) -> None:
        keys = naming_keys(self._sweep)
        terms = [_terms(arm, keys) for arm in self._arms]
        names = short_names(terms)
        for position, (arm, own) in enumerate(zip(self._arms, terms, strict=True)):
            in_full = ", ".join(f"{k}={label(v)}" for k, v in own.items() if v is not None)
            tags = self._common | {
                NAME: f"{names[position]} {arm.subject.code}",
                DESCRIPTION: _description(pages, [in_full]),
                COLOR: color(self._name, position),
                "kind": "arm",
            }
            if arm.origin.job.leak:
                tags["leak"] = "tuned on all samples"
            entry = Entry(arm.subject, tags, arm.origin.params | arm.place)
            self._runs.log(entry, partial(self._content, arm, position))

    def _content(self, arm: Arm, position: int) -> Content:
        replicates = self._replicates.of(arm)
        # MLflow lists the newest run first, so these times keep the sweep's order.
        time = self._time - 1 - position
        failed = arm.origin.index in self._crashed
        metrics, files = arm.metrics(replicates), arm.files(replicates)
        return Content(time, failed, metrics, arm.origin.datasets, files)

    def _view(self) -> View:
        summary = self._sweep.summary
        keys = distinguishing(self._sweep, summary) or ["model"]
        return View(
            sweep=self._name,
            params={legal(key): set(map(label, summary[key].unique())) for key in keys},
            means=list(dict.fromkeys(name for arm in self._arms for name in arm.scalars)),
            details={name for arm in self._arms for name in arm.details},
            runs=len(self._arms),
        )


def _name_of(sweep: Sweep) -> str:
    """Its folder's name, which is a timestamp. A folder that the user chose may serve again."""
    name = sweep.folder.resolve().name
    if sweep.manifest.output:
        name += datetime.fromisoformat(sweep.manifest.started).strftime("_%Y-%m-%d_%H-%M-%S")
    return legal(name)


def _terms(arm: Arm, keys: list[str]) -> dict[str, Any]:
    return {key: arm.origin.job.labels[key] for key in keys} | {
        k: arm.place[k] for k in arm.named_by
    }


def _description(pages: Pages, paragraphs: list[str]) -> str:
    """In Markdown, in which users' names must not become markup."""
    links = f"[Report]({pages.report}) · [Table]({pages.table}) · [Charts]({pages.charts})"
    text = _MARKUP.sub(lambda found: f"&#{ord(found[0])};", "\n\n".join(paragraphs))
    return f"{links}\n\n{text}"[:_LONGEST_TAG]
