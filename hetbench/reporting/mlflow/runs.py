"""Which of a sweep's results MLflow holds already, and which of its runs they outdate."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from hetbench.core.job import OPTIONS, Job
from hetbench.core.sweep import Sweep
from hetbench.reporting.mlflow.experiment import NAME, Content, Experiment, Logged

DESCRIPTION = "mlflow.note.content"
COLOR = "mlflow.runColor"
SUPERSEDED = "superseded"
CODE_LENGTH = 4
_IDENTITY = "hetbench.identity"
_NUMBERS = "hetbench.numbers"
_SETTINGS = "hetbench.settings"
_METHODS = "hetbench.methods"
_KEYS = "hetbench.keys"
_REPLICATES = "hetbench.replicates"
_STARTED = "hetbench.started"
# Users can edit these in MLflow. The tag `_LOOKS` is their digest, as hetbench left them.
_EDITABLE = (NAME, DESCRIPTION, COLOR)
_LOOKS = "hetbench.looks"


@dataclass(frozen=True)
class Subject:
    """What a run is about.

    A retry has the same `identity`, but may have other `numbers`. A run with more replicates, or
    after a change to the code or the data, has another identity but the same `settings`.
    """

    identity: Any
    numbers: Any
    settings: Any
    jobs: list[Job]

    @cached_property
    def tags(self) -> dict[str, str]:
        return {
            _IDENTITY: digest(self.identity),
            _NUMBERS: digest(self.numbers),
            _SETTINGS: digest(self.settings),
            _METHODS: _methods(self.jobs),
            _KEYS: digest([job.key for job in self.jobs]),
            _REPLICATES: str(sum(job.config["replicates"] for job in self.jobs)),
        }

    @property
    def code(self) -> str:
        """A few characters that always stand for this run, and end its name."""
        return _code(self.tags)


@dataclass(frozen=True)
class Entry:
    """How a sweep presents a run. An earlier sweep's run takes this on, if it has the numbers."""

    subject: Subject
    tags: dict[str, str]
    params: dict[str, str]


class Runs:
    """The runs that concern a sweep. No other is read, however many the experiment has.

    Opening it deletes those that a kill left unfinished, and the crashed ones that this sweep
    tries again, even with mended code.
    """

    def __init__(self, experiment: Experiment, sweep: Sweep, subjects: Collection[Subject]) -> None:
        self._experiment = experiment
        self._started = datetime.fromisoformat(sweep.manifest.started).timestamp()
        retried = {_methods(sweep.jobs), *(_methods([job]) for job in sweep.jobs)}
        for run in experiment.failed():
            if run.tags.get(_METHODS) in retried and not self._is_newer(run):
                experiment.delete(run.id)
        identities = {subject.tags[_IDENTITY] for subject in subjects}
        self._by_identity: dict[str, Logged] = {}
        for run in experiment.tagged(_IDENTITY, identities):
            if run.status in ("FINISHED", "FAILED"):
                self._by_identity[run.tags[_IDENTITY]] = run
            else:
                experiment.delete(run.id)
        self._rivals: dict[str, list[Logged]] = defaultdict(list)
        for run in experiment.tagged(_SETTINGS, {subject.tags[_SETTINGS] for subject in subjects}):
            if run.tags[_IDENTITY] not in identities:
                self._rivals[run.tags[_SETTINGS]].append(run)

    def holds(self, subject: Subject) -> bool:
        """Whether a run has these numbers. hetbench 0.1 kept no digest of them."""
        run = self._by_identity.get(subject.tags[_IDENTITY])
        return run is not None and run.tags.get(_NUMBERS) in (None, subject.tags[_NUMBERS])

    def log(self, entry: Entry, content: Callable[[], Content]) -> str:
        """The id of the run that stands for this entry, which is new only if it must be.

        These numbers replace those of an earlier try, but never those of a later one.
        """
        identity = entry.subject.tags[_IDENTITY]
        if run := self._by_identity.get(identity):
            if self.holds(entry.subject):
                self._take_over(run, entry)
                return run.id
            if self._is_newer(run):
                return run.id
            self._experiment.delete(run.id)
        tags = self._tags_among_rivals(entry)
        tags[_LOOKS] = _looks(tags)
        run = Logged(self._experiment.add(tags, entry.params, content()), "FINISHED", tags)
        self._by_identity[identity] = run
        return run.id

    def _take_over(self, run: Logged, entry: Entry) -> None:
        """Of the sweeps that share a run, the latest has the say on its name and its links."""
        if self._is_newer(run):
            tags = {key: value for key, value in entry.tags.items() if key not in run.tags}
        else:
            tags = self._tags_among_rivals(entry)
        self._amend(run, tags, entry.params)

    def _tags_among_rivals(self, entry: Entry) -> dict[str, str]:
        """Marks the runs that this one supersedes, or this one if another supersedes it."""
        tags = entry.tags | entry.subject.tags
        tags |= {_STARTED: str(self._started), SUPERSEDED: "false"}
        for rival in self._rivals[tags[_SETTINGS]]:
            if self._is_newer(rival):
                if _supersedes(rival.tags, tags):
                    tags |= _marks(tags)
            elif _supersedes(tags, rival.tags):
                self._amend(rival, _marks(rival.tags), {})
        return tags

    def _amend(self, run: Logged, tags: dict[str, str], params: dict[str, str]) -> None:
        """What a user has renamed or described stays as they left it."""
        if run.tags.get(_LOOKS) == _looks(run.tags):
            tags = tags | {_LOOKS: _looks(run.tags | tags)}
        else:
            tags = tags | {key: run.tags[key] for key in _EDITABLE if key in run.tags}
        if changed := {key: value for key, value in tags.items() if run.tags.get(key) != value}:
            self._experiment.amend(run.id, changed, params)
            run.tags.update(changed)

    def _is_newer(self, run: Logged) -> bool:
        return float(run.tags.get(_STARTED, 0)) > self._started


def _supersedes(later: Mapping[str, str], earlier: Mapping[str, str]) -> bool:
    """Of two runs with the same settings. Fewer replicates of the same jobs outdate nothing."""
    return later[_KEYS] != earlier[_KEYS] or int(later[_REPLICATES]) > int(earlier[_REPLICATES])


def _marks(tags: Mapping[str, str]) -> dict[str, str]:
    """The mark and the code go first, since MLflow cuts off the end of a name."""
    if tags[SUPERSEDED] == "true":
        return {}
    code = _code(tags)
    return {SUPERSEDED: "true", NAME: f"old {code} {tags[NAME].replace(f' {code}', '')}"}


def _code(tags: Mapping[str, str]) -> str:
    return base64.b32encode(bytes.fromhex(tags[_IDENTITY])).decode()[:CODE_LENGTH].lower()


def _looks(tags: Mapping[str, str]) -> str:
    return digest([tags.get(key) for key in _EDITABLE])


def _methods(jobs: list[Job]) -> str:
    return digest([[job.labels.get(kind) for kind in OPTIONS] for job in jobs])


def digest(content: Any) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:24]
