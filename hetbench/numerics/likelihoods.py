"""The Cox and the logistic likelihood behind one interface, for methods that serve both.

Features come as `columns`, shape (k, n), standardized. Neither likelihood has an intercept to fit:
Cox's needs none, and the logistic one always takes the best.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.jit import jit
from hetbench.numerics.timeline import Timeline

# For a likelihood that has no maximum: a standard normal prior on standardized coefficients.
RESCUE_RIDGE = 1.0
_MOST_ITERATIONS = 25
_CHUNK_VALUES = 2**17  # so that no second matrix is ever whole
_DAMPING = 1e-9  # keeps the information invertible when columns repeat
_RUNAWAY_STEP = 1e-2  # a step this large at a flat likelihood runs off to infinity


class NoMaximum(ArithmeticError):
    """Some combination of the columns separates the outcomes."""


class Maximum(NamedTuple):
    coefficients: ndarray
    loglik: float  # less the ridge penalty
    information: ndarray


class Likelihood(ABC):
    event: ndarray

    @abstractmethod
    def evaluate(self, score: ndarray, columns: ndarray) -> tuple[float, ndarray, ndarray]:
        """The log likelihood, its gradient in `score`, and minus its Hessian times `columns`."""

    @abstractmethod
    def take(self, rows: ndarray) -> "Likelihood":
        """That of some samples, in ascending order."""

    @abstractmethod
    def response(self) -> ndarray:
        """The outcome as one number per sample, for methods that fit by least squares."""

    def score_statistics(self, columns: ndarray) -> ndarray:
        """The signed score test of each column on its own; zero for a constant one."""
        flat, variance = np.zeros(len(self.event)), np.empty(len(columns))
        size = max(_CHUNK_VALUES // len(flat), 32)
        for start in range(0, max(len(columns), 1), size):
            chunk = columns[start : start + size]
            _, residual, curved = self.evaluate(flat, chunk)
            variance[start : start + size] = np.einsum("ij,ij->i", chunk, curved)
        return columns @ residual / np.sqrt(np.where(variance > _DAMPING, variance, np.inf))

    def maximize(self, columns: ndarray, start: ndarray | None = None, ridge: float = 0) -> Maximum:
        """By Newton's method, less `ridge` × ‖β‖² / 2."""
        beta = np.zeros(len(columns)) if start is None else start
        step, previous = np.zeros(len(columns)), -np.inf
        diagonal = (ridge + _DAMPING) * np.eye(len(columns))
        for _ in range(_MOST_ITERATIONS if not ridge else 10 * _MOST_ITERATIONS):
            loglik, residual, curved = self.evaluate((beta + step) @ columns, columns)
            loglik -= ridge * float(np.sum((beta + step) ** 2)) / 2
            if not loglik >= previous - 1e-9:
                step = step / 2
                continue
            beta, previous = beta + step, loglik
            gradient, information = columns @ residual - ridge * beta, columns @ curved.T + diagonal
            step = np.linalg.solve(information, gradient)
            if (gain := gradient @ step / 2) < 1e-7:
                if np.abs(step).max(initial=0) > _RUNAWAY_STEP:
                    break
                return Maximum(beta + step, loglik + gain, information)
        raise NoMaximum

    def coefficients(self, columns: ndarray) -> ndarray:
        """Those of the maximum or, if there is none, those with a ridge penalty."""
        try:
            return self.maximize(columns).coefficients
        except NoMaximum:
            return self.maximize(columns, ridge=RESCUE_RIDGE).coefficients


class CoxLikelihood(Likelihood):
    """Samples are in the timeline's order."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.event = timeline, timeline.sets.event
        self._weights = np.ones(len(self.event))
        self._censoring = timeline.censoring(self._weights)

    def evaluate(self, score: ndarray, columns: ndarray) -> tuple[float, ndarray, ndarray]:
        sets, terms = self.timeline.sets, np.empty((cox.TERMS, len(score)))
        loglik, curved = np.empty(1), np.empty(columns.shape)
        cox.evaluate_each(sets, self._weights, self._censoring, score[None], terms, loglik)
        cox.curve_each(sets, self._censoring, terms, np.ascontiguousarray(columns), curved)
        return loglik[0], terms[cox.RESIDUAL], curved

    def take(self, rows: ndarray) -> "CoxLikelihood":
        return CoxLikelihood(self.timeline.sorted(rows))

    def response(self) -> ndarray:
        """The deviance residuals of the model without features."""
        n = len(self.event)
        martingale = self.evaluate(np.zeros(n), np.empty((0, n)))[1]
        log_expected = np.log(np.where(self.event, 1 - martingale, 1))
        return np.sign(martingale) * np.sqrt(np.maximum(-2 * (martingale + log_expected), 0))


class LogisticLikelihood(Likelihood):
    def __init__(self, case: ndarray) -> None:
        self.event = np.array(case, dtype=bool)

    def intercept(self, score: ndarray) -> float:
        return _best_intercept(score, int(self.event.sum()))

    def evaluate(self, score: ndarray, columns: ndarray) -> tuple[float, ndarray, ndarray]:
        score = score + self.intercept(score)
        normalizer = np.logaddexp(0, score)
        chance = np.exp(score - normalizer)
        variance = chance * (1 - chance)
        means = columns @ variance / max(variance.sum(), 1e-300)
        loglik = score @ self.event - normalizer.sum()
        return loglik, self.event - chance, (columns - means[:, None]) * variance

    def take(self, rows: ndarray) -> "LogisticLikelihood":
        return LogisticLikelihood(self.event[rows])

    def response(self) -> ndarray:
        return self.event.astype(float)


@jit
def _best_intercept(score: ndarray, cases: int) -> float:
    """By Newton's method, which bisects whenever it would leave the bracket."""
    log_odds = np.log(cases / (len(score) - cases))
    low, high, intercept = np.inf, -np.inf, log_odds
    for value in score:
        low, high = min(low, log_odds - value), max(high, log_odds - value)
        intercept -= value / len(score)
    for _ in range(100):
        excess, slope = -float(cases), 1e-300
        for value in score:
            chance = 1 / (1 + np.exp(-value - intercept))
            excess += chance
            slope += chance * (1 - chance)
        step = -excess / slope
        if abs(step) < 1e-7:
            return intercept + step
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        intercept = intercept + step if low < intercept + step < high else (low + high) / 2
    return intercept
