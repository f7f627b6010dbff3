"""Regularization paths for many weight vectors over one matrix.

Each fit works on its own few candidate columns. One float32 matrix product then gives the
gradients of all fits for all columns, which verifies the solutions and picks the next candidates.
"""

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.elastic_net import state as at
from hetbench.numerics.elastic_net.fits import Fits
from hetbench.numerics.elastic_net.loss import GAUSSIAN
from hetbench.numerics.elastic_net.own_rows import own_rows
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.ridge import Rotation, solve_orthonormal
from hetbench.numerics.elastic_net.state import State
from hetbench.numerics.elastic_net.stepping import STRIDE, Trace, advance, screen

_LARGEST_FACTOR = 1500
# Finite, so that zero penalties stay zero, yet large enough to hold any coefficient at zero.
_HUGE_PENALTY = 1e100
_LEAD_STEP = 0.1


class Paths:
    """One path per row of `weights`, shape (fits, n), solved on demand by `extend`.

    Without `penalties`, each fit gets glmnet's automatic grid, down to `min_ratio` times its own
    largest λ. With them (descending), all fits solve those, after a lead-in that `lead` counts.
    Coefficients are recorded along the path for the first `recorded` fits.
    `Fits` explains `nested`.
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
        self._fits = fits = Fits(problem, weights, nested)
        self._rows = rows = own_rows(fits, nested)
        self._rotations: list[Rotation] = []
        if problem.l1_ratio == 0:
            exact = recorded if recorded and problem.tolerance >= 1e-7 else len(weights)
            self._rotations = [
                Rotation(fits, rows, fit, rough=fit >= exact) for fit in range(len(weights))
            ]
        self._sees_all_columns = bool(self._rotations or rows.left_out)
        self._states = self._start()

        null = self._fit_unpenalized()
        residuals = self._states.terms[:, cox.RESIDUAL]
        if rows.left_out:
            entry = fits.entry(np.einsum("fi,fji->fj", residuals, rows.columns))
        else:
            entry = fits.entry(residuals @ problem.columns.T)
        self.grid, self.lead = fits.grids(entry, penalties, min_ratio, _LEAD_STEP)
        self.trace = self._new_trace(self.grid, problem.tolerance, recorded)
        self.converged = self.trace.converged
        # The lead-in only has to point the way.
        self.trace.tolerance[:, : self.lead] += 0.02 * problem.l1_ratio * self.grid[:, : self.lead]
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
            solve_orthonormal(self._states, rows.response.y, self.trace)

    def extend(self, down_to: float = 0.0, only: slice = slice(None)) -> None:
        """Solve each path, or `only` some, until it ends or reaches a λ at or below `down_to`."""
        problem, trace = self.problem, self.trace
        needed = np.zeros_like(trace.length)
        needed[only] = (trace.grid[only] > down_to).sum(axis=1) + 1
        residuals = np.zeros((len(needed) * STRIDE, trace.eta.shape[2]), dtype=np.float32)
        while (fits := np.flatnonzero(trace.verified < np.minimum(needed, trace.length))).size:
            advance(
                self._states,
                self._rows.response,
                trace,
                fits,
                residuals,
                self._automatic,
                self._exact,
            )
            if self._sees_all_columns:
                trace.verified[:] = trace.solved
            else:
                gradients = residuals[: len(fits) * STRIDE] @ problem.layout.rough.T
                screen(self._states, trace, fits, gradients, self._bounds)

    def coefficients(self, fit: int, point: int | None = None) -> tuple[ndarray, float]:
        """Coefficients and intercept at a recorded grid point, or else the last one solved."""
        beta = self._states.features[fit, :, at.BETA]
        if point is not None:
            self.extend(self.grid[fit, point], only=slice(fit, fit + 1))
            beta = self.trace.coefficients[fit, min(point, self.trace.length[fit] - 1)]
        if self._rotations:
            beta = self._rotations[fit].undo(beta)
        return self.problem.original_scale(beta)

    def fold_predictors(self, penalties: ndarray) -> ndarray:
        """Of all fits but the first, shape (folds, penalties, n), interpolated on their grids."""
        trace = self.trace
        grids, last = trace.grid[1:], trace.verified[1:, None] - 1
        below = np.minimum((grids[:, None, :] > penalties[:, None]).sum(axis=2), last)
        above, fold = np.maximum(below - 1, 0), np.arange(len(grids))[:, None]
        span = grids[fold, above] - grids[fold, below]
        share = np.divide(
            penalties - grids[fold, below], span, out=np.zeros_like(span), where=span > 0
        )
        lower, eta = trace.eta[fold + 1, below], trace.eta[fold + 1, above]
        eta -= lower
        eta *= np.maximum(share, 0)[..., None]
        eta += lower
        return self._rows.of_problem(eta, len(self.problem.y))

    def _start(self) -> State:
        problem, (fits, n) = self.problem, self._rows.weights.shape
        if self._rotations:
            columns = np.stack([rotation.columns for rotation in self._rotations])
            ridge = np.stack([rotation.penalties for rotation in self._rotations])
            lasso = np.where(np.isinf(ridge), np.inf, 0)
            ridge = np.where(np.isinf(ridge), 0, ridge / self._fits.spread[:, None])
            capacity = int(np.sum(problem.factors == 0))
        else:
            columns = self._rows.columns
            lasso, ridge = self._fits.lasso, self._fits.ridge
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
        states.features[:, :, at.RIDGE] = ridge
        states.counts[:, at.LIMIT] = min(capacity, 1.25 * n + 40)
        states.samples[:, at.WEIGHTS] = self._rows.weights
        states.samples[:, at.CENSORING] = 1 if self._rows.left_out else self._fits.censoring
        self._bounds = lasso.astype(np.float32)
        return states

    def _nominate(self, chosen: ndarray) -> None:
        """Add the chosen columns, shape (fits, p), to the candidates."""
        for fit, columns in enumerate(chosen & np.isfinite(self._bounds)):
            new, count = np.flatnonzero(columns), self._states.counts[fit, at.CANDIDATES]
            self._states.members[fit, count : count + len(new)] = new
            self._states.counts[fit, at.CANDIDATES] += len(new)
        self._bounds[chosen] = np.inf

    def _fit_unpenalized(self) -> Trace:
        features, (fits, n) = self._states.features, self._rows.weights.shape
        self._nominate((features[:, :, at.LASSO] == 0) & (features[:, :, at.RIDGE] == 0))
        null = self._new_trace(np.full((fits, 1), _HUGE_PENALTY), 1e-11, fits)
        residuals = np.empty((fits * STRIDE, n), dtype=np.float32)
        response = self._rows.response
        advance(self._states, response, null, np.arange(fits), residuals, False, False)
        return null

    def _new_trace(self, grid: ndarray, tolerance: float, kept: int) -> Trace:
        fits, points = grid.shape
        return Trace(
            grid=grid,
            loss=np.zeros((fits, points)),
            eta=np.empty((fits, points, self._rows.weights.shape[1])),
            coefficients=np.zeros((kept, points, self._states.columns.shape[1])),
            verified=np.zeros(fits, dtype=np.int64),
            solved=np.zeros(fits, dtype=np.int64),
            length=np.full(fits, points),
            converged=np.ones(fits, dtype=bool),
            tolerance=np.repeat(tolerance * self._fits.spread[:, None], points, axis=1),
            saturated_loss=self._fits.saturated_loss,
            null_loss=self._fits.null_loss,
        )

    def _adopt(self, null: Trace) -> None:
        """An automatic path begins with every penalized coefficient at zero, even for ridge."""
        trace = self.trace
        trace.loss[:, 0], trace.eta[:, 0] = null.loss[:, 0], null.eta[:, 0]
        trace.coefficients[:, 0] = null.coefficients[: len(trace.coefficients), 0]
        trace.verified[:] = trace.solved[:] = 1

    def _first_candidates(self, entry: ndarray) -> None:
        if self._sees_all_columns:
            self._nominate(np.ones(self._bounds.shape, dtype=bool))
        else:
            grid = self.trace.grid
            self._nominate(entry > 0.9 * grid[:, min(STRIDE, grid.shape[1] - 1), None])
