"""The three losses, as functions of the linear predictor."""

from typing import NamedTuple

from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.elementary import decay, log
from hetbench.numerics.jit import kernel

GAUSSIAN, BINOMIAL, COX = 0, 1, 2


class Response(NamedTuple):
    """What is predicted. Cox has `sets`, and the others `y`. `offset` is
    added to the linear predictor, and may be empty."""

    family: int
    y: ndarray
    sets: cox.RiskSets | None
    offset: ndarray


# numba drops a branch on an argument that is None, so the other families never compile Cox.
@kernel
def _cox_loss(
    sets: cox.RiskSets | None, weights: ndarray, censoring: ndarray, eta: ndarray, terms: ndarray
) -> float:
    return 0.0 if sets is None else -cox.evaluate(sets, weights, censoring, eta, terms)


@kernel
def _cox_curve(
    sets: cox.RiskSets | None, censoring: ndarray, terms: ndarray, v: ndarray, out: ndarray
) -> None:
    if sets is not None:
        cox.curve(sets, censoring, terms, v, out)


@kernel
def evaluate(
    response: Response, weights: ndarray, censoring: ndarray, eta: ndarray, terms: ndarray
) -> float:
    """Return the loss and fill `terms`; its row RESIDUAL is minus the gradient."""
    if response.family == COX:
        return _cox_loss(response.sets, weights, censoring, eta, terms)
    y, residual, expected, loss = response.y, terms[cox.RESIDUAL], terms[cox.EXPECTED], 0.0
    if response.family == GAUSSIAN:
        for i in range(len(eta)):
            error = y[i] - eta[i]
            residual[i], expected[i] = weights[i] * error, weights[i]
            loss += weights[i] * error * error
        return loss / 2
    for i in range(len(eta)):
        weight, case, score = weights[i], y[i], eta[i]
        odds = decay(-abs(score))
        rarer = odds / (1 + odds)
        residual[i] = weight * (case - (1 - rarer if score > 0 else rarer))
        expected[i] = weight * rarer * (1 - rarer)
        loss += weight * (log(1 + odds) + max(score, 0.0) - case * score)
    return loss


@kernel
def curve(response: Response, censoring: ndarray, terms: ndarray, v: ndarray, out: ndarray) -> None:
    """Set `out` to the Hessian times `v`, at the point that filled `terms`."""
    if response.family == COX:
        _cox_curve(response.sets, censoring, terms, v, out)
    else:
        for i in range(len(v)):
            out[i] = terms[cox.EXPECTED, i] * v[i]
