"""What the forest and the boosted trees share."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy import ndarray

from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Bounds
from hetbench.core.errors import FitFailed, SettingError
from hetbench.core.portable import portable
from hetbench.numerics.timeline import Timeline
from hetbench.numerics.trees.bins import MOST_BINS
from hetbench.numerics.trees.growing import Trees

# As in scikit-learn: a whole number is a count, a decimal number is a share, and None is all.
Amount = int | float | str | None
BinCount = Annotated[int, Bounds(2, MOST_BINS)]
TreeCount = Annotated[int, Bounds(1, 100_000)]
_FEATURE_RULES = {"sqrt": math.sqrt, "log2": math.log2}

portable("trees")(Trees)


def check_amount(field: str, amount: Amount, *, rules: bool = False) -> None:
    count = type(amount) is int and amount >= 1
    share = isinstance(amount, float) and 0 < amount <= 1
    if not (amount is None or count or share or (rules and amount in tuple(_FEATURE_RULES))):
        named = "sqrt, log2, " if rules else ""
        problem = f"must be {named}a count such as 20, a share such as 0.5, or null for all."
        raise SettingError(field, amount, problem)


def count_of(amount: Amount, total: int) -> int:
    """How many of `total`: at least one, if there is any."""
    if amount is None or total == 0:
        return total
    if isinstance(amount, str):
        wanted = _FEATURE_RULES[amount](total)
    else:
        wanted = amount * total if isinstance(amount, float) else amount
    return min(max(int(wanted), 1), total)


def tree_timeline(cohort: Cohort) -> Timeline:
    """In a binary outcome's timeline, the cases are events and all times are equal."""
    if cohort.outcome.kind in TIMED:
        return timeline_of(cohort, "breslow")
    return Timeline(np.zeros(len(cohort)), cohort.outcome.status, efron=False)


@portable("tree_ensemble")
@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees, with the features that they use. `trees.feature` counts among those."""

    trees: Trees
    features: ndarray
    columns: ndarray  # where the features were in training
    gains: ndarray

    @classmethod
    def of(cls, cohort: Cohort, trees: Trees, gains: ndarray) -> "Ensemble":
        """From trees on all the cohort's features, and each feature's gain."""
        columns = np.flatnonzero(gains)
        renumbered = trees._replace(feature=columns.searchsorted(trees.feature))
        return cls(renumbered, cohort.features[columns], columns, gains[columns])

    @property
    def importances(self) -> dict[str, float]:
        """Each used feature's share of the gain of all splits, largest first."""
        order = np.argsort(-self.gains, kind="stable")
        shares = self.gains[order] / self.gains.sum()
        return dict(zip(self.features[order].tolist(), shares.tolist(), strict=True))

    def leaves(self, samples: Cohort) -> ndarray:
        return self.trees.leaves(self._values(samples))

    def total(self, samples: Cohort) -> ndarray:
        return self.trees.total(self._values(samples))

    def _values(self, samples: Cohort) -> ndarray:
        x = samples.x.take(samples.locate(self.features, self.columns), axis=1)
        # A comparison would silently send a missing value to the left.
        for column in np.flatnonzero(np.isnan(x).any(axis=0))[:1]:
            raise FitFailed(f"the feature {self.features[column]} is missing for some samples")
        return x
