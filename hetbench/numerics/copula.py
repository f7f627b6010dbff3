"""A Gaussian copula: normal scores with a few common factors, and each feature's own quantiles."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.numerics.jit import jit

_KNOTS = 33


def normal_scores(x: ndarray) -> ndarray:
    """Each column's ranks as normal quantiles, with mean 0 and, unless constant, variance 1."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    scores = ndtri((rankdata(x, axis=0) - 0.5) / len(x))
    scores -= scores.mean(axis=0)
    return scores / np.maximum(scores.std(axis=0), 1e-8)


class Quantiles(NamedTuple):
    """Each feature's values, features × knots, at evenly spaced normal scores within ± `reach`."""

    table: ndarray
    reach: float

    @classmethod
    def of(cls, x: ndarray) -> "Quantiles":
        from scipy.special import ndtr, ndtri

        reach = float(-ndtri(0.5 / len(x)))
        shares = ndtr(np.linspace(-reach, reach, _KNOTS))
        return cls(np.quantile(x, shares, axis=0, method="hazen").T.copy(), reach)

    def fill(self, scores: ndarray, out: ndarray) -> None:
        _interpolate(self.table, self.reach, scores, out)


@jit
def _interpolate(table: ndarray, reach: float, scores: ndarray, out: ndarray) -> None:
    last = table.shape[1] - 1
    # A block of the table stays in the processor's cache for all samples.
    for start in range(0, scores.shape[1], 512):
        for i in range(scores.shape[0]):
            for j in range(start, min(start + 512, scores.shape[1])):
                place = min(max((scores[i, j] + reach) * (last / (2 * reach)), 0.0), last - 1e-9)
                knot = int(place)
                out[i, j] = table[j, knot] + (place - knot) * (table[j, knot + 1] - table[j, knot])


class Factors(NamedTuple):
    """scores = common @ `loadings` + own × `residual`, from independent standard normal sources."""

    loadings: ndarray
    residual: ndarray

    @classmethod
    def of(cls, scores: ndarray) -> "Factors":
        """Without the sample's chance correlations, to which new samples would add their own.

        If the samples far outnumber the features, all correlations shrink alike. Otherwise only the
        components that stand out of the noise are kept (Marchenko and Pastur), less their upward
        bias (Baik and Silverstein).
        """
        n, p = scores.shape
        values, vectors = np.linalg.eigh(scores @ scores.T / n if n < p else scores.T @ scores / n)
        tall = 2 * p <= n
        kept = values > (1e-9 if tall else (1 + np.sqrt(p / n)) ** 2)
        values, vectors = values[kept], vectors[:, kept].T
        if n < p:
            vectors = vectors @ scores / np.sqrt(n * values)[:, None]
        if tall:
            squares = (vectors.T * values @ vectors)[np.triu_indices(p, 1)] ** 2
            by_chance = np.sum((1 - squares) ** 2) / n / max(squares.sum(), 1e-300)
            variances = values * max(1 - by_chance, 0)
        else:
            noise = max(1 - values.sum() / p, 0.0)
            excess = values - noise * (1 + p / n)
            variances = (excess + np.sqrt(np.maximum(excess**2 - 4 * noise**2 * p / n, 0))) / 2
        loadings = vectors * np.sqrt(variances)[:, None]
        residual = np.sqrt(np.maximum(1 - np.sum(loadings**2, axis=0), 0))
        return cls(loadings.astype(np.float32), residual.astype(np.float32))

    def effects_on_sources(self, coefficients: ndarray) -> ndarray:
        """The weights of the sources that give the same score as these weights of the features."""
        return np.append(self.loadings @ coefficients, self.residual * coefficients)

    def draw(self, n: int, effects: ndarray, rng: Rng) -> tuple[ndarray, ndarray]:
        """Normal scores, n × features, and the sum of their sources times `effects`."""
        count = len(self.loadings)
        common = rng.standard_normal((n, count), dtype=np.float32)
        own = rng.standard_normal((n, len(self.residual)), dtype=np.float32)
        total = common @ effects[:count] + own @ effects[count:].astype(np.float32)
        own *= self.residual
        own += common @ self.loadings
        return own, total
