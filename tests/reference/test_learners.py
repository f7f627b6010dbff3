"""The learners against R's step, pls, superpc, gbm, ranger and randomForestSRC."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.random import default_rng

from hetbench.components.models.gradient_boosting import GradientBoosting
from hetbench.components.models.pls import Pls
from hetbench.components.models.random_forest import RandomForest
from hetbench.components.models.stepwise import Stepwise
from hetbench.components.models.supervised_pca import SupervisedPca
from hetbench.core.cohort import Outcome
from tests.reference.loading import assert_close, cohort_of, load

both_kinds = pytest.mark.parametrize("kind", ["survival", "binary"])


def cohort_for(case, kind):
    cohort = cohort_of(case.given)
    if kind == "competing":
        return replace(cohort, labels=Outcome.timed(case.given["time"], case.given["cause"]))
    if kind == "binary":
        return replace(cohort, labels=Outcome.binary(case.given["case"]))
    return cohort


@both_kinds
@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_stepwise(kind, direction):
    case = load("learner_stepwise")
    cohort, expected = cohort_for(case, kind), case.expected[kind][direction]
    fit = Stepwise(direction=direction).fit(cohort, default_rng(0))
    assert fit.columns.tolist() == np.flatnonzero(expected["coefficients"]).tolist()
    assert_close(fit.signature.coefficients, expected["coefficients"][fit.columns], 1e-6)
    risk = fit.probability(cohort, np.array([3.0]) if kind == "survival" else None)
    assert_close(risk.ravel()[:5], expected["risk"], 1e-6)


@pytest.mark.parametrize(
    ("kind", "peer", "model"),
    [
        ("survival", "pls", Pls(components=2)),
        ("binary", "pls", Pls(components=2)),
        ("survival", "superpc", SupervisedPca(keep=10, components=2)),
        ("survival", "supervised_pca", SupervisedPca(keep=10, components=2)),
        ("binary", "supervised_pca", SupervisedPca(keep=10, components=2)),
    ],
)
def test_regression_on_components(kind, peer, model):
    case = load("learner_projections")
    cohort = cohort_for(case, kind)
    score = replace(model, calibrate=False).fit(cohort, default_rng(0)).score(cohort)
    center = score.mean() if kind == "survival" else 0
    assert_close(score - center, case.expected[kind][peer], 1e-5)


def test_boosted_trees_for_a_class():
    case = load("learner_trees")
    cohort = cohort_for(case, "binary")
    model = GradientBoosting(
        n_estimators=30,
        learning_rate=0.1,
        max_depth=1,
        max_features=None,
        min_samples_leaf=5,
        max_bins=256,
    )
    assert_close(model.fit(cohort, default_rng(0)).score(cohort), case.expected["gbm"], 1e-8)


def test_one_tree_for_a_class():
    case = load("learner_trees")
    cohort = cohort_for(case, "binary")
    model = RandomForest(
        n_estimators=1,
        bootstrap=False,
        max_features=None,
        max_depth=3,
        min_samples_leaf=1,
        min_samples_split=2,
        max_bins=256,
    )
    shares = model.fit(cohort, default_rng(0)).ensemble.total(cohort)
    # Equally good splits are common, so compare the impurity that is left.
    impurities = np.square([shares, case.expected["ranger"]] - cohort.outcome.value).sum(axis=1)
    assert_close(*impurities, 1e-8)


@pytest.mark.parametrize("kind", ["survival", "competing"])
def test_a_forest_predicts_about_the_risks_of_random_forest_src(kind):
    case = load("learner_forest")
    cohort, expected = cohort_for(case, kind), case.expected[kind]
    fit = RandomForest(n_estimators=1000).fit(cohort.take(slice(200)), default_rng(0))
    risk = fit.probability(cohort.take(slice(200, None)), case.given["times"])
    assert_close(risk.mean(axis=0), expected.mean(axis=0), 0.02)
    assert np.all(np.abs(risk - expected).mean(axis=0) < expected.std(axis=0) / 2)
