from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from numpy.random import Generator as Rng

from hetbench.components.validations import kfold
from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, Folds, component
from hetbench.core.contracts import Validation
from hetbench.core.inference.means import average_held_out
from hetbench.core.resampling import Split

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "nested_kfold")
class NestedKFold(Validation):
    """K-fold cross-validation that always tunes within each training set, in its own inner folds.

    inner_folds: replaces the model's number of tuning folds.
    """

    folds: Folds = 5
    inner_folds: Folds = 5
    repeats: Count = 1

    def check(self, cohort: Cohort) -> None:
        self._outer().check(cohort)

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        return self._outer().splits(cohort, rng)

    def for_halves(self, replicates: int) -> Self:
        return replace(self, folds=min(self.folds, 5), repeats=1)

    def combine(self, scores: "DataFrame") -> "DataFrame":
        return average_held_out(scores, "nested_kfold")

    def _outer(self) -> kfold.KFold:
        return kfold.KFold(folds=self.folds, repeats=self.repeats)
