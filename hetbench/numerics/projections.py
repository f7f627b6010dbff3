"""Regression on a few combinations of many features.

Each function takes `columns` of shape (p, n), and returns a row of p coefficients for each size.
scikit-learn's versions spend longer checking and copying their input than these take in all.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from hetbench.numerics.likelihoods import Likelihood


def principal_axes(columns: ndarray, count: int) -> ndarray:
    """The first principal axes of centered columns, as rows. Those without variance are omitted."""
    from scipy.linalg import eigh

    wide = len(columns) > columns.shape[1]
    gram = columns.T @ columns if wide else columns @ columns.T
    leading = (len(gram) - count, len(gram) - 1) if count < len(gram) else None
    variances, vectors = eigh(gram, subset_by_index=leading, check_finite=False)
    kept = np.flatnonzero(variances > 1e-10 * variances.max(initial=1))[::-1]
    axes = vectors[:, kept].T
    return (axes / np.sqrt(variances[kept, None])) @ columns.T if wide else axes


def supervised_components(
    columns: ndarray, likelihood: Likelihood, sizes: Sequence[int], components: int
) -> ndarray:
    """Regression on the principal components of the features with the largest score statistics."""
    ranked = np.argsort(-np.abs(likelihood.score_statistics(columns)), kind="stable")
    coefficients = np.zeros((len(sizes), len(columns)))
    for row, size in zip(coefficients, sizes, strict=True):
        kept = columns[ranked[:size]]
        kept -= kept.mean(axis=1, keepdims=True)
        axes = principal_axes(kept, components)
        row[ranked[:size]] = _regress(likelihood, axes @ kept) @ axes
    return coefficients


def partial_least_squares(
    columns: ndarray, likelihood: Likelihood, sizes: Sequence[int]
) -> ndarray:
    """Regression on the first partial least squares components for the likelihood's response."""
    residual = likelihood.response()
    residual = residual - residual.mean()
    axes, scores = np.empty((0, len(columns))), np.empty((0, len(residual)))
    for _ in range(max(sizes)):
        axis = columns @ residual
        score = axis @ columns
        score -= score.mean()
        overlap = scores @ score
        axis, score = axis - overlap @ axes, score - overlap @ scores
        if (length := np.linalg.norm(score)) < 1e-7:  # the features explain no more
            break
        axes, scores = np.vstack([axes, axis / length]), np.vstack([scores, score / length])
        residual = residual - (scores[-1] @ residual) * scores[-1]
    return np.array([_regress(likelihood, scores[:size]) @ axes[:size] for size in sizes])


def _regress(likelihood: Likelihood, scores: ndarray) -> ndarray:
    spread = scores.std(axis=1)
    return likelihood.coefficients(scores / spread[:, None]) / spread
