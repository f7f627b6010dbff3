"""Regularization paths for many weight vectors over one matrix.

Each fit works on its own few candidate columns. One float32 matrix product then gives the
gradients of all fits for all columns, which verifies the solutions and picks the next candidates.
"""

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.ridge import Rotation, solve_orthonormal
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.elastic_net.stepping import STRIDE, Trace, advance, screen

GRID_POINTS = 100
_LARGEST_FACTOR = 1500
# Finite, so that zero penalties stay zero, yet large enough to hold any coefficient at zero.
_HUGE_PENALTY = 1e100
_TINY_PENALTY = 1e-30
# A fold that holds out a mutation's only carrier keeps a trace of its spread, such as the studies'
# different centers. Scaled by that, the carrier would be an outlier that alone decides λ.
_COLLAPSED = 0.25


class Paths:
    """One path per row of `weights`, shape (fits, n), solved on demand by `extend`.

    Without `penalties`, each fit gets glmnet's automatic grid, down to `min_ratio` times its own
    largest λ. With them (descending), all fits solve those, after a lead-in that `lead` counts.
    Coefficients are recorded along the path for the first `recorded` fits. With `nested`, the other
    fits are folds of the first, and take its scale for a column whose own has collapsed.
    """

    def __init__(
        self,
        problem: Problem,
        weights: ndarray,
        *,
        penalties: ndarray | None = None,
        min_ratio: float | None = None,
        recorded: int = 0,
        nested: bool = False,
    ) -> None:
        self.problem, self._automatic = problem, penalties is None
        self._exact = problem.family == GAUSSIAN and problem.l1_ratio == 1
        weights = weights.take(problem.order, axis=1) / weights.sum(axis=1, keepdims=True)
        means, units = problem.moments(weights)
        if nested:
            units = np.where((units > 0) & (units < _COLLAPSED * units[0]), units[0], units)
        spread = np.ones(len(weights))
        if problem.family == GAUSSIAN:
            y = problem.response.y
            spread = np.sqrt(np.sum(weights * (y - (weights @ y)[:, None]) ** 2, axis=1))
            spread[spread == 0] = 1
        self._rotations: list[Rotation] = []
        if problem.l1_ratio == 0:
            exact = recorded if recorded and problem.tolerance >= 1e-7 else len(weights)
            self._rotations = [
                Rotation(problem, weights[fit], means[fit], units[fit], rough=fit >= exact)
                for fit in range(len(weights))
            ]
        self._states = self._start(weights, units, spread)

        null = self._fit_unpenalized(weights, spread)
        gradients = np.abs(self._states.terms[:, cox.RESIDUAL] @ problem.columns.T)
        bounds = problem.factors * units * max(problem.l1_ratio, 1e-3)
        entry = np.divide(gradients, bounds, out=np.zeros_like(bounds), where=bounds > 0)
        largest = np.maximum(entry.max(axis=1), _TINY_PENALTY)
        grid, self.lead = self._grid(
            largest, np.count_nonzero(weights, axis=1), penalties, min_ratio
        )
        self.trace = self._new_trace(grid, weights, spread * problem.tolerance, recorded)
        self.trace.null_loss[:] = self._null_loss(weights)
        # The lead-in only has to point the way.
        self.trace.tolerance[:, : self.lead] += 0.02 * problem.l1_ratio * grid[:, : self.lead]
        if self._automatic:
            self._adopt(null)
        self._first_candidates(entry)
        only_intercept_is_free = np.count_nonzero(problem.factors == 0) == 1
        if (
            self._rotations
            and self._automatic
            and problem.family == GAUSSIAN
            and only_intercept_is_free
        ):
            solve_orthonormal(self._states, problem.response.y, self.trace)

    def extend(self, down_to: float = 0.0, only: slice = slice(None)) -> None:
        """Solve each path, or `only` some, until it ends or reaches a λ at or below `down_to`."""
        problem, trace = self.problem, self.trace
        needed = np.zeros_like(trace.length)
        needed[only] = (trace.grid[only] > down_to).sum(axis=1) + 1
        residuals = np.zeros((len(needed) * STRIDE, len(problem.y)), dtype=np.float32)
        while (fits := np.flatnonzero(trace.verified < np.minimum(needed, trace.length))).size:
            advance(
                self._states, problem.response, trace, fits, residuals, self._automatic, self._exact
            )
            if self._rotations:
                trace.verified[:] = trace.solved
            else:
                gradients = residuals[: len(fits) * STRIDE] @ problem.layout.rough.T
                screen(self._states, trace, fits, gradients, self._bounds)

    def coefficients(self, fit: int, point: int | None = None) -> tuple[ndarray, float]:
        """Coefficients and intercept at a recorded grid point, or else the last one solved."""
        last = self._states.features[fit, :, at.BETA]
        beta = last if point is None else self.trace.coefficients[fit, point]
        if self._rotations:
            beta = self._rotations[fit].undo(beta)
        return self.problem.original_scale(beta)

    def _start(self, weights: ndarray, units: ndarray, spread: ndarray) -> State:
        problem, (fits, n) = self.problem, weights.shape
        if self._rotations:
            columns = np.stack([rotation.columns for rotation in self._rotations])
            ridge = np.stack([rotation.penalties for rotation in self._rotations])
            lasso = np.where(np.isinf(ridge), np.inf, 0)
            ridge[np.isinf(ridge)] = 0
            capacity = int(np.sum(problem.factors == 0))
        else:
            columns = problem.columns[None]
            lasso = np.where(units > 0, problem.l1_ratio * problem.factors * units, np.inf)
            ridge = (1 - problem.l1_ratio) * problem.factors * units**2
            rows = 1.25 * n if problem.l1_ratio == 1 else 8 * n
            capacity = min(len(problem.columns), int(rows) + 40, _LARGEST_FACTOR)
        p = columns.shape[1]
        states = State(
            columns=columns,
            features=np.zeros((fits, p, 8)),
            samples=np.zeros((fits, 9, n)),
            members=np.empty((fits, p), dtype=np.uint32),
            counts=np.zeros((fits, 5), dtype=np.int64),
            square=np.empty((fits, capacity, capacity)),
            terms=np.zeros((fits, cox.TERMS, n)),
            stale_terms=np.zeros((fits, cox.TERMS, n)),
            stale_penalty=np.zeros((fits, 1)),
            work=np.zeros((6, p)),
            positions=np.arange(max(p, n), dtype=np.uint32),
            changed=np.empty(32, dtype=np.uint32),
        )
        states.features[:, :, at.LASSO] = lasso
        states.features[:, :, at.RIDGE] = ridge / spread[:, None]
        states.counts[:, at.LIMIT] = min(capacity, 1.25 * n + 40)
        states.samples[:, at.WEIGHTS] = weights
        states.samples[:, at.CENSORING] = [problem.timeline.censoring(w) for w in weights]
        self._bounds = lasso.astype(np.float32)
        return states

    def _nominate(self, chosen: ndarray) -> None:
        """Add the chosen columns, shape (fits, p), to the candidates."""
        for fit, columns in enumerate(chosen & np.isfinite(self._bounds)):
            new, count = np.flatnonzero(columns), self._states.counts[fit, at.CANDIDATES]
            self._states.members[fit, count : count + len(new)] = new
            self._states.counts[fit, at.CANDIDATES] += len(new)
        self._bounds[chosen] = np.inf

    def _fit_unpenalized(self, weights: ndarray, spread: ndarray) -> Trace:
        features, (fits, n) = self._states.features, weights.shape
        self._nominate((features[:, :, at.LASSO] == 0) & (features[:, :, at.RIDGE] == 0))
        null = self._new_trace(np.full((fits, 1), _HUGE_PENALTY), weights, spread * 1e-11, fits)
        residuals = np.empty((fits * STRIDE, n), dtype=np.float32)
        response = self.problem.response
        advance(self._states, response, null, np.arange(fits), residuals, False, False)
        return null

    def _null_loss(self, weights: ndarray) -> ndarray:
        """The loss of a model with no columns but the intercept."""
        y, timeline = self.problem.response.y, self.problem.timeline
        if self.problem.family == COX:
            flat = [timeline.logliks(w, np.zeros((1, len(y))))[0] for w in weights]
            return -np.array(flat) - self.trace.saturated_loss
        mean = weights @ y
        if self.problem.family == GAUSSIAN:
            return np.sum(weights * (y - mean[:, None]) ** 2, axis=1) / 2
        mean = np.clip(mean, 1e-15, 1 - 1e-15)
        return -(mean * np.log(mean) + (1 - mean) * np.log(1 - mean))

    def _grid(
        self, largest: ndarray, sizes: ndarray, given: ndarray | None, min_ratio: float | None
    ) -> tuple[ndarray, int]:
        if given is None:
            ratios = np.where(sizes < self.problem.width, 1e-2, 1e-4)
            ratios = ratios if min_ratio is None else np.full(len(sizes), min_ratio)
            return largest[:, None] * ratios[:, None] ** np.linspace(0, 1, GRID_POINTS), 0
        # Small steps down from the largest λ keep the candidates few.
        top = np.maximum(largest, given[0])
        end = np.maximum(given[0], top * 1e-4)
        lead = 1 if self._rotations else int(np.ceil(np.log(top / end).max() / 0.1))
        steps = top[:, None] * (end / top)[:, None] ** (np.arange(1, lead + 1) / (lead + 1))
        return np.hstack([steps, np.tile(np.maximum(given, _TINY_PENALTY), (len(top), 1))]), lead

    def _new_trace(self, grid: ndarray, weights: ndarray, tolerance: ndarray, kept: int) -> Trace:
        (fits, points), timeline = grid.shape, self.problem.timeline
        return Trace(
            grid=grid,
            loss=np.zeros((fits, points)),
            eta=np.empty((fits, points, weights.shape[1])),
            coefficients=np.zeros((kept, points, self._states.columns.shape[1])),
            verified=np.zeros(fits, dtype=np.int64),
            solved=np.zeros(fits, dtype=np.int64),
            length=np.full(fits, points),
            converged=np.ones(fits, dtype=bool),
            tolerance=np.repeat(tolerance[:, None], points, axis=1),
            saturated_loss=np.array([-timeline.saturated_loglik(w) for w in weights]),
            null_loss=np.ones(fits),
        )

    def _adopt(self, null: Trace) -> None:
        """An automatic path begins with every penalized coefficient at zero, even for ridge."""
        trace = self.trace
        trace.loss[:, 0], trace.eta[:, 0] = null.loss[:, 0], null.eta[:, 0]
        trace.coefficients[:, 0] = null.coefficients[: len(trace.coefficients), 0]
        trace.verified[:] = trace.solved[:] = 1

    def _first_candidates(self, entry: ndarray) -> None:
        if self._rotations:
            self._nominate(np.ones(self._bounds.shape, dtype=bool))
        else:
            grid = self.trace.grid
            self._nominate(entry > 0.9 * grid[:, min(STRIDE, grid.shape[1] - 1), None])
