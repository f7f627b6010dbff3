"""Each fast algorithm against the plain one."""

from dataclasses import replace

import numpy as np
import pytest

from hetbench.components.generators.latent_batch import LatentBatch
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import Outcome
from hetbench.core.streams import Streams
from hetbench.numerics import cox_regression
from hetbench.numerics.boosting import Booster
from hetbench.numerics.concordance import count_pairs
from hetbench.numerics.correlated import echoes
from hetbench.numerics.cox_regression import Regression, wide_ridge_fit
from hetbench.numerics.leading_features import leading_features
from hetbench.numerics.likelihoods import LogisticLikelihood
from hetbench.numerics.multiple_testing import benjamini_hochberg, holm
from hetbench.numerics.slope import slope_on
from hetbench.numerics.timeline import Timeline
from hetbench.numerics.vsn.hessian import directly, in_feature_space
from hetbench.testing import example_cohort


def wide(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(4, (100, 1500)) + 0.5 * rng.normal(size=(100, 1))
    time, status = np.ceil(20 * rng.exponential(size=100) / np.exp(x[:, 0] / 2)), rng.choice(3, 100)
    return x, time, status, rng.permutation(100) < 60, rng.normal(size=(100, 2))


@pytest.mark.parametrize("seed", range(4))
def test_boosting_picks_what_a_search_of_all_features_picks(seed):
    x, time, status, rows, _ = wide(seed)
    booster = Booster(Timeline(time, status, subdistribution=True), x, x[:, :0], "pscore")
    (path,) = booster.run(1.0 * rows[None], np.array([150.0]), 40)
    timeline = Timeline(time[rows], status[rows], subdistribution=True)
    z = ((x[rows] - x[rows].mean(axis=0)) / x[rows].std(axis=0, ddof=1))[timeline.order].T
    eta, chosen = np.zeros(rows.sum()), []
    for _ in range(40):
        residual, _, curved = timeline.derivatives(np.ones(len(eta)), eta, z)
        score, information = z @ residual, np.sum(z * curved, axis=1) + 150
        chosen.append(best := np.argmax(score**2 / information))
        eta = eta + score[best] / information[best] * z[best]
    assert path.chosen.tolist() == chosen


@pytest.mark.parametrize("seed", range(4))
def test_the_leading_features_are_those_of_all_the_fits(seed):
    x, time, status, rows, covariates = wide(seed)
    ((columns, _),) = leading_features(
        Timeline(time, status, subdistribution=True), x, covariates, 1.0 * rows[None], 25
    )
    timeline = Timeline(time[rows], status[rows], subdistribution=True)
    z = Regression(timeline, np.hstack([covariates, x])[rows]).fit_each(2).z
    assert columns.tolist() == np.argsort(-np.abs(z))[:25].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_pair_counts(seed):
    rng = np.random.default_rng(seed)
    time, score, event = rng.integers(6, size=40), rng.integers(5, size=40), rng.random(40) < 0.6
    pairs = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    expected = [np.sum(pairs & (np.sign(score[:, None] - score) == sign)) for sign in (1, -1, 0)]
    assert count_pairs(time, event, score).tolist() == expected


def test_adjusted_p_values():
    p = np.array([0.04, 0.01, 0.03, 0.5])
    assert holm(p) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert benjamini_hochberg(p) == pytest.approx([0.16 / 3, 0.04, 0.16 / 3, 0.5])


def test_a_wide_ridge_fit_equals_the_direct_one():
    cohort = example_cohort(features=120)
    timeline = timeline_of(cohort)
    direct = Regression(timeline, cohort.x).fit(ridge=2)
    fit, coefficients = wide_ridge_fit(timeline, cohort.x, 2, np.zeros(120))
    assert coefficients == pytest.approx(direct.coefficients, abs=1e-6)
    freedom = [
        len(f.coefficients) - 2 * np.trace(np.linalg.inv(f.information)) for f in (fit, direct)
    ]
    assert freedom[0] == pytest.approx(freedom[1], abs=1e-4)


def test_both_inverses_of_the_vsn_hessian_agree():
    rng = np.random.default_rng(0)
    roots, slopes = rng.normal(size=(20, 2, 5)), rng.normal(size=(20, 2, 7)).astype(np.float32)
    terms = (
        roots @ roots.transpose(0, 2, 1) + np.eye(2),
        slopes,
        100.0,
        rng.normal(size=(20, 2)) / 20,
    )
    gradient = rng.normal(size=40)
    assert in_feature_space(*terms)(gradient) == pytest.approx(directly(*terms)(gradient), abs=1e-5)


@pytest.mark.parametrize(
    ("binary", "train", "replicate"), [(False, "multi_center", 2), (True, "single_center", 109)]
)
def test_tuning_crosses_the_hump_before_a_hidden_signal(binary, train, replicate):
    """These draws' curves rise by several standard errors, and then fall to their best."""
    generator = LatentBatch(n=150, signal=0.125)
    draw = generator.draw(generator.setup(None, np.random.default_rng(0)), Streams(1, replicate))
    cohort = draw.train[train]
    if binary:
        cohort = replace(cohort, labels=Outcome.binary(cohort.outcome.value > 0))
    stopped, whole = (
        ElasticNet(l1_ratio=1, full_path=full).fit(cohort, np.random.default_rng(0))
        for full in (False, True)
    )
    assert stopped.tuned.penalty == whole.tuned.penalty


@pytest.mark.parametrize(("n", "p", "limit"), [(30, 2600, 0.6), (200, 700, 0.9), (9, 1, 0.9)])
def test_bounds_find_the_echoes_that_all_correlations_find(n, p, limit):
    rng = np.random.default_rng(n)
    x = rng.normal(size=(n, 60))[:, rng.integers(60, size=p)]
    x = 5 + x + rng.uniform(0.1, 2, p) * rng.normal(size=(n, p))
    columns = rng.permutation(p)
    correlations = np.atleast_2d(np.corrcoef(x[:, columns], rowvar=False))
    expected = np.tril(correlations, -1).max(axis=1) > limit
    assert np.array_equal(echoes(x, columns, limit), expected)
    assert p == 1 or 0.05 < expected.mean() < 0.95


@pytest.mark.parametrize("features", [8, 9, 22, 23])
def test_the_information_of_many_features_is_the_likelihoods(features):
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(200, features)), rng.exponential(size=200).round(1)
    timeline = Timeline(time, rng.integers(2, size=200))
    fit, columns = cox_regression.Regression(timeline, x).fit(), x[timeline.order].T
    residual, _, curved = timeline.derivatives(np.ones(200), fit.coefficients @ columns, columns)
    assert columns @ residual == pytest.approx(0, abs=1e-8)
    assert fit.information == pytest.approx(curved @ columns.T, abs=1e-4)


