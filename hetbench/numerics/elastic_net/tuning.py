"""Choose λ by cross-validation, as cv.glmnet does."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy import ndarray

from hetbench.numerics.concordance import concordance_index, count_pairs
from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN
from hetbench.numerics.elastic_net.path import Paths
from hetbench.numerics.elastic_net.problem import Problem

# The fewest grid points that are followed beyond the best one.
_PATIENCE = 12
# Concordance curves are flat and noisy, and recover from larger dips.
_CLEARLY_WORSE = {"deviance": 1.5, "concordance": 3.0}
# A signal that latent factors hide pays only once the model can cancel them, so the curve first
# climbs a hump. These rises are above the humps that tests.benchmarks.stopping meets. Those of
# a squared error have no such bound, and its whole path is cheap, so it is never stopped.
_HIGHEST_HUMP = {"deviance": 0.25, "concordance": 0.1}


@dataclass(frozen=True)
class Tuning:
    """The cross-validated curve, as far as it was followed. Concordance enters negated."""

    paths: Paths  # the first is the fit to all rows
    penalties: ndarray
    losses: ndarray  # (folds, penalties); NaN where a fold cannot be scored
    fold_weights: ndarray

    @cached_property
    def mean(self) -> ndarray:
        return self._average(self.losses)

    @property
    def standard_error(self) -> ndarray:
        return self._error(self.losses)

    def choice(self, rule: str) -> int:
        """The index of the best λ (`min`), or of the largest within a standard error (`1se`)."""
        mean = self.mean
        best = int(np.argmin(mean))
        if rule == "min":
            return best
        return int(np.argmax(mean <= mean[best] + np.nan_to_num(self.standard_error[best])))

    def coefficients(self, index: int) -> tuple[ndarray, float]:
        paths = self.paths
        paths.extend(self.penalties[index], only=slice(1))
        return paths.coefficients(0, min(paths.lead + index, paths.trace.length[0] - 1))

    def has_passed_its_best(self, errors: float, hump: float) -> bool:
        """Whether the end exceeds the best by so many paired standard `errors`, and by `hump`."""
        mean = self.mean
        best = int(np.argmin(mean))
        if len(mean) - best <= _PATIENCE or mean[-1] < mean[best:].max():
            return False
        rise = self.losses[:, -1:] - self.losses[:, best : best + 1]
        return bool(mean[-1] - mean[best] > max(errors * self._error(rise)[0], hump))

    def _average(self, values: ndarray) -> ndarray:
        scored = ~np.isnan(values[:, 0])
        weights = self.fold_weights[scored, None]
        # A plain sum treats every λ alike, so that equal losses stay exactly tied.
        return (weights * values[scored]).sum(axis=0) / (weights.sum() or np.nan)

    def _error(self, values: ndarray) -> ndarray:
        scored = np.sum(~np.isnan(values[:, 0]))
        return np.sqrt(self._average((values - self._average(values)) ** 2) / max(scored - 1, 1))


def cross_validate(
    problem: Problem,
    weights: ndarray,
    folds: ndarray,
    *,
    measure: str = "deviance",
    penalties: ndarray | None = None,
    min_ratio: float | None = None,
    full_path: bool = False,
    weigh_folds_by_events: bool = False,
) -> Tuning:
    """Cross-validate over `folds`, a label from 0 per row; rows of zero weight take no part.

    `measure` is `deviance` or `concordance`. glmnet 4.1 weighs Cox folds by their events, and
    5.0 by their samples.
    """
    held_out = (folds == np.unique(folds[weights > 0])[:, None]) * weights
    paths = Paths(
        problem,
        np.vstack([weights, weights - held_out]),
        penalties=penalties,
        min_ratio=min_ratio,
        recorded=1,
        nested=True,
    )
    scorer = _FoldScorer(problem, held_out.take(problem.order, 1), measure, weigh_folds_by_events)
    trace, lead = paths.trace, paths.lead
    grid, parts, start = trace.grid[0], [], lead
    best, hump = 0, _HIGHEST_HUMP[measure] * scorer.unit
    full_path |= problem.family == GAUSSIAN
    while True:
        stop = (
            len(grid) if full_path else min(max(lead + best + _PATIENCE, start + 3) + 1, len(grid))
        )
        paths.extend(grid[stop - 1], only=slice(1, None))
        parts.append(scorer.losses(_fold_predictors(paths, grid[start:stop])))
        # The fit to all rows can wait for the choice, unless its path may end before this point.
        if full_path or trace.length.min() < len(grid):
            paths.extend(grid[stop - 1])
        stop = min(stop, trace.length[0])
        tuning = Tuning(paths, grid[lead:stop], np.hstack(parts)[:, : stop - lead], scorer.weights)
        if stop == trace.length[0] or tuning.has_passed_its_best(_CLEARLY_WORSE[measure], hump):
            return tuning
        start, best = stop, tuning.choice("min")


def _fold_predictors(paths: Paths, penalties: ndarray) -> ndarray:
    """Linear predictors (folds, penalties, n), interpolated from each fold's own grid."""
    trace = paths.trace
    grids, last = trace.grid[1:], trace.verified[1:, None] - 1
    below = np.minimum((grids[:, None, :] > penalties[:, None]).sum(axis=2), last)
    above, fold = np.maximum(below - 1, 0), np.arange(len(grids))[:, None]
    span = grids[fold, above] - grids[fold, below]
    share = np.divide(penalties - grids[fold, below], span, out=np.zeros_like(span), where=span > 0)
    lower, eta = trace.eta[fold + 1, below], trace.eta[fold + 1, above]
    eta -= lower
    eta *= np.maximum(share, 0)[..., None]
    eta += lower
    return eta


