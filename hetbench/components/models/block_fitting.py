"""Elastic nets on any of the blocks of one training set, which share their folds and their work."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.components.covariates import Encoding
from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import TIMED, Cohort
from hetbench.numerics.elastic_net.loss import BINOMIAL, COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.tuning import automatic_grid, cross_validate, fit_at
from hetbench.numerics.timeline import Timeline

if TYPE_CHECKING:
    from hetbench.components.models.block_net import BlockNet


class Solution(NamedTuple):
    """`coefficients` are of all features and then the covariates. `penalties` has the λ of each
    block that takes part."""

    coefficients: ndarray
    intercept: float
    penalties: dict[str, float]
    converged: bool

    def plus(self, other: "Solution") -> "Solution":
        return Solution(
            self.coefficients + other.coefficients,
            self.intercept + other.intercept,
            self.penalties | other.penalties,
            self.converged and other.converged,
        )


@dataclass(frozen=True, eq=False)
class BlockFitter:
    """`folds` labels the rows for tuning. It is None if the model has its penalties."""

    model: "BlockNet"
    cohort: Cohort
    encoding: Encoding
    folds: ndarray | None
    _solved: dict[tuple[str, ...], Solution] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, ndarray]:
        """By block, in the order of priority."""
        columns = self.cohort.columns_by_block()
        order = [*self.model.priority, *columns]
        return {block: columns[block] for block in order if block in columns}

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.cohort, self.model.ties, self.model.strata)

    @cached_property
    def _covariates(self) -> ndarray:
        return self.encoding(self.cohort)

    def solution(self, blocks: tuple[str, ...]) -> Solution:
        """The model as it would be if the cohort had only these blocks."""
        if blocks not in self._solved:
            in_turn = self.model.priority and blocks
            self._solved[blocks] = self._in_turn(blocks) if in_turn else self._jointly(blocks)
        return self._solved[blocks]

    def _jointly(self, blocks: tuple[str, ...]) -> Solution:
        """Each block's own best λ sets the ratios of the penalties, and their level is tuned again.

        That takes one path per block and one more, where a grid of ratios grows exponentially.
        """
        if self.folds is None or len(blocks) < 2:
            return self._solve(self._starting_penalties(blocks))
        ratios: dict[str, float] = {}
        for block in blocks:
            ratios |= self.solution((block,)).penalties
        if len(ratios) < len(blocks):
            return self.solution(tuple(ratios))
        return self._solve(ratios)

    def _in_turn(self, blocks: tuple[str, ...]) -> Solution:
        """The last block is fitted to what the covariates and the others leave unexplained."""
        earlier, width = self.solution(blocks[:-1]), len(self.cohort.features)
        if not (penalties := self._starting_penalties(blocks[-1:])):
            return earlier
        offset = self.cohort.x @ earlier.coefficients[:width] + earlier.intercept
        offset += self._covariates @ earlier.coefficients[width:]
        if self.cohort.outcome.kind in TIMED:  # its level means nothing, but could overflow
            offset -= offset.mean()
        return earlier.plus(self._solve(penalties, offset))

    def _starting_penalties(self, blocks: tuple[str, ...]) -> dict[str, float]:
        if self.folds is not None:
            return dict.fromkeys(blocks, 1.0)
        given = {block: self.model.penalties.get(block, math.inf) for block in blocks}
        return {block: penalty for block, penalty in given.items() if penalty < math.inf}

    def _solve(self, penalties: dict[str, float], offset: ndarray | None = None) -> Solution:
        """With these penalties or, if there are folds, the best multiple of them. The covariates
        enter unless there is an `offset`, which holds them already."""
        width, everyone = len(self.cohort.features), np.ones((1, len(self.cohort)))
        factors = np.full(width + self._covariates.shape[1], math.inf)
        for block, penalty in penalties.items():
            factors[self.columns[block]] = penalty
        if offset is None:
            factors[width:] = 0
        used, coefficients = np.isfinite(factors), np.zeros(len(factors))
        if not used.any() and self.cohort.outcome.kind in TIMED:
            return Solution(coefficients, 0.0, {}, True)
        x = np.hstack([self.cohort.x[:, used[:width]], self._covariates[:, used[width:]]])
        problem = self._problem(x, factors[used], offset)
        # The solver scales its factors to a mean of 1, so this λ gives the very penalties.
        given = float(factors[used].mean()) if any(penalties.values()) else 1.0
        if self.folds is None or not penalties:
            _, coefficients[used], intercept, converged = fit_at(problem, everyone, given)[0]
            return Solution(coefficients, intercept, penalties, converged)
        # An automatic path ends once it gains little beside what strong covariates explain,
        # which may be before any feature has entered. A path through given λ does not.
        grid = automatic_grid(problem, everyone[0])[::2]
        tuning = cross_validate(
            problem, everyone[0], self.folds, rule=self.model.rule, penalties=grid
        )
        if tuning.choice == 0:
            return self._solve({}) if offset is None else Solution(coefficients, 0.0, {}, True)
        best, coefficients[used], intercept, converged = tuning.fit
        chosen = {block: own * best / given for block, own in penalties.items()}
        return Solution(coefficients, intercept, chosen, converged)

    def _problem(self, x: ndarray, factors: ndarray, offset: ndarray | None) -> Problem:
        outcome = self.cohort.outcome
        timed = outcome.kind in TIMED
        return Problem(
            x,
            COX if timed else BINOMIAL if outcome.kind == "binary" else GAUSSIAN,
            self.timeline if timed else outcome.value,
            l1_ratio=self.model.l1_ratio,
            penalty_factors=factors,
            offset=offset,
        )
