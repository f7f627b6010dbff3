"""The settings by which `normalization` follows its authors' code."""

import numpy as np
import pytest

from hetbench.components.data.mirna_stand_in import MirnaStandIn
from hetbench.components.models import linear
from hetbench.components.models.univariate_filter import UnivariateFilter
from hetbench.components.preprocessors.vsn import Vsn
from hetbench.core.cohort import Cohort, Outcome, numbered


def test_vsn_multiplies_training_and_test_values_alike():
    arrays = MirnaStandIn(features=600).load().cohort
    training, test = arrays.take(np.arange(20)), arrays.take(np.arange(20, 25))
    plain, stretched = Vsn().fit(training), Vsn(multiplier=1.5).fit(training)
    for samples in (training, test):
        assert stretched(samples).x == pytest.approx(1.5 * plain(samples).x)


def cohort_ordered_by(x, score):
    outcome = Outcome("survival", 1.0 + np.argsort(np.argsort(-score)), np.ones(len(x), bool))
    return Cohort(x, numbered("gene", x.shape[1]), numbered("sample", len(x)), outcome)


@pytest.mark.parametrize(
    ("settings", "features", "rescued"),
    [
        ({}, 2, True),
        ({"skip_beyond": 15}, 1, False),
        ({"skip_beyond": 0.1}, 2, True),  # no model is left
    ],
)
def test_a_model_that_separates_the_outcomes_is_rescued_or_passed_over(settings, features, rescued):
    rng = np.random.default_rng(0)
    x = np.linalg.qr(rng.normal(size=(60, 2)))[0] * 8
    # The first feature passes every cutoff, the second only some, and together they order all.
    model = UnivariateFilter(largest_cutoff=0.99, cutoffs=1000, **settings)
    fit = model.fit(cohort_ordered_by(x, x @ [1, 0.2]), rng)
    assert len(fit.signature.features) == features
    assert (linear.RESCUED in fit.notes) == rescued
