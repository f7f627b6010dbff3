"""Which arms of a sweep compete with each other, and whether one of them is clearly ahead."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from hetbench.core.inference import frozen
from hetbench.core.inference.means import ARM, OPTIMISTIC
from hetbench.core.sweep import Sweep
from hetbench.core.words import OWN_STEPS_LABEL
from hetbench.numerics.multiple_testing import holm
from hetbench.reporting.gaps import Arm, Differences, Gap
from hetbench.reporting.tables import distinguishing, without_idle

_LEVEL = 0.05
# What makes two jobs' scores answer the same question.
_CIRCUMSTANCES = ("data", "generator", "seed", "validation", "metric")


@dataclass(frozen=True)
class Contest:
    setting: dict[str, Any]
    leader: Arm
    gaps: list[Gap]  # from the runner-up to the last
    is_clear: bool = False
    level: float = _LEVEL  # this contest's share of the risk of a false claim

    @property
    def lead(self) -> Gap:
        """Over the runner-up or, if the leader is not clear, the first that it may not beat."""
        return next(gap for gap in self.gaps if self.is_clear or not self._is_apart(gap))

    @property
    def clearly_behind(self) -> list[Gap]:
        return [gap for gap in self.gaps if self._is_apart(gap)]

    def _is_apart(self, gap: Gap) -> bool:
        """The leader was picked after the fact, so every pair counts as a comparison."""
        return gap.p < self.level / math.comb(len(self.gaps) + 1, 2)


def main_rows(sweep: Sweep, metric: str) -> pd.DataFrame:
    """A metric's honest estimates, if it has any, at the latest time that most of them reach."""
    rows = sweep.summary[(sweep.summary["metric"] == metric) & (sweep.summary["n"] > 0)]
    aside = [index for index, job in enumerate(sweep.jobs) if job.purpose or job.leak]
    honest = rows[~rows["job"].isin(aside) & ~rows["estimator"].isin(OPTIMISTIC)]
    rows = rows if honest.empty else honest
    if rows["time"].notna().any():
        rows = rows[rows["time"] == rows["time"].mode().max()]
    return _with_studies_pooled(sweep, rows)


def _with_studies_pooled(sweep: Sweep, rows: pd.DataFrame) -> pd.DataFrame:
    """A frozen model that met several studies competes with its pooled score."""
    influences = Differences.of(sweep, rows).influences
    for job, records in influences.items():
        own = rows[rows["job"] == job]
        found = frozen.intervals(records).dropna(subset="estimate")
        pooled = found[found["test"] == frozen.POOLED]
        if len(own) > 1 and len(pooled):
            mean, low, high = pooled[["estimate", "ci_low", "ci_high"]].iloc[0]
            one = own.head(1).assign(test=frozen.POOLED, mean=mean, ci_low=low, ci_high=high)
            rows = pd.concat([rows.drop(own.index), one])
    return rows


def contests(sweep: Sweep, rows: pd.DataFrame) -> list[Contest]:
    """One for each setting. Its leader is clear if a two-sided test sets it apart from every
    rival, which needs no correction for their number (Hung and Fithian 2019)."""
    rows, keys = without_idle(rows, distinguishing(sweep, rows))
    competing = _competing(sweep, keys)
    settings = [key for key in keys if key not in competing]
    if OWN_STEPS_LABEL in competing and rows.groupby("model")[OWN_STEPS_LABEL].nunique().max() == 1:
        competing.remove(OWN_STEPS_LABEL)  # the model's name says it
    if rows["estimator"].isin(OPTIMISTIC).all() and "estimator" not in keys:
        settings.append("estimator")
    if (rows["test"] == frozen.POOLED).any() and "test" not in keys:
        settings.append("test")
    differences = Differences.of(sweep, rows)
    lower_is_better = sweep.manifest.metrics[differences.metric].direction == "lower"
    fields: dict[str, tuple[dict[str, Any], list[Arm]]] = {}
    for row in rows.to_dict("records"):
        setting = {key: row[key] for key in settings}
        fields.setdefault(repr(setting), (setting, []))[1].append(_arm(row, competing))
    for _, arms in fields.values():
        arms.sort(key=lambda arm: arm.mean, reverse=not lower_is_better)
    pairs = [(arms[0], rival) for _, arms in fields.values() for rival in arms[1:]]
    gaps = iter(differences.gaps(pairs, lower_is_better))
    held = [
        Contest(setting, leader, list(islice(gaps, len(rivals))))
        for setting, (leader, *rivals) in fields.values()
    ]
    adjusted = holm(np.array([max((gap.p for gap in own.gaps), default=1.0) for own in held]))
    return [
        replace(contest, is_clear=bool(p < _LEVEL), level=_LEVEL / len(held))
        for contest, p in zip(held, adjusted, strict=True)
    ]


def _competing(sweep: Sweep, keys: list[str]) -> list[str]:
    """What a researcher chooses between: the methods, or else the training cohorts. Failing both,
    whatever else was swept, but for the ways to measure one and the same model."""
    alike: dict[str, list[dict[str, Any]]] = {}
    for job in sweep.jobs:
        alike.setdefault(repr([job.config[k] for k in _CIRCUMSTANCES]), []).append(job.labels)

    def is_method(key: str) -> bool:
        differs = (len({labels.get(key) for labels in own}) > 1 for own in alike.values())
        return key.partition(".")[0] in ("model", "preprocessor") or any(differs)

    if methods := [key for key in keys if is_method(key)]:
        return methods
    if "train" in keys:
        return ["train"]
    return [key for key in keys if key.partition(".")[0] not in ("validation", "metric", *ARM)]


def _arm(row: dict[str, Any], competing: list[str]) -> Arm:
    return Arm(
        labels={key: row[key] for key in competing},
        job=row["job"],
        cell=tuple(row[key] for key in ARM),
        mean=row["mean"],
        mcse=row["mcse"],
        replicates=row["n"],
        low=row["ci_low"],
        high=row["ci_high"],
    )
