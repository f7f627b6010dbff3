"""A job's estimates with their uncertainty. Every mean and paired difference goes through here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hetbench.core.inference.intervals import (
    UNBOUNDED,
    Interval,
    interval_from_halves,
    margin,
    p_value,
)
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

# A table of a sweep's folder with this prefix holds the same as its namesake, but for the halves.
HALF = "half_"
# The table with each observed job's `Sampling`.
SAMPLING = "sampling"
Reshape = Callable[["DataFrame"], "DataFrame"]


@dataclass(frozen=True)
class Sampling:
    """How an observed job's halves fared. `obstacle` is why estimates lack them, if any do."""

    obstacle: str
    empty_share: float = 0.0


_BEFORE_HALVES = Sampling("an earlier hetbench made this sweep; run it again")
_FROZEN = Sampling("a single fit on new studies has no halves; per_study.csv has its intervals")
_ONE_LACKS = "the two estimates lack halves of the patients in common"


@dataclass(frozen=True, eq=False)
class Estimates:
    """`replicates` has a row per replicate and a column per quantity.

    Simulated replicates hold new patients, so their spread is all the uncertainty. Those of an
    observed cohort differ only in their splits. It has `sampling`, and `halves` with the same
    columns and a row per half of the patients.
    """

    replicates: "DataFrame"
    halves: "DataFrame"
    sampling: Sampling | None = None

    @classmethod
    def of(
        cls, replicates: "DataFrame", halves: "DataFrame | None", sampling: Sampling | None
    ) -> "Estimates":
        """Fills in the halves that are missing, so that they stay in pairs."""
        if halves is None or halves.empty:
            return cls(replicates, replicates[:0], sampling)
        every = range(2 * (halves.index.max() // 2 + 1))
        return cls(replicates, halves.reindex(every, columns=replicates.columns), sampling)

    @classmethod
    def joined(cls, parts: Mapping[str, "Estimates"], level: str) -> "Estimates":
        """The quantities of several jobs side by side, under their keys in a new `level`."""
        import pandas as pd

        samplings = [part.sampling for part in parts.values() if part.sampling]
        return cls.of(
            pd.concat({key: part.replicates for key, part in parts.items()}, axis=1, names=[level]),
            pd.concat({key: part.halves for key, part in parts.items()}, axis=1, names=[level]),
            max(samplings, key=lambda sampling: sampling.empty_share, default=None),
        )

    def reshaped(self, reshape: Reshape) -> "Estimates":
        """With the same done to the columns of both tables."""
        return replace(self, replicates=reshape(self.replicates), halves=reshape(self.halves))

    def __sub__(self, other: "Estimates") -> "Estimates":
        """The paired difference, in the quantities and replicates that both have."""
        sampling = None
        if self.sampling and other.sampling:
            same = self.sampling.obstacle == other.sampling.obstacle
            sampling = Sampling(
                self.sampling.obstacle if same else _ONE_LACKS,
                max(self.sampling.empty_share, other.sampling.empty_share),
            )
        gaps = _less(self.replicates, other.replicates)
        return Estimates.of(gaps, _less(self.halves, other.halves), sampling)

    def table(self, scales: Mapping[str, Scale] | None = None) -> "DataFrame":
        """Per quantity: the `mean` of `n` replicates, its `mcse`, and an `Interval`'s fields.

        `scales` are by metric, for quantities that have a level of that name.
        """
        import pandas as pd

        values = self.replicates
        table = pd.DataFrame({"mean": values.mean(), "mcse": values.sem(), "n": values.count()})
        mean, error, freedom = table["mean"], table["mcse"], table["n"] - 1
        if self.sampling is None:
            reach, p = margin(error, freedom), p_value(mean, error, freedom)
            return table.assign(low=mean - reach, high=mean + reach, se=error, p=p, note="")
        own_scales = [UNBOUNDED] * len(table)
        if scales:
            own_scales = [scales[name] for name in table.index.get_level_values("metric")]
        halves, sampling = self.halves.to_numpy(float).T, self.sampling
        intervals = [
            interval_from_halves(*own, sampling.empty_share, sampling.obstacle)
            for own in zip(mean, halves, own_scales, strict=True)
        ]
        found = pd.DataFrame(intervals, table.index, list(Interval._fields))
        return table.assign(**{name: found[name].to_numpy() for name in Interval._fields})


def by_replicate(rows: "DataFrame", quantity: list[str]) -> "DataFrame":
    """The mean `value`, with a row per replicate and a column per combination of `quantity`."""
    cells = rows.groupby(["replicate", *quantity], dropna=False, observed=True, sort=False)
    means = cells["value"].mean().reset_index()
    return means.pivot(index="replicate", columns=quantity, values="value")


def read_estimates(sweep: Sweep, name: str, reshape: Reshape) -> dict[int, Estimates]:
    """By job, from a stored table. `reshape` turns a job's rows into a table like `by_replicate`'s;
    a job for which that is empty is left out."""
    halves = {job: reshape(rows) for job, rows in sweep.by_job(HALF + name)}
    samplings = {
        job: Sampling(rows["obstacle"].item(), rows["empty_share"].item())
        for job, rows in sweep.by_job(SAMPLING)
    }
    samplings |= {index: _FROZEN for index, job in enumerate(sweep.jobs) if job.frozen}
    estimates = {}
    for job, rows in sweep.by_job(name):
        if not (replicates := reshape(rows)).empty:
            sampling = samplings.get(job, _BEFORE_HALVES) if sweep.jobs[job].observed else None
            estimates[job] = Estimates.of(replicates, halves.get(job), sampling)
    return estimates


def _less(first: "DataFrame", second: "DataFrame") -> "DataFrame":
    first, second = first.align(second, join="inner")
    return first - second
