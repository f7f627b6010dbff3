"""Paths whose points are solved in any order, roughly or exactly, each from its nearest neighbors.

On large data most of a path's cost lies where cross-validation never chooses, so `search` asks
only for the points that matter.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net import candidates
from hetbench.numerics.elastic_net.candidates import EXACT, ROUGH, Accuracy, Solution, Start
from hetbench.numerics.elastic_net.fits import LEAST_L1_RATIO, LOOK_BACK, Fits, first_saturated
from hetbench.numerics.elastic_net.loss import COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem

Point = tuple[int, int]  # a fit, and a place on its grid

_LEAD_STEP = 0.4
# Rough losses call for a closer look if they come within this factor of ending the path.
_SUSPICION = 4.0


class Jumps:
    """One path per row of `weights`, on the same grids as `Paths`, and ending where those do."""

    def __init__(
        self,
        problem: Problem,
        weights: ndarray,
        *,
        penalties: ndarray | None = None,
        min_ratio: float | None = None,
        nested: bool = False,
    ) -> None:
        self.problem, self._automatic = problem, penalties is None
        self._fits = Fits(problem, weights, nested)
        self._empty, gradients = candidates.empty_models(self._fits)
        self._entry = self._fits.entry(gradients)
        self._largest = self._entry.max(axis=1)
        self.grid, self.lead = self._fits.grids(self._entry, penalties, min_ratio, _LEAD_STEP)
        self.length = np.full(len(weights), self.grid.shape[1])
        self.converged = np.ones(len(weights), dtype=bool)
        self._solved = [{0: empty} if self._automatic else {} for empty in self._empty]
        # Up to here, the rules for ending a path have been tried.
        self._unsaturated = np.zeros(len(weights), dtype=int)

    @property
    def abrupt_places(self) -> int:
        """How many of the first places defy interpolation. A concordance leaps with a fold's first
        feature, and ridge leaps from glmnet's empty first point to each fold's second."""
        if self.problem.l1_ratio >= LEAST_L1_RATIO or not self._automatic:
            return 1
        return min(int(np.sum(self.grid[0] > self.grid[:, 1].min())) + 1, self.grid.shape[1])

    def lead_in(self) -> None:
        for place in range(self.lead):
            self._solve([(fit, place) for fit in range(len(self.grid))], ROUGH)

    def extend(self) -> None:
        """Solve every fit exactly at the first of the given λ."""
        self.lead_in()
        self._solve([(fit, self.lead) for fit in range(len(self.grid))], EXACT)

    def sketch(self, place: int) -> bool:
        """Solve every fit roughly, at about the λ that the first has at this place. Return whether
        most got as far as a rough solution should."""
        points = list(enumerate(self._below(place)))
        self._solve(points, ROUGH)
        return 2 * sum(self._solved[fit][own].converged for fit, own in points) > len(points)

    def settle(self, place: int, accuracy: Accuracy) -> None:
        """Make every predictor accurate at the λ that the first fit has at this place.

        Each other fit has a grid of its own, and so needs the two points around that λ.
        """
        points = []
        for fit, below in enumerate(self._below(place)):
            points.append((fit, below))
            if below and self.grid[fit, below] < self.grid[0, place]:
                points.append((fit, below - 1))
        self._solve(points, accuracy)
        self._find_ends(self._below(place))

    def goes_beyond(self, place: int) -> bool:
        """Whether the first path and any other may. Rough losses cannot tell where one ends."""
        return bool(place + 1 < self.length[0] and (self._below(place) < self.length - 1)[1:].any())

    def predictor(self, fit: int, penalty: float) -> ndarray:
        """The linear predictor at this λ, interpolated between the nearest solutions."""
        upper, lower, share = self._neighbors(fit, penalty)
        return lower.eta + (1 - min(max(share, 0.0), 1.0)) * (upper.eta - lower.eta)

    def coefficients(self, fit: int, place: int | None = None) -> tuple[ndarray, float]:
        """Coefficients and intercept at a place, by default that of the first given λ."""
        place = self.lead if place is None else min(place, int(self.length[fit]) - 1)
        self._solve([(fit, place)], EXACT)
        beta, solution = np.zeros(len(self.problem.columns)), self._solved[fit][place]
        beta[solution.members] = solution.beta
        return self.problem.original_scale(beta)

    def _below(self, place: int) -> list[int]:
        """The first place on each path whose λ is at most the first fit's at `place`."""
        return np.minimum((self.grid > self.grid[0, place]).sum(axis=1), self.length - 1).tolist()

    def _find_ends(self, reach: list[int]) -> None:
        """Shorten each path that glmnet's rules end before it reaches so far."""
        history = range(1 + (LOOK_BACK if self.problem.family == COX else 1))
        while self._automatic:
            lasts = enumerate(np.minimum(reach, self.length - 1))
            suspects = [(fit, k) for fit, last in lasts if (k := self._first_suspect(fit, last))]
            if not suspects:
                return
            self._solve([(fit, k - back) for fit, k in suspects for back in history], EXACT)
            for fit, place in suspects:
                if self._first_suspect(fit, place - 1):  # the exact losses point further back
                    continue
                self._unsaturated[fit] = place
                if self._saturation(fit, 1.0, place, place) is not None:
                    self.length[fit] = place + 1

    def _first_suspect(self, fit: int, last: int) -> int | None:
        return self._saturation(fit, _SUSPICION, self._unsaturated[fit] + 1, last)

    def _saturation(self, fit: int, haste: float, first: int, last: int) -> int | None:
        """The first of these places at which the interpolated losses would end the path."""
        solved, null = self._solved[fit], self._fits.null_loss[fit]
        known = sorted(solved)
        losses = np.interp(
            np.arange(min(last, known[-1]) + 1), known, [solved[place].loss for place in known]
        )
        place = first_saturated(self.problem.family, losses, null, first, haste)
        return place if place < len(losses) else None

    def _neighbors(self, fit: int, penalty: float) -> tuple[Solution, Solution, float]:
        """The two solutions around this λ, or else the last two, and its share of their span."""
        solved, grid, length = self._solved[fit], self.grid[fit].tolist(), int(self.length[fit])
        known = [(grid[place], solved[place]) for place in sorted(solved) if place < length]
        if not self._automatic:
            known.insert(0, (self._largest[fit], self._empty[fit]))
        below = min(sum(own > penalty for own, _ in known), len(known) - 1)
        (top, upper), (bottom, lower) = known[max(below - 1, 0)], known[below]
        if top <= bottom:
            return upper, lower, 1.0
        # The Gaussian lasso is piecewise linear in λ. Other paths go on more nearly in log λ.
        if penalty < bottom and not (self.problem.family == GAUSSIAN and self.problem.l1_ratio):
            return upper, lower, math.log(top / penalty) / math.log(top / bottom)
        return upper, lower, (top - penalty) / (top - bottom)

    def _start(self, fit: int, place: int) -> Start:
        """On the line through the nearest solutions, with their candidates."""
        penalty = float(self.grid[fit, place])
        upper, lower, share = self._neighbors(fit, penalty)
        p = self._entry.shape[1]
        chosen, ends = np.zeros(p, dtype=bool), np.zeros((2, p))
        ends[0, upper.members], ends[1, lower.members] = upper.beta, lower.beta
        chosen[lower.members] = True
        if share < 1:
            chosen[upper.members] = True
        if lower is self._empty[fit]:
            chosen |= self._entry[fit] > (0.9 * penalty if self.problem.l1_ratio else 0)
        members = np.flatnonzero(chosen)
        first, second = ends.take(members, axis=1)
        beta = first + min(max(share, 0.0), 2.0) * (second - first)
        if share > 1:
            beta[(beta * second <= 0) & (self._fits.lasso[fit].take(members) > 0)] = 0
        return Start(fit, penalty, members, beta)

    def _solve(self, points: Iterable[Point], accuracy: Accuracy) -> None:
        wanted: dict[int, list[int]] = {}
        for fit, place in sorted(set(points)):
            known = self._solved[fit].get(place)
            if known is None or known.accuracy.share > accuracy.share:
                wanted.setdefault(fit, []).append(place)
        # A fit's points go one after another, since each is a better start for the next.
        while turn := [(fit, places.pop(0)) for fit, places in wanted.items() if places]:
            found = candidates.solve(self._fits, [self._start(*point) for point in turn], accuracy)
            for (fit, place), solution in zip(turn, found, strict=True):
                self._solved[fit][place] = solution
                if not solution.converged and accuracy is not ROUGH:
                    self.converged[fit] = False
                    if self._automatic:  # the points beyond would be harder still
                        self.length[fit] = min(self.length[fit], place + 1)