class _FoldScorer:
    """Held-out losses. `held_out` has one weight vector per fold, in the problem's row order."""

    def __init__(self, problem: Problem, held_out: ndarray, measure: str, by_events: bool) -> None:
        self._problem, self._held_out, self._measure = problem, held_out, measure
        self._all = held_out.sum(axis=0)
        self._event = problem.timeline.sets.event
        self.weights = held_out @ self._event if by_events else held_out.sum(axis=1)
        # With under three samples a fold, glmnet takes the standard error across samples.
        small = np.count_nonzero(self._all) < 3 * len(held_out)
        self._by_sample = small and problem.family != COX and measure == "deviance"
        if self._by_sample:
            self.weights = self._all[self._all > 0]
        saturated = partial(problem.timeline.saturated_loglik, breslow=True)
        self._saturated = np.array(
            [saturated(self._all) - saturated(self._all - h) for h in held_out]
        )

    def losses(self, eta: ndarray) -> ndarray:
        if self._measure == "concordance":
            return np.array([self._discordance(*f) for f in zip(self._held_out, eta, strict=True)])
        if self._problem.family == COX:
            totals = self._cox_deviances(eta)
            return totals / np.where(self.weights > 0, self.weights, np.nan)[:, None]
        rows = np.flatnonzero(self._all)
        own, y = eta[self._held_out.argmax(axis=0)[rows], :, rows], self._problem.response.y[rows]
        if self._problem.family == GAUSSIAN:
            errors = (y[:, None] - own) ** 2
        else:
            surprise = np.logaddexp(0, (1 - 2 * y[:, None]) * own)
            errors = 2 * np.clip(surprise, -np.log1p(-1e-5), -np.log(1e-5))
        if self._by_sample:
            return errors
        return np.einsum("fi,ik->fk", self._held_out[:, rows], errors) / self.weights[:, None]

    @property
    def unit(self) -> float:
        """Cox deviances are compared per event, since censored samples add little to them."""
        per_event = self._problem.family == COX and self._measure == "deviance"
        return float(self._all @ self._event / self.weights.sum()) if per_event else 1

    def _cox_deviances(self, eta: ndarray) -> ndarray:
        """The deviance on all rows less that on the training rows (Verweij and van Houwelingen)."""
        logliks = partial(self._problem.timeline.logliks, breslow=True)
        whole = logliks(self._all, eta.reshape(-1, eta.shape[2])).reshape(eta.shape[:2])
        training = [logliks(self._all - h, own) for h, own in zip(self._held_out, eta, strict=True)]
        return 2 * (self._saturated[:, None] - whole + training)

    def _discordance(self, held_out: ndarray, eta: ndarray) -> ndarray:
        problem, counts = self._problem, np.zeros((len(eta), 3))
        survival = problem.family == COX
        # A competing event rules the event out for good, like the longest time of all.
        time = (
            np.where(problem.timeline.sets.lingers, np.inf, problem.y) if survival else -problem.y
        )
        cases = held_out * self._event if survival else held_out
        strata = problem.timeline.strata
        for stratum in np.unique(strata[held_out > 0]):
            rows = np.flatnonzero((held_out > 0) & (strata == stratum))
            counts += count_pairs(time[rows], cases[rows], eta[:, rows], weights=held_out[rows])
        return -concordance_index(counts)
