"""The learners' shortcuts against slow derivations from their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.random import default_rng

from hetbench.components.models.gradient_boosting import GradientBoosting
from hetbench.components.models.random_forest import RandomForest
from hetbench.components.models.standardized import Standardized
from hetbench.core.cohort import Outcome
from hetbench.numerics import stepwise, svm
from hetbench.numerics.curves import LifeTable
from hetbench.numerics.trees.bins import Bins
from hetbench.testing import example_cohort


def with_ties(cohort):
    outcome = cohort.outcome
    return replace(cohort, labels=Outcome(outcome.kind, outcome.value.round(1), outcome.status))


def test_bins_keep_order_ties_and_rare_values():
    rng, n = default_rng(0), 640
    spread, first = rng.normal(size=n), np.arange(n) == 0
    close = 1 + np.finfo(float).eps * rng.integers(4, size=n)
    x = np.column_stack(
        [spread, first, ~first, np.ones(n), spread.clip(0), spread.clip(None, 0), close]
    )
    codes, edges = Bins.of(x, np.arange(n), 32)
    for column, code, edge in zip(x.T, codes, edges, strict=True):
        assert np.array_equal(code, edge.searchsorted(column))
    assert np.all(np.bincount(codes[0]) == 20)
    assert [len(set(code)) for code in codes[[1, 2, 3, 6]]] == [2, 2, 1, 4]
    assert min(len(set(codes[4])), len(set(codes[5]))) >= 16


def log_rank(time, status, left):
    """The sum of (observed − expected)² / expected, with Fine and Gray's risk sets."""
    uncensored = LifeTable(time, status).censoring(events_first=False).before
    expected = np.zeros(len(time))
    for moment in time[status == 1]:
        lingering = (status > 1) * uncensored(moment) / uncensored(time)
        at_risk = np.where(time >= moment, 1, lingering)
        expected += at_risk / at_risk.sum()
    sides = np.array([left, ~left])
    return np.sum((sides @ ((status == 1) - expected)) ** 2 / (sides @ expected))


@pytest.mark.parametrize("kind", ["survival", "competing"])
@pytest.mark.parametrize("seed", range(3))
def test_a_stump_has_the_best_log_rank_split_and_aalen_johansen_leaves(kind, seed):
    cohort = with_ties(example_cohort(kind, n=60, features=4, seed=seed))
    time, status, times = cohort.outcome.value, cohort.outcome.status, np.array([9, -1, 0, 0.5])
    splits = [column <= cut for column in cohort.x.T for cut in np.sort(column)[9:-10]]
    best = max(splits, key=lambda left: log_rank(time, status, left))
    stump = RandomForest(
        n_estimators=1, bootstrap=False, max_features=None, max_depth=1, max_bins=256
    ).fit(cohort, default_rng(0))
    assert stump.ensemble.gains.sum() == pytest.approx(log_rank(time, status, best))
    for side in (best, ~best):
        incidence = LifeTable(time[side], status[side]).incidence().at(times)
        assert np.allclose(stump.probability(cohort.take(side), times), incidence)


def test_boosted_trees_are_those_of_scikit_survival():
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis
    from sksurv.util import Surv

    cohort = with_ties(example_cohort(features=5))
    settings = {"n_estimators": 20, "learning_rate": 0.2, "max_depth": 2, "min_samples_leaf": 5}
    target = Surv.from_arrays(cohort.outcome.event, cohort.outcome.value)
    theirs = GradientBoostingSurvivalAnalysis(**settings).fit(cohort.x, target)
    fit = GradientBoosting(**settings, max_features=None, max_bins=256).fit(cohort, default_rng(0))
    assert fit.score(cohort) == pytest.approx(theirs.predict(cohort.x), abs=1e-8)
    survival = [curve(1.0) for curve in theirs.predict_survival_function(cohort.x)]
    assert 1 - fit.probability(cohort, np.ones(1))[:, 0] == pytest.approx(survival, abs=1e-8)


@pytest.mark.parametrize("kind", ["survival", "competing", "binary"])
@pytest.mark.parametrize("direction", ["forward", "both"])
def test_stepwise_moves_as_if_it_fitted_every_candidate(kind, direction, monkeypatch):
    cohorts = [Standardized(example_cohort(kind, 120, 12, seed)) for seed in range(4)]
    searches = [stepwise.Search(data.likelihood, data.columns, direction) for data in cohorts]
    quick = [search.run() for search in searches]
    monkeypatch.setattr(stepwise, "_SCORE_MARGIN", 1e12)
    monkeypatch.setattr(stepwise, "_WALD_MARGIN", 1e12)
    assert np.allclose(quick, [search.run() for search in searches], atol=1e-6)


@pytest.mark.parametrize("features", [5, 80])
def test_the_ranking_svm_minimizes_the_loss_of_all_pairs(features):
    cohort = with_ties(example_cohort("competing", 60, features))
    time, status, x = cohort.outcome.value, cohort.outcome.status, cohort.x - cohort.x.mean(axis=0)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (status == 0)) | (status > 1)
    earlier, later = np.nonzero((status == 1)[:, None] & outlasts)
    columns, expand = svm.reduced(x.T, svm.RANKING_PASSES)
    weights, converged = svm.solve(columns, svm.RankingLoss(time, status), 0.1, 100)
    weights, differences = expand(weights), x[earlier] - x[later]
    shortfall = np.maximum(1 - differences @ weights, 0)
    assert converged
    assert weights == pytest.approx(0.1 * shortfall @ differences, abs=5e-3)


def test_the_svms_are_those_of_scikit_survival_and_liblinear():
    from sklearn.svm import LinearSVC
    from sksurv.svm import FastSurvivalSVM
    from sksurv.util import Surv

    cohort = example_cohort(features=10)
    x, time, event = cohort.x - cohort.x.mean(axis=0), cohort.outcome.value, cohort.outcome.event
    ranking = FastSurvivalSVM(0.01, tol=1e-10, max_iter=100).fit(x, Surv.from_arrays(event, time))
    weights, _ = svm.solve(x.T, svm.RankingLoss(time, cohort.outcome.status), 0.01, 100)
    assert weights == pytest.approx(-ranking.coef_, abs=1e-4)
    # liblinear penalizes the intercept, unless its column is large.
    margin = LinearSVC(C=0.1 / 2, tol=1e-10, intercept_scaling=1e3, dual=False).fit(x, event)
    weights, _ = svm.solve(x.T, svm.MarginLoss(event), 0.1, 100)
    assert weights == pytest.approx(margin.coef_[0], abs=1e-4)
