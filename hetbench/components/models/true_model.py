from collections.abc import Sequence

from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import BatchedModel, Fit
from hetbench.core.errors import Inapplicable


@component("model", "true_model")
class TrueModel(BatchedModel):
    """The model that generated the outcomes: a ceiling. Use it without preprocessing."""

    needs = {"truth"}
    provides = {"signature", "probability"}
    tunes = False

    def check(self, cohort: Cohort) -> None:
        if cohort.truth is None or cohort.truth.model is None:
            raise Inapplicable("needs a generator with a true model, such as transcriptome.")

    def fit_many(self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]) -> list[Fit]:
        assert cohort.truth is not None
        assert cohort.truth.model is not None
        return [cohort.truth.model] * len(weights)
