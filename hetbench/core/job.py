"""One cell of a sweep's grid, as the record that its folder keeps."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from typing import Any

OPTIONS = ["generator", "preprocessor", "model", "validation"]
# Keys that hold for a whole command, and do not affect any score.
COMMAND_KEYS = (
    "experiment", "output", "workers", "dry_run", "analysis", "baselines", "executor", "plugins",
    "replay", "objective", "precision", "max_replicates", "recompute", "fit_timeout",
    "interval_splits", "words",
)  # fmt: skip
# A longer mapping is data, such as a signature's weights, rather than settings.
_MOST_SETTINGS = 50


@dataclass(frozen=True)
class Job:
    """One configuration. `labels` has its option names and swept values."""

    labels: dict[str, Any]
    config: dict[str, Any]
    key: str = ""
    observed: bool = False
    frozen: bool = False  # one fit is scored on real studies that it did not learn from
    leak: bool = False
    fits: int = 0  # over all replicates
    features: int = 0
    data_digest: str = ""
    private: list[str] = field(default_factory=list)  # keys whose values may identify patients
    purpose: str = ""  # why an analysis added this job, if it stands outside the grid
    named_metrics: list[str] = field(default_factory=list)  # keys of those that the user chose
    records: list[str] = field(default_factory=list)  # the recording metrics that apply to it

    def setting(self, key: str) -> Any:
        """A label or, failing that, the configured value under a dotted key; None if neither."""
        if key in self.labels:
            return self.labels[key]
        node: Any = self.config
        for part in key.split("."):
            node = node.get(part) if isinstance(node, dict) else None
        return node

    def is_private(self, key: str) -> bool:
        """Whether the value under this dotted key is, holds or is part of a private one."""
        return any(
            f"{key}.".startswith(f"{own}.") or own.startswith(f"{key}.") for own in self.private
        )

    @property
    def draws(self) -> str:
        """Equal for jobs that meet the same cohorts."""
        return repr([self.config[key] for key in ("data", "generator", "seed")])

    def with_settings(self, settings: dict[str, Any]) -> "Job":
        """A copy with new values under dotted keys, which then label it."""
        config = copy.deepcopy(self.config)
        for key, value in settings.items():
            *parents, leaf = key.split(".")
            reduce(getitem, parents, config)[leaf] = value
        labels = {key: value for key, value in settings.items() if key != "replicates"}
        return replace(self, labels=self.labels | labels, config=config)

    def labelled_by(self, keys: Iterable[str]) -> "Job":
        found = {key: self.setting(key) for key in keys}
        labels = {k: str(v) if isinstance(v, list | dict) else v for k, v in found.items()}
        return replace(self, labels=labels)

    def flat_config(self) -> Iterator[tuple[str, Any]]:
        """The settings that can affect a score, under their dotted keys."""
        pending = [(k, v) for k, v in reversed(self.config.items()) if k not in COMMAND_KEYS]
        while pending:
            key, value = pending.pop()
            if isinstance(value, dict) and len(value) <= _MOST_SETTINGS:
                pending += [(f"{key}.{name}", inner) for name, inner in reversed(value.items())]
            else:
                yield key, value


def varying_labels(jobs: Sequence[Job]) -> list[str]:
    """The keys of the labels that take more than one value among these jobs."""
    return [key for key in jobs[0].labels if len({job.labels[key] for job in jobs}) > 1]
