"""Which features each resample selected, read from the stored signatures."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray

from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import Series

_READ: WeakKeyDictionary[Any, list["Selections"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Selections:
    """One arm's signatures: resample `fit[k]` selected `names[feature[k]]`.

    `replicate` has one entry per resample. In a simulation each replicate is a new cohort, whose
    resamples resemble each other, so the errors of frequencies come from comparing replicates.
    """

    job: int
    labels: dict[str, Any]
    name: str  # in words; empty if it is the only arm
    replicate: ndarray
    fit: ndarray
    feature: ndarray
    names: ndarray
    ranked: bool
    position: ndarray
    simulated: bool

    @property
    def fits(self) -> int:
        return len(self.replicate)

    @property
    def size(self) -> float:
        return len(self.fit) / self.fits

    @property
    def frequencies(self) -> "Series":
        """Of the features that were ever selected, the highest first."""
        import pandas as pd

        shares = pd.Series(
            np.bincount(self.feature, minlength=len(self.names)) / self.fits, self.names
        )
        return shares[shares > 0].sort_index().sort_values(ascending=False, kind="stable")

    @property
    def errors(self) -> "Series":
        """The Monte Carlo errors of `frequencies`; unknown from a single simulated cohort."""
        import pandas as pd

        shares = self.frequencies
        if not self.simulated:
            return (shares * (1 - shares) / self.fits) ** 0.5
        _, cohort, fits = np.unique(self.replicate, return_inverse=True, return_counts=True)
        if len(fits) < 2:
            return shares * np.nan
        # A cohort's residual is its count less its expected count. Most counts are zero, so the
        # squares are summed as if all were, and corrected for those that are not.
        pairs = pd.DataFrame({"feature": self.names[self.feature], "cohort": cohort[self.fit]})
        seen = pairs.value_counts().reset_index()
        expected = seen["feature"].map(shares) * fits[seen["cohort"]]
        correction = ((seen["count"] - expected) ** 2 - expected**2).groupby(seen["feature"]).sum()
        squares = (shares**2 * np.sum(fits**2) + correction[shares.index]).clip(lower=0)
        return (squares * len(fits) / (len(fits) - 1)) ** 0.5 / self.fits

    def indicators(self, names: list[str]) -> ndarray:
        """Shape (fits, names)."""
        chosen = np.zeros((self.fits, len(names)))
        for column, name in enumerate(names):
            chosen[self.fit[(self.names == name)[self.feature]], column] = 1
        return chosen

    def cut(self, top: int) -> "Selections":
        keep = self.position < top
        fit, feature, position = self.fit[keep], self.feature[keep], self.position[keep]
        return replace(self, fit=fit, feature=feature, position=position)


def selections_of(sweep: Sweep) -> list[Selections]:
    """Each arm's resamples, without the fit to everyone.

    A ranking is cut to the mean size of the arm that differs from it only in the model, so that
    the two can be compared.
    """
    if sweep not in _READ:
        arms = list(_read(sweep))
        _READ[sweep] = [_matched(arm, arms) if arm.ranked else arm for arm in arms]
    return _READ[sweep]


def _read(sweep: Sweep) -> Any:
    import pandas as pd

    for job, table in sweep.by_job("signatures"):
        by_cohort = table[table["role"] != "apparent"].groupby("train", sort=False)
        for train, rows in by_cohort:
            labels = {key: sweep.jobs[job].labels[key] for key in sweep.varying}
            labels |= {"train": train} if by_cohort.ngroups > 1 else {}
            first = rows["position"].to_numpy() == 0
            real = (rows["feature"] != "").to_numpy()
            codes, names = pd.factorize(rows["feature"][real])
            yield Selections(
                job,
                labels,
                sweep.words.arm(labels),
                replicate=rows["replicate"].to_numpy()[first],
                fit=(np.cumsum(first) - 1)[real],
                feature=codes,
                names=np.array(names, str),
                ranked=bool(rows["ranked"].any()),
                position=rows["position"].to_numpy()[real],
                simulated=not sweep.jobs[job].observed,
            )


def _matched(ranking: Selections, arms: list[Selections]) -> Selections:
    shared = {
        key: value for key, value in ranking.labels.items() if key != "model" and value is not None
    }
    for arm in arms:
        if not arm.ranked and all(
            arm.labels[key] in (value, None) for key, value in shared.items()
        ):
            return ranking.cut(max(round(arm.size), 1))
    return ranking
