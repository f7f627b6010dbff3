"""Inverses of the Hessian: `blocks` on the diagonal, less SS' / `divisor`, less `pull` squared.

S is `slopes`, shape (arrays, 2, features), with its first two axes joined. Eigenvalues are made
positive, so that every step leads downhill.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

Solver = Callable[[ndarray], ndarray]
_FLATTEST = 1e-7


def directly(blocks: ndarray, slopes: ndarray, divisor: float, pull: ndarray) -> Solver:
    from scipy.linalg import lapack

    n, flat = len(blocks), slopes.reshape(2 * len(blocks), -1)
    hessian = -(flat @ flat.T).astype(float) / divisor - np.outer(pull, pull)
    hessian.reshape(n, 2, n, 2)[np.arange(n), :, np.arange(n)] += blocks
    unit = np.maximum(np.abs(np.diag(hessian)), 1e-300) ** -0.5
    hessian *= np.outer(unit, unit)
    factor, failed = lapack.dpotrf(hessian)
    if not failed:
        return lambda gradient: unit * lapack.dpotrs(factor, unit * gradient)[0]
    values, vectors = np.linalg.eigh(hessian)
    vectors *= unit[:, None]
    return lambda gradient: vectors @ (gradient @ vectors / np.maximum(np.abs(values), _FLATTEST))


def in_feature_space(blocks: ndarray, slopes: ndarray, divisor: float, pull: ndarray) -> Solver:
    """By Woodbury's identity, whose cost is linear in the number of arrays."""
    unit = np.maximum(np.abs(np.diagonal(blocks, axis1=1, axis2=2)), 1e-300) ** -0.5
    values, vectors = np.linalg.eigh(blocks * unit[:, None] * unit[..., None])
    whiten = vectors * unit[..., None] / np.sqrt(np.maximum(np.abs(values), _FLATTEST))[:, None]
    coupling = np.concatenate([slopes / np.sqrt(divisor), pull[..., None]], axis=2)
    coupling = (whiten.transpose(0, 2, 1) @ coupling).reshape(2 * len(blocks), -1)
    shares, axes = np.linalg.eigh(coupling.T @ coupling)
    gains = (1 / np.maximum(np.abs(1 - shares), _FLATTEST) - 1) / np.maximum(shares, _FLATTEST)

    def solve(gradient: ndarray) -> ndarray:
        white = np.einsum("iab,ia->ib", whiten, gradient.reshape(-1, 2)).ravel()
        white += coupling @ (axes @ (gains * (white @ coupling @ axes)))
        return np.einsum("iab,ib->ia", whiten, white.reshape(-1, 2)).ravel()

    return solve
