"""Clinical covariates for simulated patients, drawn given their features and their outcomes.

Behind each covariate stand normal variables, which are mapped to the values seen in the patient's
center. They are regressed on *drivers*: the features' leading factors, and the outcome's residuals.
Since covariates come last, they change neither the features nor the outcomes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.lookalike.distributions import Distribution
from hetbench.core.cohort import TIMED, Cohort, Outcome, Rows, rows_by_label
from hetbench.numerics.copula import Factors, normal_scores
from hetbench.numerics.cox_regression import wald_p
from hetbench.numerics.curves import LifeTable, Steps
from hetbench.numerics.multiple_testing import benjamini_hochberg

_MOST_FACTORS = 10
_PATIENTS_PER_FACTOR = 10
_FALSE_ALARM = 0.05


@dataclass(frozen=True, eq=False)
class Expectation:
    """What a center's patients can expect: each cause's cumulative hazard, or else the mean."""

    hazards: tuple[Steps, ...]
    mean: float

    @classmethod
    def of(cls, outcome: Outcome) -> "Expectation":
        if outcome.kind not in TIMED:
            return cls((), float(outcome.value.mean()))
        table = LifeTable(outcome.value, np.minimum(outcome.status, 2))
        causes = (1, 2) if outcome.kind == "competing" else (1,)
        return cls(tuple(table.cumulative_hazard(cause) for cause in causes), 0.0)

    def residuals(self, outcome: Outcome) -> ndarray:
        """A column per cause, which is high for an early event; or the values less the mean."""
        if not self.hazards:
            return (outcome.value - self.mean)[:, None]
        status, causes = np.minimum(outcome.status, 2), enumerate(self.hazards, start=1)
        return np.column_stack([_earliness(own, outcome.value, status == k) for k, own in causes])


def _earliness(hazard: Steps, time: ndarray, event: ndarray) -> ndarray:
    """An event time's normal score or, if it is censored, the mean score of all later times."""
    from scipy.special import ndtri

    reached = np.where(event, (hazard.before(time) + hazard.at(time)) / 2, hazard.at(time))
    later = np.exp(-reached).clip(1e-4, 1 - 1e-4)
    score = ndtri(later)
    return np.where(event, score, -np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi) / later)


@dataclass(frozen=True, eq=False)
class Covariates:
    """One center's."""

    distributions: Mapping[str, Distribution]
    expectation: Expectation
    axes: ndarray  # features × factors; they give new patients' factors a variance of 1
    coefficients: ndarray  # drivers × the distributions' variables
    noise: ndarray  # a square root of the covariance that the drivers leave

    def draw(self, scores: ndarray, outcome: Outcome, rng: Rng) -> dict[str, ndarray]:
        """`scores` are the patients' features as normal scores."""
        from scipy.special import ndtr

        drivers = np.hstack([scores @ self.axes, self.expectation.residuals(outcome)])
        own = rng.standard_normal((len(scores), len(self.noise))) @ self.noise
        shares, start, drawn = ndtr(drivers @ self.coefficients + own), 0, {}
        for name, distribution in self.distributions.items():
            stop = start + distribution.variables.shape[1]
            drawn[name], start = distribution.draw(shares[:, start:stop], rng), stop
        return drawn


def covariates_by_center(scores: Cohort, factors: Factors) -> dict[str, Covariates]:
    """From real patients, with their features as normal scores. Centers share the regression."""
    if not scores.covariates:
        return {}
    centers, n = rows_by_label(scores.study), len(scores)
    expectations = {name: Expectation.of(scores.outcome.take(r)) for name, r in centers.items()}
    residuals = np.empty((n, 2 if scores.outcome.kind == "competing" else 1))
    for name, rows in centers.items():
        residuals[rows] = expectations[name].residuals(scores.outcome.take(rows))
    axes = _leading_axes(factors, min(_MOST_FACTORS, n // _PATIENTS_PER_FACTOR))
    leading = scores.x @ axes
    leading /= np.maximum(leading.std(axis=0), 1e-12)
    drivers = np.hstack([leading, residuals])

    distributions = {name: Distribution.of(values) for name, values in scores.covariates.items()}
    variables = np.hstack([own.variables for own in distributions.values()])
    seen, fidelity = _as_normal(variables, centers.values())
    coefficients = _regress(seen, drivers, axes.shape[1]) / fidelity
    correlations = seen.T @ seen / n / np.outer(fidelity, fidelity)
    np.fill_diagonal(correlations, 1)
    explained = drivers @ coefficients
    noise = _square_root(correlations - explained.T @ explained / n)
    spread = np.sqrt(np.mean(explained**2, axis=0) + np.sum(noise**2, axis=0))
    return {
        center: Covariates(
            {name: own.take(rows) for name, own in distributions.items()},
            expectations[center],
            axes,
            coefficients / spread,
            noise / spread,
        )
        for center, rows in centers.items()
    }


def _leading_axes(factors: Factors, most: int) -> ndarray:
    loadings = factors.loadings.astype(float)
    strength = np.sum(loadings**2, axis=1)
    kept = np.argsort(-strength, kind="stable")[: min(most, np.count_nonzero(strength))]
    variance = strength[kept] ** 2 + loadings[kept] ** 2 @ factors.residual**2
    return loadings[kept].T / np.sqrt(variance)


def _as_normal(variables: ndarray, centers: Iterable[Rows]) -> tuple[ndarray, ndarray]:
    """Normal scores within center, and their covariances with the normal variables behind them.

    Ties and gaps lower such a covariance, and weaken every association by the same factor.
    """
    n = len(variables)
    normal, products = np.zeros(variables.shape), np.zeros(variables.shape[1])
    for rows in centers:
        for column, values in enumerate(variables.T):
            known = np.arange(n)[rows][~np.isnan(values[rows])]
            if len(known) > 1:
                normal[known, column] = own = normal_scores(values[known])
                products[column] += np.sort(own) @ normal_scores(np.arange(len(known)))
    return normal, np.where(products > 1e-3, products / n, 1)


def _regress(seen: ndarray, drivers: ndarray, factors: int) -> ndarray:
    """Least squares, less the part that chance explains: new patients will add their own.

    If no covariate is clearly associated with the outcome, none is taken to be.
    """
    inverse = np.linalg.pinv(drivers)
    coefficients = inverse @ seen
    left = np.sum((seen - drivers @ coefficients) ** 2, axis=0) / (len(seen) - len(inverse))
    variances = np.outer(np.sum(inverse**2, axis=1), left)
    chi_squares = coefficients**2 / np.maximum(variances, 1e-300)
    by_chance = np.ones_like(coefficients)
    by_chance[:factors] = factors / np.maximum(chi_squares[:factors].sum(axis=0), 1e-12)
    by_chance[factors:] = 1 / np.maximum(chi_squares[factors:], 1e-12)
    for row in range(factors, len(coefficients)):
        if not np.any(benjamini_hochberg(wald_p(np.sqrt(chi_squares[row]))) <= _FALSE_ALARM):
            coefficients[row] = 0
    return coefficients * np.sqrt(np.maximum(1 - by_chance, 0))


def _square_root(covariance: ndarray) -> ndarray:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))).T
