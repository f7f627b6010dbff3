import numpy as np
import pytest

from hetbench.numerics.elastic_net.loss import BINOMIAL, COX, GAUSSIAN
from hetbench.numerics.elastic_net.path import Paths
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.timeline import Timeline


def cox_residuals(time, event, weights, eta):
    risks = weights * np.exp(eta - eta.max())
    at_risk = time[None, :] >= time[:, None]
    jumps = np.divide(
        weights * event, at_risk @ risks, out=np.zeros(len(time)), where=weights * event > 0
    )
    return weights * event - risks * (at_risk.T @ jumps)


@pytest.mark.parametrize("family", [GAUSSIAN, BINOMIAL, COX])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.02, 0])
@pytest.mark.parametrize("shape", [(40, 400), (120, 15)])
def test_every_weighted_fit_meets_the_optimality_conditions(family, l1_ratio, shape):
    rng, (n, p) = np.random.default_rng([family, *shape]), shape
    x = (rng.normal(size=shape) + rng.normal(size=(n, 1))) * rng.lognormal(size=p) + 1000
    x[:, 1], x[:, 2] = x[:, 0], 7
    y = (x[:, 0] - 1000) / x[:, 0].std() + rng.normal(size=n)
    y = [y, 1.0 * (y > 0), np.ceil(5 * np.exp(-y))][family]
    event, weights = rng.random(n) < 0.7, rng.poisson(1.5, (3, n)) * 1.0
    outcome = Timeline(y, event * 1, efron=False) if family == COX else y
    problem = Problem(x, family, outcome, l1_ratio=l1_ratio, tolerance=1e-9)
    paths = Paths(problem, weights, penalties=np.array([penalty := 0.03]))
    paths.extend()
    assert paths.trace.converged.all()
    for fit, w in enumerate(weights / weights.sum(axis=1, keepdims=True)):
        beta, intercept = paths.coefficients(fit)
        eta, centered = x @ beta + intercept, x - w @ x
        fitted = 1 / (1 + np.exp(-eta)) if family == BINOMIAL else eta
        residual = cox_residuals(y, event, w, eta) if family == COX else w * (y - fitted)
        sd = np.where(np.arange(p) == 2, 1, np.sqrt(w @ centered**2))
        spread = np.sqrt(w @ (y - w @ y) ** 2) if family == GAUSSIAN else 1
        slope = residual @ centered / sd - penalty * (1 - l1_ratio) * beta * sd / spread
        excess = np.where(
            beta != 0,
            np.abs(slope - penalty * l1_ratio * np.sign(beta)),
            np.abs(slope) - penalty * l1_ratio,
        )
        assert beta[2] == 0
        assert excess.max() < 1e-6
