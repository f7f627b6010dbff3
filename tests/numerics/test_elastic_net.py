from dataclasses import replace

import numpy as np
import pytest

from hetbench.numerics.elastic_net import jumps as jumps_module
from hetbench.numerics.elastic_net.condensing import stand_ins
from hetbench.numerics.elastic_net.loss import BINOMIAL, COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.tuning import cross_validate, fit_at
from hetbench.numerics.timeline import Timeline
from tests.benchmarks.elastic_net_shapes import FAMILIES, Case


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
@pytest.mark.parametrize(("jumps", "tolerance"), [(False, 1e-9), (True, 1e-9), (True, 1e-6)])
def test_every_weighted_fit_meets_the_optimality_conditions(
    family, l1_ratio, shape, jumps, tolerance
):
    rng, (n, p) = np.random.default_rng([family, *shape]), shape
    x = (rng.normal(size=shape) + rng.normal(size=(n, 1))) * rng.lognormal(size=p) + 1000
    x[:, 1], x[:, 2] = x[:, 0], 7
    y = (x[:, 0] - 1000) / x[:, 0].std() + rng.normal(size=n)
    y = [y, 1.0 * (y > 0), np.ceil(5 * np.exp(-y))][family]
    event, weights = rng.random(n) < 0.7, rng.poisson(1.5, (3, n)) * 1.0
    outcome = Timeline(y, event * 1, efron=False) if family == COX else y
    problem = Problem(x, family, outcome, l1_ratio=l1_ratio, tolerance=tolerance, jumps=jumps)
    shares = weights / weights.sum(axis=1, keepdims=True)
    for (penalty, beta, intercept, converged), w in zip(
        fit_at(problem, weights, 0.03), shares, strict=True
    ):
        assert converged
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
        assert excess.max() < max(1e-6, 5 * tolerance)


def tuned(case, jumps, tolerance=1e-6, **settings):
    x, y, event, folds = case.data()
    outcome = Timeline(y, event * 1) if case.family == "cox" else y
    problem = Problem(
        x, FAMILIES[case.family], outcome, l1_ratio=case.l1_ratio, tolerance=tolerance, jumps=jumps
    )
    return cross_validate(problem, np.ones(case.n), folds, **settings)


@pytest.mark.parametrize("seed", range(16))
def test_both_methods_choose_the_same_model(seed):
    rng = np.random.default_rng(seed)
    case = replace(Case.drawn(rng), n=int(rng.integers(150, 400)), p=int(10 ** rng.uniform(1, 2.6)))
    rule = ("min", "1se")[seed % 2]
    jumped, followed = tuned(case, True, rule=rule), tuned(case, False, rule=rule)
    assert jumped.choice == followed.choice
    assert jumped.fit.converged
    near = slice(max(jumped.choice - 1, 0), jumped.choice + 2)
    np.testing.assert_allclose(jumped.curve.mean[near], followed.curve.mean[near], rtol=1e-4)
    np.testing.assert_allclose(jumped.fit.coefficients, followed.fit.coefficients, atol=1e-3)


def test_a_resolution_keeps_the_choice_within_it():
    case, settings = Case(300, 600, "cox", 0.5, strength=0.5), {"measure": "concordance"}
    exact = tuned(case, False, full_path=True, **settings)
    index = tuned(case, True, resolution=0.25, **settings).choice
    shortfall = exact.curve.mean[index] - exact.curve.mean[exact.choice]
    assert shortfall <= 2 * 0.25 * exact.curve.standard_error[exact.choice]


def test_stand_ins_have_the_moments_of_their_rows():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(100, 1, (200, 6)), rng.normal(size=200), rng.random(200)
    x[:, 1], x[:, 2], rows = x[:, 0], 0.1, np.arange(50, 200)
    few, real = stand_ins(x, y, weights, rows), np.column_stack([x, y])[rows]
    assert np.ptp(few[:, 2]) == 0
    np.testing.assert_allclose(few.mean(axis=0), np.average(real, 0, weights[rows]))
    expected = np.cov(real.T, aweights=weights[rows], ddof=0)
    np.testing.assert_allclose(np.cov(few.T, ddof=0), expected, atol=1e-9)


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_condensed_folds_give_the_same_curve(monkeypatch, l1_ratio):
    case = Case(900, 12, "gaussian", l1_ratio, zero_one=True)
    condensed = tuned(case, False, 1e-10)
    monkeypatch.setattr(Problem, "condensed", lambda *unchanged: unchanged)
    plain = tuned(case, True, 1e-10, full_path=True)  # this method works on the rows as they are
    np.testing.assert_allclose(condensed.curve.losses, plain.curve.losses, rtol=1e-6)
    assert condensed.fit.intercept == pytest.approx(plain.fit.intercept)


def test_rough_losses_that_stall_do_not_end_the_search(monkeypatch):
    """On strongly correlated data they can, which looks like glmnet's rule for ending a path."""
    case = Case(100, 200, "gaussian", 0.5, strength=3)
    monkeypatch.setattr(jumps_module, "ROUGH", jumps_module.ROUGH._replace(most_iterations=0))
    jumped, followed = tuned(case, True, full_path=True), tuned(case, False)
    np.testing.assert_allclose(jumped.curve.mean, followed.curve.mean, rtol=1e-3)
