from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, Fraction, component
from hetbench.core.contracts import Tune, Validation
from hetbench.core.inference.means import average_held_out
from hetbench.core.resampling import Split, balancing_strata, check_fraction, patients, pick

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "holdout")
class Holdout(Validation):
    """Train on a random part of the patients, and score on the rest.

    fraction: the share that trains.
    repeats: fresh splits per replicate.
    stratify: balance the parts by event status and study.
    tune: `once` tunes on the whole cohort before splitting, which leaks.
    """

    fraction: Fraction = 0.7
    repeats: Count = 1
    stratify: bool = True
    tune: Tune = "per_fit"

    def check(self, cohort: Cohort) -> None:
        check_fraction(cohort, self.fraction)

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        groups, strata = patients(cohort), balancing_strata(cohort) * self.stratify
        for _ in range(self.repeats):
            yield Split.holding_out(np.logical_not(pick(groups, strata, self.fraction, rng)))

    def for_halves(self, replicates: int) -> Self:
        return replace(self, repeats=min(self.repeats * replicates, 5))

    def combine(self, scores: "DataFrame") -> "DataFrame":
        return average_held_out(scores, "holdout")