@pytest.mark.parametrize("strength", [0, 1, -6, 1000])
def test_the_compiled_logistic_slope_is_the_likelihoods(strength):
    rng = np.random.default_rng(0)
    score = rng.normal(size=80)
    likelihood = LogisticLikelihood(strength * score + rng.logistic(size=80) > 1)
    assert slope_on(score, likelihood) == pytest.approx(likelihood.coefficients(score[None])[0])


@pytest.mark.parametrize("efron", [True, False])
def test_features_fitted_side_by_side_get_the_fits_that_they_get_alone(monkeypatch, efron):
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(120, 30)), rng.exponential(size=120).round(1)
    x[:, :10] = x[:, :10] > np.linspace(0, 2.5, 10)
    x[:, 10], x[:, 11], x[:, 12] = 3, -time, np.exp(3 * x[:, 12])
    x[:, 13] -= 3 * time
    timeline = Timeline(time, rng.integers(2, size=120), efron=efron, strata=np.arange(120) % 2)
    regression = cox_regression.Regression(timeline, x, rng.integers(3, size=120))
    together = regression.fit_each()
    monkeypatch.setattr(cox_regression, "_FEWEST_TO_SCREEN", 99)
    alone = regression.fit_each()
    assert 20 < alone.converged.sum() < 30
    for ours, theirs in zip(together, alone, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-6)
