"""What linear learners share that work on standardized features, for a class or a time to an event.

A learner that looks at many features fits its training samples far better than it will fit new
ones. Held-out scores show by how much, so they set the scale and the baseline of its formula.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding
from hetbench.components.models.hazards import HazardLink
from hetbench.components.models.linear import LinearFit, logistic_link, shortage, timeline_of
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.errors import FitFailed
from hetbench.core.resampling import inner_folds
from hetbench.numerics.columns import Columns
from hetbench.numerics.likelihoods import CoxLikelihood, Likelihood, LogisticLikelihood
from hetbench.numerics.slope import slope_on

# From columns and their samples' likelihood, a row of coefficients for each candidate model.
Learner = Callable[[ndarray, Likelihood], ndarray]

# The standard deviation of a score that predicts nothing: it keeps its order, but moves no risk.
_FAINT = 0.01
# The mean chi-square of cross-validated scores of noise, where every two folds predict each other.
# A slope is shrunk by the share of its chi-square that this explains.
_BY_CHANCE = 2.0
_DRAWS = 1000


class Standardized:
    """`columns` holds a cohort's features, then any covariates, in the order of `likelihood`."""

    def __init__(self, cohort: Cohort, covariates: tuple[str, ...] = ()) -> None:
        if failure := shortage(cohort.outcome, np.ones(len(cohort))):
            raise failure
        self._cohort, self._encoding = cohort, Encoding.learn(cohort, covariates)
        self.likelihood: CoxLikelihood | LogisticLikelihood
        if cohort.outcome.kind in TIMED:
            self.likelihood = CoxLikelihood(timeline := timeline_of(cohort))
            self._order = timeline.order
        else:
            self.likelihood = LogisticLikelihood(cohort.outcome.event)
            self._order = np.arange(len(cohort))
        x = np.hstack([cohort.x, self._encoding(cohort)]) if covariates else cohort.x
        self._layout = Columns.shared(x, self._order)
        self.columns = self._layout.values

    def held_out_scores(
        self, learner: Learner, folds: int, rng: Rng, columns: ndarray | None = None
    ) -> ndarray:
        """Each sample's scores from the candidates fitted without it, shape (candidates, n)."""
        columns, everyone = self.columns if columns is None else columns, np.ones(len(self._order))
        if failure := shortage(self._cohort.outcome, everyone, folds):
            raise failure
        labels = inner_folds(self._cohort, everyone, folds, rng)
        scores, held_out = [], []
        for fold in np.unique(labels):
            if shortage(self._cohort.outcome, labels != fold):
                raise FitFailed("one tuning fold holds all the events, or all of one class")
            inside = labels[self._order] == fold
            rows = np.flatnonzero(~inside)
            all_scores = learner(columns.take(rows, axis=1), self.likelihood.take(rows)) @ columns
            scores.append(all_scores[:, inside])
            held_out.append(np.flatnonzero(inside))
        return np.hstack(scores)[:, np.argsort(np.concatenate(held_out))]

    def fit(self, coefficients: ndarray, score: ndarray | None = None, **rest: Any) -> LinearFit:
        """From the coefficients of `columns`. The baseline suits `score`, by default their own."""
        score = coefficients @ self.columns if score is None else score
        coefficients = coefficients / self._layout.scale
        shift = float(coefficients @ self._layout.center)
        fit = LinearFit.of(self._cohort, coefficients, encoding=self._encoding, **rest)
        if isinstance(self.likelihood, LogisticLikelihood):
            intercept = self.likelihood.intercept(score) - shift
            return replace(fit, intercept=intercept, link=logistic_link)
        baseline = self.likelihood.timeline.baseline(np.ones(len(score)), score + shift)
        return replace(fit, link=HazardLink(baseline))

    def calibrated_fit(
        self, coefficients: ndarray, score: ndarray, by_chance: float = _BY_CHANCE, **rest: Any
    ) -> LinearFit:
        """`fit`, scaled by the slope of the outcome on `score`, but never flipped."""
        slope = 1.0
        if (spread := score.std()) > 1e-12:
            standard = (score - score.mean())[None] / spread
            chi_square = self.likelihood.score_statistics(standard)[0] ** 2
            credible = 1 - by_chance / max(chi_square, by_chance)
            slope = max(credible * slope_on(standard[0], self.likelihood), _FAINT) / spread
        return self.fit(slope * coefficients, slope * score, **rest)


def fit_best_size(
    cohort: Cohort,
    learner: Callable[[ndarray, Likelihood, Sequence[int]], ndarray],
    sizes: Sequence[int],
    *,
    folds: int,
    calibrate: bool,
    rng: Rng,
) -> tuple[LinearFit, int]:
    """The fit of the size whose held-out scores are best, and that size."""
    data, best = Standardized(cohort), 0
    if calibrate or len(sizes) > 1:
        scores = data.held_out_scores(lambda x, outcome: learner(x, outcome, sizes), folds, rng)
        best = int(data.likelihood.score_statistics(scores).round(9).argmax())
    size = sizes[best]
    coefficients = learner(data.columns, data.likelihood, [size])[0]
    if calibrate:
        by_chance = _BY_CHANCE * _luck_of_the_best(scores)
        return data.calibrated_fit(coefficients, scores[best], by_chance), size
    return data.fit(coefficients), size


def _luck_of_the_best(scores: ndarray) -> float:
    """How many times larger the best candidate's chi-square is, on noise, than a lone one's.

    Their statistics are then normal, and as correlated as their scores. Equal candidates give 1.
    """
    centered = scores - scores.mean(axis=1, keepdims=True)
    unit = centered / np.maximum(np.linalg.norm(centered, axis=1, keepdims=True), 1e-12)
    variances, axes = np.linalg.eigh(unit @ unit.T)
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    statistics = np.random.default_rng(0).standard_normal((_DRAWS, len(scores))) @ root
    gains = np.maximum(statistics, 0) ** 2
    return float(gains.max(axis=1).mean() / max(gains.mean(axis=0).max(), 1e-12)) or 1.0
