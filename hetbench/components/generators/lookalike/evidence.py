"""What a cross-validated C says about a cohort's signal, and how surely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.components.metrics.concordance import Concordance
from hetbench.core.cohort import Cohort
from hetbench.core.errors import Undefined
from hetbench.core.prediction import Prediction

_RANDOM_SCORES = 200


@dataclass(frozen=True)
class Evidence:
    """`error` is the standard error that `concordance` would have without signal.

    Away from 0.5 a C varies less, so the error is applied on the logit scale.
    """

    concordance: float
    error: float

    def quantiles(self, shares: ndarray) -> ndarray:
        """Of the values that the C could have in the population."""
        from scipy.special import expit, logit, ndtri

        middle = logit(np.clip(self.concordance, 0.01, 0.99))
        return expit(middle + 4 * self.error * ndtri(shares))

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.quantiles(np.array([0.025, 0.975]))
        return float(low), float(high)

    @property
    def shows_signal(self) -> bool:
        return self.interval[0] > 0.5

    def __str__(self) -> str:
        low, high = self.interval
        return f"cross-validated C of {self.concordance:.2f} (95% interval {low:.2f} to {high:.2f})"


def error_without_signal(cohort: Cohort, folds: Sequence[ndarray]) -> float:
    """Of a mean C over these test rows, from other samples of patients.

    It is the spread of random scores' C, with twice their variance: under cross-validation each
    patient also helps to score the others. That needs no refitting, so it works with ten events.
    """
    rng, outcomes = np.random.default_rng(0), cohort.with_features(np.empty(0, dtype=int))
    tests = [(rows, outcomes.take(rows)) for rows in folds]
    means = [
        mean_concordance([concordance_in(test, score[rows]) for rows, test in tests])
        for score in rng.random((_RANDOM_SCORES, len(cohort)))
    ]
    return float(np.sqrt(2 * np.var(means, ddof=1)))


def concordance_in(test: Cohort, score: ndarray) -> float:
    try:
        return Concordance().score(Prediction(score, test.outcome, test.study))
    except Undefined:
        return np.nan


def mean_concordance(values: Sequence[float]) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else 0.5
