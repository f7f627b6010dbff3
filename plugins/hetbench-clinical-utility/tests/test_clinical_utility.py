from types import SimpleNamespace

import numpy as np
import pytest
from hetbench_clinical_utility import DecisionCurve, DecisionPoints, NetBenefit

import hetbench
from hetbench.api import Outcome, Prediction
from hetbench.testing import check_component


@pytest.mark.parametrize("component", [NetBenefit(), DecisionPoints()])
def test_conforms(component):
    check_component(component)


def test_two_true_and_one_false_positive_in_five():
    risk = np.array([0.9, 0.5, 0.4, 0.1, 0.1])
    fit = SimpleNamespace(
        probability=lambda samples, times: risk if times is None else risk[:, None]
    )
    binary = Prediction(risk, Outcome.binary([1, 1, 0, 1, 0]), fit=fit)
    timed = Prediction(risk, Outcome.timed([1, 1, 9, 1, 9], [1, 1, 0, 1, 0]), fit=fit)
    assert NetBenefit().score(binary) == pytest.approx((2 - 0.25) / 5)
    assert NetBenefit(horizon=5).score(timed) == pytest.approx((2 - 0.25) / 5)


def test_experiment(tmp_path):
    results = hetbench.run(
        "experiment=clinical_utility", "replicates=1", "workers=1", f"output={tmp_path}"
    )
    assert not results.errors
    assert set(results.tables["decision_curve"]["job"]) == {"lasso", "clinical"}
    check_component(DecisionCurve(), sweep=results.sweep)
