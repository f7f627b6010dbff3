"""Score each fold's fit on the samples that it left out, as cv.glmnet does."""

from functools import cached_property, partial

import numpy as np
from numpy import ndarray

from hetbench.numerics.concordance import concordance_index, count_pairs
from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem


class FoldScorer:
    """Held-out losses. `held_out` has one weight vector per fold, in the problem's row order."""

    def __init__(self, problem: Problem, held_out: ndarray, measure: str, by_events: bool) -> None:
        self._problem, self._held_out, self.measure = problem, held_out, measure
        self._all = held_out.sum(axis=0)
        self._event = problem.timeline.sets.event
        self.weights = held_out @ self._event if by_events else held_out.sum(axis=1)
        # With under three samples a fold, glmnet takes the standard error across samples.
        small = np.count_nonzero(self._all) < 3 * len(held_out)
        self._by_sample = small and problem.family != COX and measure == "deviance"
        if self._by_sample:
            self.weights = self._all[self._all > 0]
        self._rows = np.flatnonzero(self._all)
        self._fold_of = held_out.argmax(axis=0)[self._rows]

    def losses(self, eta: ndarray) -> ndarray:
        """Shape (folds, penalties), for linear predictors of shape (folds, penalties, n)."""
        if self.measure == "concordance":
            return self._discordances(eta)
        if self._problem.family == COX:
            totals = self._cox_deviances(eta)
            return totals / np.where(self.weights > 0, self.weights, np.nan)[:, None]
        rows = self._rows
        own, y = eta[self._fold_of, :, rows], self._problem.response.y[rows]
        if self._problem.family == GAUSSIAN:
            errors = (y[:, None] - own) ** 2
        else:
            surprise = np.logaddexp(0, (1 - 2 * y[:, None]) * own)
            errors = 2 * np.clip(surprise, -np.log1p(-1e-5), -np.log(1e-5))
        if self._by_sample:
            return errors
        return np.einsum("fi,ik->fk", self._held_out.take(rows, 1), errors) / self.weights[:, None]

    @property
    def unit(self) -> float:
        """Cox deviances are compared per event, since censored samples add little to them."""
        per_event = self._problem.family == COX and self.measure == "deviance"
        return float(self._all @ self._event / self.weights.sum()) if per_event else 1

    @cached_property
    def _saturated(self) -> ndarray:
        saturated = partial(self._problem.timeline.saturated_loglik, breslow=True)
        return saturated(self._all) - np.array([saturated(self._all - h) for h in self._held_out])

    def _cox_deviances(self, eta: ndarray) -> ndarray:
        """The deviance on all rows less that on the training rows (Verweij and van Houwelingen)."""
        logliks = partial(self._problem.timeline.logliks, breslow=True)
        whole = logliks(self._all, eta.reshape(-1, eta.shape[2])).reshape(eta.shape[:2])
        return 2 * (self._saturated[:, None] - whole + logliks(self._all - self._held_out, eta))

    @cached_property
    def _pairings(self) -> list[list[tuple[ndarray, ndarray, ndarray]]]:
        """For each fold and stratum: the held-out rows, their times, and their weights as cases."""
        problem, strata = self._problem, self._problem.timeline.strata
        time, is_case = -problem.y, np.ones(len(strata))
        if problem.family == COX:
            # A competing event rules the event out for good, like the longest time of all.
            time, is_case = np.where(problem.timeline.sets.lingers, np.inf, problem.y), self._event
        pairings = []
        for weights in self._held_out:
            held = np.flatnonzero(weights)
            groups = [held[strata[held] == stratum] for stratum in np.unique(strata[held])]
            pairings.append([(rows, time[rows], (weights * is_case)[rows]) for rows in groups])
        return pairings

    def _discordances(self, eta: ndarray) -> ndarray:
        counts = np.zeros((*eta.shape[:2], 3))
        for fold, groups in enumerate(self._pairings):
            for rows, time, cases in groups:
                weights = self._held_out[fold, rows]
                counts[fold] += count_pairs(time, cases, eta[fold][:, rows], weights=weights)
        return -concordance_index(counts)
