from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Validation
from hetbench.core.estimates import average
from hetbench.core.resampling import Split, Test

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "external")
class External(Validation):
    """Fit to each training cohort, and score on each of the generator's independent cohorts."""

    needs = {"external"}

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        yield Split(np.ones(len(cohort)), (Test("external"),))

    def combine(self, scores: "DataFrame") -> "DataFrame":
        return average(scores, "external", "external")
