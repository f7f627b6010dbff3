"""Integrative correlation (Parmigiani et al. 2004), without the genes × genes matrices."""

from itertools import combinations

import numpy as np
from numpy import ndarray


def integrative_correlations(studies: list[ndarray]) -> ndarray:
    """Shape (pairs of studies, genes), from matrices of samples × the same genes.

    It is Pearson's correlation between a gene's rows of two studies' correlation matrices,
    diagonal included. With unit columns Z, that matrix is Z'Z, so the sums that are needed pass
    through samples × samples products. A gene that is constant in either study gets -1.
    """
    units = [_unit_columns(x) for x in studies]
    sums = [z.sum(axis=1) @ z for z in units]

    def covariance(a: int, b: int) -> ndarray:
        products = np.einsum("ij,ij->j", units[a], (units[a] @ units[b].T) @ units[b])
        return products - sums[a] * sums[b] / len(products)

    variances, scores = [covariance(a, a) for a in range(len(units))], []
    for a, b in combinations(range(len(units)), 2):
        spread = np.sqrt(np.maximum(variances[a] * variances[b], 0))
        scores.append(
            np.divide(covariance(a, b), spread, out=-np.ones(len(spread)), where=spread > 0)
        )
    return np.array(scores)


def _unit_columns(x: ndarray) -> ndarray:
    z = x - x[0]
    z = z - z.mean(axis=0)
    length = np.sqrt(np.einsum("ij,ij->j", z, z))
    z /= np.where(length > 0, length, 1)
    return z
