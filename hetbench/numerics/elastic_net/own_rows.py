"""The rows on which each fit of a path works: the problem's or, for least squares, far fewer."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net.condensing import triangular_root
from hetbench.numerics.elastic_net.fits import Fits
from hetbench.numerics.elastic_net.loss import GAUSSIAN, Response


class Rows(NamedTuple):
    columns: ndarray  # (fits, p, n), or (1, p, n) if all fits share them
    weights: ndarray
    response: Response
    # If not empty, the rows are each fit's own, and end in these that it leaves out.
    left_out: list[ndarray]

    def of_problem(self, eta: ndarray, n: int) -> ndarray:
        """The folds' predictors (folds, k, ·) on the problem's n rows, or on those left out."""
        if not self.left_out:
            return eta
        spread, first = np.zeros((*eta.shape[:2], n)), self.columns.shape[1] + 1
        for fold, rows in enumerate(self.left_out[1:]):
            spread[fold][:, rows] = eta[fold, :, first : first + len(rows)]
        return spread


def own_rows(fits: Fits, nested: bool) -> Rows:
    """Least squares needs only the products of the columns and outcome, and so only their root.

    With `nested`, each fold's products are those of the first fit less those of its left-out rows.
    """
    problem, (p, n) = fits.problem, fits.problem.columns.shape
    whole = fits.weights[0]
    left_out = [np.flatnonzero((own == 0) & (whole > 0)) for own in fits.weights if nested]
    size = p + 1 + max(map(len, left_out), default=n)
    if problem.family != GAUSSIAN or n < 1.5 * size or not problem.response.y.any():
        return Rows(problem.columns[None], fits.weights, problem.response, [])
    values = np.vstack([problem.response.y, problem.columns]) * np.sqrt(whole)
    products = values @ values.T
    columns, weights = np.zeros((len(left_out), p, size)), np.zeros((len(left_out), size))
    for fit, rows in enumerate(left_out):
        absent = values.take(rows, axis=1)
        root = triangular_root(
            (products - absent @ absent.T) / (1 - whole[rows].sum()), products.diagonal()
        )
        # Scaled so, the outcome is the same for all fits: one, and then zeros.
        columns[fit, :, : p + 1], weights[fit, : p + 1] = root[1:] / root[0, 0], root[0, 0] ** 2
        columns[fit, :, p + 1 : p + 1 + len(rows)] = problem.columns.take(rows, axis=1)
    return Rows(columns, weights, problem.response._replace(y=np.eye(1, size)[0]), left_out)
