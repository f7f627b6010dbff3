"""A job's estimates with their uncertainty. Every mean and paired difference goes through here."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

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
    from pandas import DataFrame, Index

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
        cls,
        replicates: "DataFrame",
        halves: "DataFrame | None" = None,
        sampling: Sampling | None = None,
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

    def pick(self, columns: Any) -> "Estimates":
        return self.reshaped(lambda table: table[list(columns)])

    def averaged(self) -> "Estimates":
        """One quantity, whose mean is that of all the quantities' means.

        A quantity keeps its weight where some replicates lack it: the others stand in for them.
        """
        values = self.replicates.dropna(how="all")
        deviations = (values - values.mean()) * len(values) / values.count()
        return replace(
            self,
            replicates=(values.mean() + deviations.fillna(0)).mean(axis=1, skipna=False).to_frame(),
            halves=self.halves.mean(axis=1, skipna=False).to_frame(),
        )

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
        halves = None if self.halves.empty else _less(self.halves, other.halves)
        return Estimates.of(gaps, halves, sampling)

    def table(self, scales: Mapping[str, Scale] | None = None) -> "DataFrame":
        """Per quantity: the `mean` of `n` replicates, its `mcse`, and an `Interval`'s fields.

        `scales` are by metric, for quantities that have a level of that name.
        """
        import pandas as pd

        quantities, values = self.replicates.columns, self.replicates.to_numpy(float)
        n = np.count_nonzero(~np.isnan(values), axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = np.nansum(values, axis=0) / n
            error = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (n - 1) / n)
            reach, p = margin(error, n - 1), p_value(mean, error, n - 1)
        table = {"mean": mean, "mcse": error, "n": n}
        if self.sampling is None:
            table |= {"low": mean - reach, "high": mean + reach, "se": error, "p": p, "note": ""}
            return pd.DataFrame(table, quantities)
        own_scales = [UNBOUNDED] * len(quantities)
        if scales:
            own_scales = [scales[name] for name in quantities.get_level_values("metric")]
        halves, sampling = self.halves.to_numpy(float).T, self.sampling
        intervals = [
            interval_from_halves(*own, sampling.empty_share, sampling.obstacle)
            for own in zip(mean, halves, own_scales, strict=True)
        ]
        table |= {name: [own[k] for own in intervals] for k, name in enumerate(Interval._fields)}
        return pd.DataFrame(table, quantities)


def by_replicate(rows: "DataFrame", quantity: list[str]) -> "DataFrame":
    """The mean `value`, with a row per replicate and a column per combination of `quantity`.

    pandas' `pivot_table` does the same, but takes milliseconds for each of thousands of jobs.
    """
    import pandas as pd

    row, replicates = pd.factorize(rows["replicate"], sort=True)
    column, quantities = _combinations(rows, quantity)
    values, shape = rows["value"].to_numpy(float), (len(replicates), len(quantities))
    defined = ~np.isnan(values)
    cells, size = (row * shape[1] + column)[defined], shape[0] * shape[1]
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, values[defined], size) / np.bincount(cells, minlength=size)
    return pd.DataFrame(means.reshape(shape), replicates.rename("replicate"), quantities)


def _combinations(rows: "DataFrame", keys: list[str]) -> tuple[ndarray, "Index"]:
    """Each row's place among the distinct values: sorted for one key, and else as they appear."""
    import pandas as pd

    if len(keys) == 1:
        places, values = pd.factorize(rows[keys[0]], sort=True, use_na_sentinel=False)
        return places, values.rename(keys[0])
    codes, levels = zip(*(pd.factorize(rows[key], sort=True) for key in keys), strict=True)
    every = np.ravel_multi_index([own + 1 for own in codes], [len(own) + 1 for own in levels])
    places = pd.factorize(every)[0]
    firsts = np.unique(places, return_index=True)[1]
    distinct = [own[firsts] for own in codes]
    return places, pd.MultiIndex(levels, distinct, names=keys, verify_integrity=False)


def read_estimates(
    sweep: Sweep, name: str, reshape: Reshape, jobs: Collection[int] | None = None
) -> dict[int, Estimates]:
    """For these or else all jobs, from a stored table. `reshape` turns a job's rows into a table
    like `by_replicate`'s; a job for which that is empty is left out."""
    jobs = range(len(sweep.jobs)) if jobs is None else jobs
    halves = {job: reshape(rows) for job, rows in sweep.by_job(HALF + name) if job in jobs}
    samplings = {
        job: Sampling(rows["obstacle"].item(), rows["empty_share"].item())
        for job, rows in sweep.by_job(SAMPLING)
    }
    samplings |= {index: _FROZEN for index, job in enumerate(sweep.jobs) if job.frozen}
    estimates = {}
    for job, rows in sweep.by_job(name):
        if job in jobs and not (replicates := reshape(rows)).empty:
            sampling = samplings.get(job, _BEFORE_HALVES) if sweep.jobs[job].observed else None
            estimates[job] = Estimates.of(replicates, halves.get(job), sampling)
    return estimates


def _less(first: "DataFrame", second: "DataFrame") -> "DataFrame":
    first, second = first.align(second, join="inner")
    return first - second.to_numpy()
