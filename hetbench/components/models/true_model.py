from collections.abc import Sequence
from typing import ClassVar

from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.errors import Inapplicable
from hetbench.core.protocols import Fit


@component("model", "true_model")
class TrueModel:
    """The model that generated the outcomes: a ceiling. Use it without preprocessing."""

    needs: ClassVar = {"truth"}
    provides: ClassVar = {"signature", "probability"}
    tunes: ClassVar = False

    def check(self, cohort: Cohort) -> None:
        if cohort.truth is None or cohort.truth.model is None:
            raise Inapplicable("needs a generator with a true model, such as transcriptome.")

    def fit(self, cohort: Cohort, rng: Rng) -> Fit:
        assert cohort.truth is not None
        assert cohort.truth.model is not None
        return cohort.truth.model

    def fit_many(self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]) -> list[Fit]:
        return [self.fit(cohort, rng) for rng in rngs]
