from collections.abc import Sequence

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.association import z_scores
from hetbench.components.models import linear
from hetbench.components.models.linear import LinearFit
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, component
from hetbench.core.contracts import BatchedModel
from hetbench.core.errors import FitFailed
from hetbench.numerics.column_statistics import covariation


@component("model", "mas_o_menos")
class MasOMenos(BatchedModel):
    """Más-o-menos (Zhao et al. 2014): the mean of the features, each signed by its own association.

    keep: only so many features, those with the smallest p-values; by default all.
    standardize: divide each feature by its training standard deviation.
    """

    keep: Count | None = None
    standardize: bool = True

    outcomes = {"binary", *TIMED}
    provides = {"signature"}
    tunes = False

    def fit_many(
        self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]
    ) -> list[LinearFit | FitFailed]:
        return [linear.shortage(cohort.outcome, own) or self._fit(cohort, own) for own in weights]

    def _fit(self, cohort: Cohort, weights: ndarray) -> LinearFit:
        scores, squares = covariation(cohort.x, weights, _null_residuals(cohort, weights))
        # The likelihood is concave, so a coefficient has the sign of its score at zero.
        signs = np.sign(scores)
        kept = np.ones(len(signs), dtype=bool)
        if self.keep is not None:
            from scipy.stats import rankdata

            used = weights > 0
            z = z_scores(cohort if used.all() else cohort.take(used), weights[used])
            kept = rankdata(-np.abs(z)) <= self.keep
        coefficients = signs * kept / max(kept.sum(), 1)
        if self.standardize:
            spread = np.sqrt(squares / max(weights.sum() - 1, 1))
            coefficients /= np.where(spread > 0, spread, 1)
        return LinearFit.of(cohort, coefficients)


def _null_residuals(cohort: Cohort, weights: ndarray) -> ndarray:
    if cohort.outcome.kind == "binary":
        return weights * (cohort.outcome.value - np.average(cohort.outcome.value, weights=weights))
    timeline, n = linear.timeline_of(cohort), len(cohort)
    residuals = np.empty(n)
    residuals[timeline.order] = timeline.derivatives(
        weights[timeline.order], np.zeros(n), np.empty((0, n))
    )[0]
    return residuals
