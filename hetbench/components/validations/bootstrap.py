from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.validations import corrections
from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, component
from hetbench.core.contracts import Tune, Validation
from hetbench.core.inference.means import average, average_held_out
from hetbench.core.resampling import Split, Test, patients

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "bootstrap")
class Bootstrap(Validation):
    """Fit to samples of the patients drawn with replacement. One set of fits gives six estimators.

    `apparent` scores the fit to everyone on everyone. `original` scores each bootstrap fit on
    everyone, and `out_of_bag` on those it did not see. `632` and `632plus` weigh the out-of-bag
    against the apparent score (Efron and Tibshirani 1997). `optimism_corrected` takes from the
    apparent score the mean gap between a fit's own sample and everyone (Harrell et al. 1996).

    tune: `once` tunes on the whole cohort before resampling, which leaks.
    """

    samples: Count = 100
    tune: Tune = "per_fit"

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        yield corrections.apparent_split(cohort)
        everyone, patient = np.arange(len(cohort)), patients(cohort)
        count = patient.max() + 1
        for _ in range(self.samples):
            counts = np.bincount(rng.integers(count, size=count), minlength=count)[patient]
            tests = (
                Test("original", everyone),
                Test("in_bag", np.repeat(everyone, counts)),
                Test("held_out", np.flatnonzero(counts == 0)),
            )
            yield Split(counts.astype(float), tests)

    def for_halves(self, replicates: int) -> Self:
        return replace(self, samples=min(self.samples * replicates, 10))

    def combine(self, scores: "DataFrame") -> "DataFrame":
        import pandas as pd

        predictive = scores[~scores["of_fit"]]
        estimates = [
            average(scores, "apparent", "apparent"),
            average(predictive, "original", "original"),
            out_of_bag := average_held_out(scores, "out_of_bag"),
            *corrections.point_632(predictive, out_of_bag),
            corrections.optimism_corrected(predictive),
        ]
        return pd.concat(estimates, ignore_index=True)
