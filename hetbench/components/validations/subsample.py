from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from numpy.random import Generator as Rng

from hetbench.components.validations import corrections
from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, Fraction, component
from hetbench.core.contracts import Tune, Validation
from hetbench.core.inference.means import average, average_held_out
from hetbench.core.resampling import Split, check_fraction, patients

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "subsample")
class Subsample(Validation):
    """Fit to many subsets of the patients, drawn without replacement and blind to the outcome.

    The estimators are `apparent` and `out_of_bag` and, if `fraction` is 0.632, `632` and `632plus`.

    tune: `once` tunes on the whole cohort before resampling, which leaks.
    """

    samples: Count = 100
    fraction: Fraction = 0.5
    tune: Tune = "per_fit"

    def check(self, cohort: Cohort) -> None:
        check_fraction(cohort, self.fraction)

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        yield corrections.apparent_split(cohort)
        patient = patients(cohort)
        count = int(patient.max()) + 1
        for _ in range(self.samples):
            yield Split.holding_out(rng.permutation(count)[patient] >= int(self.fraction * count))

    def for_halves(self, replicates: int) -> Self:
        return replace(self, samples=min(self.samples * replicates, 10))

    def combine(self, scores: "DataFrame") -> "DataFrame":
        import pandas as pd

        estimates = [
            average(scores, "apparent", "apparent"),
            average_held_out(scores, "out_of_bag"),
        ]
        if round(self.fraction, 3) == 0.632:
            estimates += corrections.point_632(scores[~scores["of_fit"]], estimates[1])
        return pd.concat(estimates, ignore_index=True)
