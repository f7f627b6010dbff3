"""A step may leave no feature. Every model then predicts without any, or fails in good order."""

from dataclasses import replace

import numpy as np
import pytest

from hetbench.api import Cox, CoxBoost, ElasticNet, FitFailed, checked
from hetbench.testing import example_cohort
from tests.components.test_conformance import BUILT_IN, built

pytestmark = pytest.mark.filterwarnings("ignore::hetbench.core.errors.Note")
NONE = np.empty(0, dtype=int)
# It is given by name the features that it needs, and reports the lack of them as a mistake.
NAMES_ITS_FEATURES = "model=fixed_signature"


@pytest.mark.parametrize(
    "option", [o for o in BUILT_IN if o.startswith("model=") and o != NAMES_ITS_FEATURES]
)
def test_no_features(option):
    model = built(option)
    for kind in sorted(model.outcomes):
        cohort = replace(example_cohort(kind, features=6), study=None)
        empty = cohort.with_features(NONE)
        try:
            fit = checked(model, cohort).fit(empty, np.random.default_rng(0))
            score = fit.score(empty.blind())
        except FitFailed:
            continue
        assert np.isfinite(score).all()
        assert score.shape == (len(cohort),)


@pytest.mark.parametrize("hazard", ["subdistribution", "cause_specific"])
@pytest.mark.parametrize("mandatory", [(), ("age",)])
@pytest.mark.parametrize("model", [CoxBoost, ElasticNet])
def test_without_features_the_covariates_remain(model, mandatory, hazard):
    empty, times = example_cohort("competing").with_features(NONE), np.array([0.5, 1])
    found, expected = (
        own(mandatory=mandatory, hazard=hazard).fit(empty, np.random.default_rng(0))
        for own in (model, Cox)
    )
    assert found.probability(empty, times) == pytest.approx(expected.probability(empty, times))
