"""Fit at a given λ, or choose λ by cross-validation as cv.glmnet does."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net.curve import PATIENCE, Curve
from hetbench.numerics.elastic_net.fold_scorer import FoldScorer
from hetbench.numerics.elastic_net.jumps import Jumps
from hetbench.numerics.elastic_net.loss import GAUSSIAN
from hetbench.numerics.elastic_net.path import Paths
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.search import search


class Fit(NamedTuple):
    penalty: float
    coefficients: ndarray
    intercept: float
    converged: bool


class Tuning(NamedTuple):
    """The curve is exact wherever the choice depends on it, and may stop after it."""

    curve: Curve
    choice: int  # its index
    fit: Fit  # to all rows


def fit_at(problem: Problem, weights: ndarray, penalty: float) -> list[Fit]:
    """One fit per row of `weights`."""
    paths = (Jumps if problem.jumps else Paths)(problem, weights, penalties=np.array([penalty]))
    paths.extend()
    return [
        Fit(penalty, *paths.coefficients(fit), bool(paths.converged[fit]))
        for fit in range(len(weights))
    ]


def automatic_grid(problem: Problem, weights: ndarray) -> ndarray:
    return (Jumps if problem.jumps else Paths)(problem, weights[None]).grid[0]


def cross_validate(
    problem: Problem,
    weights: ndarray,
    folds: ndarray,
    *,
    rule: str = "min",
    measure: str = "deviance",
    penalties: ndarray | None = None,
    min_ratio: float | None = None,
    full_path: bool = False,
    resolution: float = 0.0,
    weigh_folds_by_events: bool = False,
) -> Tuning:
    """Cross-validate over `folds`, a label from 0 per row; rows of zero weight take no part.

    `rule` is `min` or `1se`, and `measure` is `deviance` or `concordance`. glmnet 4.1 weighs Cox
    folds by their events, and 5.0 by their samples. `search` explains `resolution`.
    """
    problem, weights, folds = problem.condensed(weights, folds)
    held_out = (folds == np.unique(folds[weights > 0])[:, None]) * weights
    scorer = FoldScorer(problem, held_out.take(problem.order, 1), measure, weigh_folds_by_events)
    each = np.vstack([weights, weights - held_out])
    paths: Jumps | Paths
    if problem.jumps:
        paths = Jumps(problem, each, penalties=penalties, min_ratio=min_ratio, nested=True)
        curve = search(paths, scorer, rule, resolution, full_path)
    else:
        paths = Paths(
            problem, each, penalties=penalties, min_ratio=min_ratio, recorded=1, nested=True
        )
        curve = _follow(paths, scorer, full_path or problem.family == GAUSSIAN)
    index = curve.choice(rule)
    solution = paths.coefficients(0, paths.lead + index)
    fit = Fit(float(curve.penalties[index]), *solution, bool(paths.converged.all()))
    return Tuning(curve, index, fit)


def _follow(paths: Paths, scorer: FoldScorer, full_path: bool) -> Curve:
    """The curve, point by point, until it ends or has passed its best."""
    trace, lead = paths.trace, paths.lead
    grid, parts, start, best = trace.grid[0], [], lead, 0
    # A concordance curve seldom stops early, so it is looked at less often.
    step = 4 if scorer.measure == "deviance" else 16
    while True:
        stop = (
            len(grid)
            if full_path
            else min(max(lead + best + PATIENCE + 1, start + step), len(grid))
        )
        paths.extend(grid[stop - 1], only=slice(1, None))
        parts.append(scorer.losses(paths.fold_predictors(grid[start:stop])))
        # The fit to all rows can wait for the choice, unless its path may end before this point.
        if full_path or trace.length.min() < len(grid):
            paths.extend(grid[stop - 1])
        stop = min(stop, trace.length[0])
        curve = Curve(grid[lead:stop], np.hstack(parts)[:, : stop - lead], scorer.weights)
        if stop == trace.length[0] or curve.has_passed_its_best(scorer.measure, scorer.unit):
            return curve
        start, best = stop, curve.choice("min")
