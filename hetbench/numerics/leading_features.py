"""The features with the largest Wald statistics in adjusted Cox models, without fitting them all.

Score statistics, which a few matrix products give for all features, rank them nearly as the Wald
statistics do. Features are fitted in that order until none of the rest could plausibly get in.
"""

import numpy as np
from numpy import ndarray

from hetbench.numerics.columns import Columns
from hetbench.numerics.cox_regression import FeatureFits, Regression
from hetbench.numerics.timeline import Timeline

# A Wald statistic is taken to exceed its score statistic by at most the largest factor seen among
# the fitted features, times this.
_MARGIN = 1.06


def leading_features(
    timeline: Timeline, x: ndarray, covariates: ndarray, weights: ndarray, top: int
) -> list[tuple[ndarray, FeatureFits]]:
    """For each row of `weights`, the `top` columns of `x`, best first, and their fits."""
    if x.shape[1] <= 2 * top:  # all would be fitted anyway
        design = np.hstack([covariates, x]) if covariates.size else x
        fits = (Regression(timeline, design, own).fit_each(covariates.shape[1]) for own in weights)
        return [_best(np.arange(x.shape[1]), own, top) for own in fits]
    columns, covariates = Columns.shared(x, timeline.order), covariates[timeline.order]
    weights, results = weights.take(timeline.order, axis=1), []
    for start in range(0, len(weights), 16):
        batch = weights[start : start + 16]
        for own, z in zip(
            batch, _score_statistics(timeline, columns, covariates, batch), strict=True
        ):
            results.append(_fit_leaders(timeline, columns, covariates, own, z, top))
    return results


def _score_statistics(
    timeline: Timeline, columns: Columns, covariates: ndarray, weights: ndarray
) -> ndarray:
    """Absolute values. They run a little low, as all risk sets are given one mean."""
    probes, expected = [], []
    for own in weights:
        base = Regression(timeline.sorted(), covariates, own).fit()
        residual, events, curved = timeline.derivatives(
            own, covariates @ base.coefficients, covariates.T
        )
        variances, axes = np.linalg.eigh(base.information)
        whitened = (axes / np.sqrt(np.maximum(variances, 1e-12))).T @ curved
        probes += [residual, events / np.sqrt(events.sum()), *whitened]
        expected.append(events)
    products = np.array(probes, np.float32) @ columns.rough.T
    products = np.square(products, out=products).reshape(len(weights), -1, len(columns.rough))
    raw = np.array(expected, np.float32) @ columns.rough_squares.T
    variance = np.maximum(raw - products[:, 1:].sum(axis=1), 1e-5 * raw + 1e-20)
    return np.sqrt(products[:, 0] / variance)


def _fit_leaders(
    timeline: Timeline,
    columns: Columns,
    covariates: ndarray,
    weights: ndarray,
    rough: ndarray,
    top: int,
) -> tuple[ndarray, FeatureFits]:
    rows = np.flatnonzero(weights)
    own, top = timeline.sorted(rows), min(top, len(rough))
    first = min(2 * top + 20, len(rough))
    threshold, ceiling = np.partition(rough, -first)[-first], np.inf
    chosen, parts = np.empty(0, dtype=int), []
    while len(more := np.flatnonzero((rough >= threshold) & (rough < ceiling))):
        x = np.hstack([covariates[rows], columns.values[more].take(rows, axis=1).T])
        parts.append(Regression(own, x, weights[rows]).fit_each(covariates.shape[1]))
        chosen, fits = (
            np.append(chosen, more),
            FeatureFits(*map(np.concatenate, zip(*parts, strict=True))),
        )
        z = np.abs(fits.z)
        excess = max(np.max(z / np.maximum(rough[chosen], 1e-3)), 1) * _MARGIN
        threshold, ceiling = min(np.partition(z, -top)[-top] / excess, threshold), threshold
    best, (coefficients, errors, logliks, converged) = _best(chosen, fits, top)
    scale = columns.scale[best]
    return best, FeatureFits(coefficients / scale, errors / scale, logliks, converged)


def _best(columns: ndarray, fits: FeatureFits, top: int) -> tuple[ndarray, FeatureFits]:
    order = np.lexsort((columns, -np.abs(fits.z)))[:top]
    return columns[order], FeatureFits(*(values[order] for values in fits))
