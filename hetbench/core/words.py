"""Plain words for the code names in a sweep: its options, settings, metrics and columns."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from hetbench.core.follow_up import describe_time

if TYPE_CHECKING:
    from hetbench.core.job import Job
    from hetbench.core.sweep import Manifest, MetricInfo

# The label that shows the models' own preprocessing steps, where they differ.
OWN_STEPS_LABEL = "model.first"
# Keys whose values are names of options. Other text, such as a study's name, is the user's own.
_NAMED_IN_CODE = ("generator", "preprocessor", "model", "validation", "estimator", "scenario")
# Keys that take the same values as another.
_LIKE = {OWN_STEPS_LABEL: "preprocessor", "test": "train", "role": "estimator"}
_MOST_TIMES_LISTED = 5


@cache
def glossary() -> dict[str, Any]:
    """The words for hetbench's own names."""
    text = Path(__file__).with_name("words.yaml").read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def label(value: Any) -> str:
    """A setting's value as it is written, or a dash if there is none."""
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return "–"
    return f"{value:g}" if isinstance(value, float) else str(value)


def clock(seconds: float) -> str:
    """A duration, such as `1:02:30`."""
    return str(timedelta(seconds=round(seconds)))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_sentence(title: str) -> str:
    """A title for the middle of a sentence. Abbreviations and people's names keep their case."""
    first = title.partition(" ")[0]
    is_name = first in glossary()["names"] or first.endswith("'s") or not first[1:].islower()
    return title if is_name else title[:1].lower() + title[1:]


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Such as `a, b and c`, with semicolons if the items have commas."""
    *others, last = [*items] or [""]
    if any(", " in re.sub(r"\(.*?\)", "", item) for item in [*others, last]):
        return "; ".join([*others, f"{conjunction} {last}"]) if others else last
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def shortened(paths: list[str]) -> list[str]:
    """As few of their last parts as tell them apart."""
    parts = [PurePath(path).parts for path in paths]
    for count in range(1, max(map(len, parts), default=0)):
        names = ["/".join(own[-count:]) for own in parts]
        if len(set(names)) == len(set(paths)):
            return names
    return paths


@dataclass(frozen=True)
class Words:
    """All words suit the middle of a sentence; `capitalized` makes a heading of them.

    `own` comes before the glossary. It maps a key (`generator.n`), a value (`same_model`) or both
    (`signal=none`) to words, and is filled by the trait `report_words` and the key `words`.
    """

    own: Mapping[str, str] = field(default_factory=dict)
    metrics: Mapping[str, "MetricInfo"] = field(default_factory=dict)
    time_unit: str | None = None
    folds: Mapping[str, int] = field(default_factory=dict)  # of each validation, if jobs agree
    settings: Collection[str] = ()  # the keys that label the jobs

    @classmethod
    def of(cls, manifest: "Manifest") -> "Words":
        words = cls.of_jobs(manifest.jobs)
        own = {**manifest.words, **words.own}
        return replace(words, own=own, metrics=manifest.metrics, time_unit=manifest.time_unit)

    @classmethod
    def of_jobs(cls, jobs: Sequence["Job"]) -> "Words":
        """Those that the configuration alone gives."""
        paths = [str(path) for job in jobs if (path := job.labels.get("data.path"))]
        names = zip(paths, shortened(paths), strict=True)
        own = {f"data.path={path}": name for path, name in names}
        own |= {str(code): str(text) for code, text in (jobs[0].config.get("words") or {}).items()}
        seen = defaultdict(set)
        for job in jobs:
            seen[job.labels.get("validation", "")].add(job.setting("validation.folds"))
        folds = {name: counts.pop() for name, counts in seen.items() if len(counts) == 1}
        return cls(own, folds=folds, settings=list(jobs[0].labels))

    def key(self, key: str) -> str:
        """A setting or a table's column: `generator.n` gives `patients`."""
        if key in self.own:
            return self.own[key]
        if key in self.metrics:
            return self.metric(key)
        if key == "time" and self.time_unit:
            return f"time ({self.time_unit})"
        if known := glossary()["keys"].get(key):
            return str(known)
        stem, _, ending = key.rpartition("_")
        if stem and ending in ("mcse", "se", "low", "high"):
            return f"{self.key(stem)}, {self.key(ending)}"
        kind, _, setting = key.partition(".")
        plain = setting if kind in (*_NAMED_IN_CODE, "data") and setting else key
        return plain.replace("_", " ")

    def value(self, key: str, value: Any) -> str:
        """What a key was set to: `model` and `ridge` give `ridge regression`."""
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        text, kind = label(value), _LIKE.get(key, key)
        if given := self.own.get(f"{kind}={text}"):
            return given
        if key == "time" and text != label(None) and not isinstance(value, str):
            return self.time(value)
        if not isinstance(value, str):
            return text
        if key == "metric" and value in self.metrics:
            return self.metric(value)
        if value in self.own and "." not in value and value != key:
            return self.own[value]
        if known := glossary()["values"].get(kind, {}).get(value):
            return known.format(folds=self.folds.get(value) or "k")
        if kind == "estimator":
            return self.value("validation", value)
        if kind == "model" and " after " in value:  # see `with_steps_in_model`
            model, _, steps = value.partition(" after ")
            return f"{self.value(kind, model)} after {self.value('preprocessor', steps)}"
        if kind in ("preprocessor", "model") and "+" in value:
            return ", then ".join(self.value(kind, step) for step in value.split("+"))
        return value.replace("_", " ") if kind in _NAMED_IN_CODE else value

    def term(self, key: str, value: Any) -> str:
        """A value that is understood without its column: `lasso`, or `patients: 100`."""
        words = self.value(key, value)
        if key in ("train", "test"):
            return f"{'trained' if key == 'train' else 'tested'} on {words}"
        if key == OWN_STEPS_LABEL:
            return "" if value == "none" else f"after {words}"
        is_setting = ("." in key or key in self.settings) and key not in _NAMED_IN_CODE
        if key == "time" or (isinstance(value, str) and (words != value or not is_setting)):
            return f"no {self.key(key)}" if words == "none" else words
        return f"{self.key(key)}: {words}"

    def part(self, validation: Any, estimator: Any) -> str | None:
        """The name of one of a validation's estimates, if the validation's own would mislead."""
        return glossary()["parts"].get(validation, {}).get(estimator)

    def arm(self, labels: Mapping[str, Any]) -> str:
        """One name for some labels of a job or row, such as `lasso, patients: 100`."""
        given = {key: value for key, value in labels.items() if label(value) != label(None)}
        terms = {key: self.term(key, value) for key, value in given.items()}
        if {"train", "test"} <= terms.keys():
            terms["train"] = " → ".join(self.value(key, given[key]) for key in ("train", "test"))
            del terms["test"]
        if part := self.part(given.get("validation"), given.get("estimator")):
            terms["validation"] = terms["estimator"] = part
        if "estimator" in terms and terms["estimator"] in terms.get("validation", ""):
            del terms["estimator"]
        if {"model", "preprocessor"} <= terms.keys():
            terms["model"] += f" with {terms.pop('preprocessor')}"
        return ", ".join(dict.fromkeys(filter(None, terms.values())))

    def job(self, job: "Job", keys: Iterable[str]) -> str:
        """A job's name by these of its labels, usually `sweep.varying`, or else by its model."""
        return self.arm({key: job.labels[key] for key in keys}) or self.term(
            "model", job.labels["model"]
        )

    def recipe(self, name: str) -> str:
        """One of a search, whose name is its learner's, after its selector's if it has one."""
        selector, _, learner = name.rpartition(" + ")
        words = self.value("model", learner)
        if selector in ("", "none", "all"):
            return words
        return f"{words} after {self.value('preprocessor', selector)}"

    def time(self, time: float) -> str:
        """Such as `5 years`, or `time 60` if the data do not state their unit."""
        return describe_time(time, self.time_unit)

    def times(self, times: Iterable[float]) -> str:
        """Such as `1 year and 5 years`, or `20 times up to 5 years`."""
        ordered = sorted(times)
        if len(ordered) > _MOST_TIMES_LISTED:
            return f"{len(ordered)} times up to {self.time(ordered[-1])}"
        if self.time_unit is None and len(ordered) > 1:
            return f"times {listed(f'{time:g}' for time in ordered)}"
        return listed(map(self.time, ordered))

    def metric(self, name: str, time: float = math.nan) -> str:
        """A metric with its time or horizon: `Brier score at 5 years`."""
        if name not in self.metrics:
            return name.replace("_", " ")
        info = self.metrics[name]
        words = in_sentence(info.title)
        if sum(other.title == info.title for other in self.metrics.values()) > 1:
            words += f" [{name}]"
        if not math.isnan(time):
            return f"{words} at {self.time(time)}"
        return f"{words} up to {self.time(info.horizon)}" if info.horizon else words
