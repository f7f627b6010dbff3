import numpy as np
import pytest

from hetbench.core.inference.pooling import pool
from tests.reference.loading import assert_close, load

CASE = load("pooling")
PAIRS = list(zip(CASE.given["studies"], CASE.expected["pooled"], strict=True))


@pytest.mark.parametrize(("given", "expected"), PAIRS)
def test_pooling_matches_metafor(given, expected):
    pooled = pool(given["estimates"], given["errors"])
    names = ["estimate", "tau2", "i2"]
    common_width = expected["common_high"] - expected["common_low"]
    if expected["high"] - expected["low"] < common_width:
        assert_close(pooled.high - pooled.low, common_width, 1e-6)
    else:
        names += ["se", "low", "high", "p"]
        names += ["pi_low", "pi_high"] if pooled.studies > 2 else []
    for name in names:
        assert_close(getattr(pooled, name), expected[name], 1e-5)


def test_studies_that_agree_exactly_are_no_surer_than_their_errors_allow():
    pooled = pool(np.full(4, 0.1), np.full(4, 0.2))
    assert_close([pooled.low, pooled.high], [0.1 - 0.196, 0.1 + 0.196], 1e-4)
    assert pooled.p > 0.05


def test_studies_without_an_error_are_left_out_and_two_predict_nothing():
    pooled = pool(np.array([0.1, 0.5, 9.0, np.nan]), np.array([0.1, 0.1, 0.0, 0.1]))
    assert pooled.studies == 2
    assert pooled.estimate == pytest.approx(0.3)
    assert np.isnan(pooled.pi_low)
