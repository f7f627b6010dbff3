"""The three losses, as functions of the linear predictor."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.jit import kernel

GAUSSIAN, BINOMIAL, COX = 0, 1, 2


class Response(NamedTuple):
    """What is predicted. `sets` matters only to Cox, `y` only to the others. `offset` is
    added to the linear predictor, and may be empty."""

    family: int
    y: ndarray
    sets: cox.RiskSets
    offset: ndarray


@kernel
def evaluate(
    response: Response, weights: ndarray, censoring: ndarray, eta: ndarray, terms: ndarray
) -> float:
    """Return the loss and fill `terms`; its row RESIDUAL is minus the gradient."""
    if response.family == COX:
        return -cox.evaluate(response.sets, weights, censoring, eta, terms)
    y, loss = response.y, 0.0
    if response.family == GAUSSIAN:
        for i in range(len(eta)):
            terms[cox.RESIDUAL, i] = weights[i] * (y[i] - eta[i])
            terms[cox.EXPECTED, i] = weights[i]
            loss += weights[i] * (y[i] - eta[i]) ** 2 / 2
        return loss
    for i in range(len(eta)):
        odds = np.exp(-abs(eta[i]))
        rarer = odds / (1 + odds)
        terms[cox.RESIDUAL, i] = weights[i] * (y[i] - (1 - rarer if eta[i] > 0 else rarer))
        terms[cox.EXPECTED, i] = weights[i] * rarer * (1 - rarer)
        loss += weights[i] * (np.log(1 + odds) + max(eta[i], 0.0) - y[i] * eta[i])
    return loss


@kernel
def curve(response: Response, censoring: ndarray, terms: ndarray, v: ndarray, out: ndarray) -> None:
    """Set `out` to the Hessian times `v`, at the point that filled `terms`."""
    if response.family == COX:
        cox.curve(response.sets, censoring, terms, v, out)
    else:
        for i in range(len(v)):
            out[i] = terms[cox.EXPECTED, i] * v[i]
