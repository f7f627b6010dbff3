"""block_net against glmnet, with penalty factors for the joint fit and offsets for priorities."""

import numpy as np
import pytest

from hetbench.components.models.block_net import BlockNet
from hetbench.core.cohort import Cohort, Outcome, numbered
from tests.reference.loading import assert_close, each_file


@each_file("block_net_*")
@pytest.mark.parametrize(("fitting", "priority"), [("joint", []), ("in_turn", ["b", "a"])])
def test_coefficients(case, fitting, priority):
    given, x = case.given, case.given["x"]
    if given["family"] == "cox":
        outcome = Outcome.timed(given["time"], given["status"])
    else:
        outcome = (Outcome.binary if given["family"] == "binomial" else Outcome.continuous)(
            given["y"]
        )
    names = np.concatenate([numbered("a:f", 4), numbered("b:f", 8)])
    covariates = {"first": x[:, 0], "second": x[:, 1]}
    cohort = Cohort(x[:, 2:], names, numbered("s", len(x)), outcome, covariates, blocks=("a", "b"))
    for expected in case.expected:
        model = BlockNet(
            l1_ratio=expected["alpha"], penalties=given["penalties"], priority=priority
        )
        fit = model.fit(cohort, np.random.default_rng(0))
        weights = np.bincount(fit.columns, fit.signature.coefficients, len(names))
        assert_close(
            [fit.intercept, *fit.covariate_coefficients, *weights], expected[fitting], 1e-4
        )
