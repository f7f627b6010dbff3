from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, Folds, component
from hetbench.core.contracts import Tune, Validation
from hetbench.core.errors import SettingError
from hetbench.core.inference.means import average_held_out
from hetbench.core.resampling import Split, balancing_strata, deal, patients

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "kfold")
class KFold(Validation):
    """K-fold cross-validation. Each fold is scored on its own, and the scores are averaged.

    repeats: fresh partitions per replicate.
    stratify: balance the folds by event status and study.
    group: keep all rows of a patient in one fold.
    tune: `once` tunes on the whole cohort before splitting, which leaks.
    """

    folds: Folds = 10
    repeats: Count = 1
    stratify: bool = True
    group: bool = True
    tune: Tune = "per_fit"

    def check(self, cohort: Cohort) -> None:
        if (count := self._groups(cohort).max() + 1) < self.folds:
            raise SettingError("folds", self.folds, f"there are only {count} patients. Use fewer.")

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        strata = balancing_strata(cohort) * self.stratify
        for _ in range(self.repeats):
            fold = deal(self._groups(cohort), strata, rng) % self.folds
            yield from (Split.holding_out(fold == k) for k in range(self.folds))

    def for_halves(self, replicates: int) -> Self:
        return replace(self, folds=min(self.folds, 5), repeats=1)

    def combine(self, scores: "DataFrame") -> "DataFrame":
        return average_held_out(scores, "kfold")

    def _groups(self, cohort: Cohort) -> np.ndarray:
        return patients(cohort) if self.group else np.arange(len(cohort))
