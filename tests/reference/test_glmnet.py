import numpy as np
import pytest

from hetbench.numerics.elastic_net.jumps import Jumps
from hetbench.numerics.elastic_net.loss import BINOMIAL, COX, GAUSSIAN
from hetbench.numerics.elastic_net.path import Paths
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.tuning import cross_validate
from hetbench.numerics.timeline import Timeline
from tests.reference.loading import assert_close, each_file

TIGHT = {"tolerance": 1e-11}
EACH_METHOD = pytest.mark.parametrize("jumps", [False, True])


def build(given, **settings):
    if given["family"] == "cox":
        outcome = Timeline(given["time"], given["status"], efron=given["ties"] == "efron")
    else:
        outcome = given["y"]
    problem = Problem(
        given["x"],
        {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "cox": COX}[given["family"]],
        outcome,
        l1_ratio=given["alpha"],
        penalty_factors=given.get("penalty_factor"),
        standardize=given["standardize"],
        **settings,
    )
    weights = given.get("weights", np.ones(len(given["x"]))).astype(float)
    return problem, weights, 1e-4 if given["family"] == "cox" else 1e-6


def grid_of(given):
    return {"penalties": given.get("lambda"), "min_ratio": given.get("lambda_min_ratio")}


def tune(case, problem, weights, rule, full_path):
    return cross_validate(
        problem,
        weights,
        case.given["foldid"],
        rule=rule,
        measure="concordance" if case.given["measure"] == "C" else "deviance",
        full_path=full_path,
        weigh_folds_by_events="glmnet41" in case.name,
        **grid_of(case.given),
    )


@each_file("glmnet*")
def test_path(case):
    problem, weights, tolerance = build(case.given, **TIGHT)
    paths = Paths(problem, weights[None], recorded=1, **grid_of(case.given))
    paths.extend()
    trace, expected = paths.trace, case.expected
    points = slice(paths.lead, trace.length[0])
    assert trace.converged[0]
    assert_close(trace.grid[0, points], expected["lambda"], tolerance)
    assert_close(1 - trace.loss[0, points] / trace.null_loss[0], expected["dev_ratio"], tolerance)
    assert_close(2 * trace.null_loss[0] * weights.sum(), expected["null_deviance"], tolerance)
    fits = [paths.coefficients(0, paths.lead + index) for index in expected["index"]]
    assert_close([coefficients for coefficients, _ in fits], expected["coef"], tolerance)
    if "intercept" in expected:
        assert_close([intercept for _, intercept in fits], expected["intercept"], tolerance)


@each_file("glmnet*")
def test_jumps_to_a_point_of_the_path(case):
    problem, weights, tolerance = build(case.given, jumps=True, **TIGHT)
    paths = Jumps(problem, weights[None], **grid_of(case.given))
    paths.lead_in()
    for index, expected in zip(case.expected["index"], case.expected["coef"], strict=True):
        assert_close(paths.coefficients(0, paths.lead + index)[0], expected, tolerance)


@each_file("cvglmnet*")
@EACH_METHOD
@pytest.mark.parametrize("rule", ["min", "1se"])
def test_cross_validation(case, jumps, rule):
    problem, weights, tolerance = build(case.given, jumps=jumps, **TIGHT)
    (curve, index, fit), expected = tune(case, problem, weights, rule, True), case.expected
    assert_close(curve.penalties, expected["lambda"], tolerance)
    assert_close(np.abs(curve.mean), expected["cvm"], tolerance)
    assert_close(curve.standard_error, expected["cvsd"], tolerance)
    assert index == expected[f"index_{rule}"]
    assert_close(fit.coefficients, expected[f"coef_{rule}"], tolerance)
    assert_close(fit.intercept, expected.get(f"intercept_{rule}", 0), tolerance)


@each_file("cvglmnet*")
@EACH_METHOD
@pytest.mark.parametrize("rule", ["min", "1se"])
def test_defaults_pick_the_same_penalty_and_features(case, jumps, rule):
    problem, weights, _ = build(case.given, jumps=jumps)
    _, index, fit = tune(case, problem, weights, rule, full_path=False)
    assert index == case.expected[f"index_{rule}"]
    assert np.array_equal(fit.coefficients != 0, np.abs(case.expected[f"coef_{rule}"]) > 1e-12)
