"""By how much one arm of a sweep is ahead of another, on the same data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.inference.means import ARM
from hetbench.core.sweep import Sweep

_ROUNDING = 1e-12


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


def _gap(leader: Arm, rival: Arm, found: dict[str, Any]) -> Gap:
    if not found.get("se", 0) > _ROUNDING:
        return Gap(rival, abs(leader.mean - rival.mean))
    # Where fits failed, the replicates that both have can favor the rival.
    p = found["p"] if found["mean"] > 0 else 1.0
    return Gap(rival, found["mean"], found["low"], found["high"], p)


@dataclass(frozen=True)
class Differences:
    """Paired differences in one metric at one time."""

    sweep: Sweep
    metric: str
    time: float

    @classmethod
    def of(cls, sweep: Sweep, rows: pd.DataFrame) -> "Differences":
        return cls(sweep, *rows[["metric", "time"]].iloc[0])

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
        return Estimates.of(pd.DataFrame(higher - lower)).table().to_dict("records")

    def _observed(self, higher: Arm, lower: Arm) -> dict[str, Any]:
        if not any(self.sweep.jobs[arm.job].frozen for arm in (higher, lower)):
            found = (self._estimates_of(higher) - self._estimates_of(lower)).table()
        elif {higher.job, lower.job} <= self.influences.keys():
            first, second = (self.influences[arm.job] for arm in (lower, higher))
            found = frozen.contrasts(first, second)
            found = found[found["test"] == higher.cell[ARM.index("test")]]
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
    def influences(self) -> dict[int, pd.DataFrame]:
        return {job: self._own(rows) for job, rows in self.sweep.by_job(frozen.TABLE)}

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows["metric"] == self.metric]
        return rows if math.isnan(self.time) else rows[rows["time"] == self.time]
