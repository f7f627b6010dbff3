"""Which arms of a sweep compete with each other, and whether one of them is clearly ahead."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.sweep import OWN_STEPS_LABEL, Sweep
from hetbench.numerics.multiple_testing import holm
from hetbench.reporting.tables import ARM, distinguishing, without_idle

_LEVEL = 0.05
_ROUNDING = 1e-12
# Scores of the training samples would reward overfitting.
_OPTIMISTIC = ("apparent", "original", "632")
# What makes two jobs' scores answer the same question.
_CIRCUMSTANCES = ("data", "generator", "seed", "validation", "metric")


@dataclass(frozen=True)
class Arm:
    """One row of the summary. `labels` tell it from its rivals."""

    labels: dict[str, Any]
    job: int
    cell: tuple[str, ...]  # its training cohort, test cohort and estimator
    mean: float
    mcse: float
    replicates: int
    low: float
    high: float


@dataclass(frozen=True)
class Gap:
    """By how much the leader is ahead of a rival, on the same data. `p` is 1 if it is unknown."""

    rival: Arm
    size: float
    low: float = math.nan
    high: float = math.nan
    p: float = 1.0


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
    honest = rows[~rows["job"].isin(aside) & ~rows["estimator"].isin(_OPTIMISTIC)]
    rows = rows if honest.empty else honest
    return rows if rows["time"].isna().all() else rows[rows["time"] == rows["time"].mode().max()]


def contests(sweep: Sweep, rows: pd.DataFrame) -> list[Contest]:
    """One for each setting. Its leader is clear if a two-sided test sets it apart from every
    rival, which needs no correction for their number (Hung and Fithian 2019)."""
    rows, keys = without_idle(rows, distinguishing(sweep, rows))
    competing = _competing(sweep, keys)
    settings = [key for key in keys if key not in competing]
    if OWN_STEPS_LABEL in competing and rows.groupby("model")[OWN_STEPS_LABEL].nunique().max() == 1:
        competing.remove(OWN_STEPS_LABEL)  # the model's name says it
    if rows["estimator"].isin(_OPTIMISTIC).all() and "estimator" not in keys:
        settings.append("estimator")
    metric, time = rows[["metric", "time"]].iloc[0]
    lower_is_better = sweep.manifest.metrics[metric].direction == "lower"
    fields: dict[str, tuple[dict[str, Any], list[Arm]]] = {}
    for row in rows.to_dict("records"):
        setting = {key: row[key] for key in settings}
        fields.setdefault(repr(setting), (setting, []))[1].append(_arm(row, competing))
    for _, arms in fields.values():
        arms.sort(key=lambda arm: arm.mean, reverse=not lower_is_better)
    pairs = [(arms[0], rival) for _, arms in fields.values() for rival in arms[1:]]
    gaps = iter(_Differences(sweep, metric, time).gaps(pairs, lower_is_better))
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


def _gap(leader: Arm, rival: Arm, found: dict[str, Any]) -> Gap:
    if not found.get("se", 0) > _ROUNDING:
        return Gap(rival, abs(leader.mean - rival.mean))
    # Where fits failed, the replicates that both have can favor the rival.
    p = found["p"] if found["mean"] > 0 else 1.0
    return Gap(rival, found["mean"], found["low"], found["high"], p)


@dataclass(frozen=True)
class _Differences:
    """Paired differences in one metric at one time."""

    sweep: Sweep
    metric: str
    time: float

    def gaps(self, pairs: list[tuple[Arm, Arm]], lower_is_better: bool) -> list[Gap]:
        """For each pair of a leader and a rival."""
        ordered = [(rival, leader) for leader, rival in pairs] if lower_is_better else pairs
        if self.sweep.jobs[0].observed or not pairs:
            found = [self._observed(*pair) for pair in ordered]
        else:
            found = self._simulated(ordered)
        return [_gap(*pair, own) for pair, own in zip(pairs, found, strict=True)]

    def _simulated(self, pairs: list[tuple[Arm, Arm]]) -> list[dict[str, Any]]:
        """All at once, since there may be thousands."""
        rows = self._own(self.sweep.table("replicates", metric=self.metric))
        values = by_replicate(rows, ["job", *ARM])
        higher, lower = (
            values[[(arm.job, *arm.cell) for arm in arms]].to_numpy()
            for arms in zip(*pairs, strict=True)
        )
        return Estimates.of(pd.DataFrame(higher - lower), None, None).table().to_dict("records")

    def _observed(self, higher: Arm, lower: Arm) -> dict[str, Any]:
        if not any(self.sweep.jobs[arm.job].frozen for arm in (higher, lower)):
            found = (self._estimates_of(higher) - self._estimates_of(lower)).table()
        elif {higher.job, lower.job} <= self._influences.keys():
            test = higher.cell[ARM.index("test")]
            first, second = (self._influences[arm.job] for arm in (lower, higher))
            found = frozen.contrasts(first[first["test"] == test], second[second["test"] == test])
            found = found.rename(columns={"estimate": "mean", "ci_low": "low", "ci_high": "high"})
        else:
            return {}
        return next(iter(found.to_dict("records")), {})

    def _estimates_of(self, arm: Arm) -> Estimates:
        def own(table: pd.DataFrame) -> pd.DataFrame:
            return table.iloc[:, [table.columns.get_loc(arm.cell)]].set_axis(["value"], axis=1)

        return self._estimates[arm.job].reshaped(own)

    @cached_property
    def _estimates(self) -> dict[int, Estimates]:
        return read_estimates(self.sweep, "replicates", lambda t: by_replicate(self._own(t), ARM))

    @cached_property
    def _influences(self) -> dict[int, pd.DataFrame]:
        return {job: self._own(rows) for job, rows in self.sweep.by_job(frozen.TABLE)}

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows["metric"] == self.metric]
        return rows if math.isnan(self.time) else rows[rows["time"] == self.time]
