"""What every learner must do, whatever the outcome and however poor the training set."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.random import default_rng

from hetbench.components.models.gradient_boosting import GradientBoosting
from hetbench.components.models.linear import RESCUED
from hetbench.components.models.pls import Pls
from hetbench.components.models.random_forest import RandomForest
from hetbench.components.models.standardized import Standardized
from hetbench.components.models.stepwise import Stepwise
from hetbench.components.models.supervised_pca import SupervisedPca
from hetbench.components.models.svm import Svm
from hetbench.core.cohort import Outcome
from hetbench.core.errors import FitFailed, SettingError
from hetbench.core.saved_model import SavedModel
from hetbench.testing import example_cohort

TREES = [RandomForest(), GradientBoosting(subsample=0.7)]
CALIBRATED = [Pls(), SupervisedPca(), Svm()]
LEARNERS = [*TREES, *CALIBRATED, Stepwise(), Stepwise(direction="forward")]
each_kind = pytest.mark.parametrize("kind", ["survival", "competing", "binary"])


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: model.component_name)


def risks(fit, cohort):
    times = None if cohort.outcome.kind == "binary" else np.array([0.2, 1.0])
    return fit.probability(cohort.blind(), times)


def halves(cohort, size):
    return cohort.take(slice(size)), cohort.take(slice(size, None))


def slope_in(cohort, fit):
    """Of the outcome on the fit's score, and its z statistic."""
    data = Standardized(replace(cohort, x=fit.score(cohort)[:, None], features=np.array(["score"])))
    slope = data.likelihood.coefficients(data.columns)[0] / fit.score(cohort).std()
    return slope, data.likelihood.score_statistics(data.columns)[0]


@each(LEARNERS)
@each_kind
def test_finds_a_planted_signal_and_is_saved_whole(model, kind):
    training, test = halves(example_cohort(kind, 600, 12), 300)
    fit = model.fit(training, default_rng(0))
    assert slope_in(test, fit)[1] > 4
    saved = SavedModel.from_json(SavedModel.of((), fit, training, None).to_json()).fit
    reordered = test.with_features(np.arange(12)[::-1])
    assert saved.score(reordered) == pytest.approx(fit.score(test))
    assert risks(saved, reordered) == pytest.approx(risks(fit, test))


@each(LEARNERS)
@each_kind
@pytest.mark.parametrize("shape", ["none", "one", "constant", "copies", "wide", "unlogged"])
def test_copes_with_awkward_features(model, kind, shape):
    cohort = example_cohort(kind, 40, 300)
    widths = {"none": 0, "one": 1, "wide": 300}
    cohort = cohort.with_features(np.arange(widths.get(shape, 3)))
    values = {"constant": 0.1 + 0 * cohort.x, "copies": cohort.x[:, :1].repeat(3, axis=1)}
    cohort = cohort.with_values((values | {"unlogged": 2**cohort.x * 1e3}).get(shape, cohort.x))
    fit = model.fit(cohort, default_rng(0))
    assert np.isfinite(fit.score(cohort)).all()
    assert np.all((risks(fit, cohort) >= 0) & (risks(fit, cohort) <= 1))
    if shape in ("none", "constant"):
        assert np.ptp(fit.score(cohort)) == 0


@each(LEARNERS)
@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_a_feature_that_separates_the_outcomes_ranks_them(model, kind):
    order = np.arange(60)
    outcome = (
        Outcome.binary(order >= 30) if kind == "binary" else Outcome.timed(60 - order, order > 0)
    )
    cohort = replace(example_cohort(n=60, features=3), labels=outcome).with_features(order[:1])
    cohort = cohort.with_values(order[:, None])
    fit = model.fit(cohort, default_rng(0))
    assert fit.score(cohort)[30:].mean() > fit.score(cohort)[:30].mean() + 1
    assert not isinstance(model, Stepwise) or fit.notes == (RESCUED,)


@each(LEARNERS)
def test_fails_cleanly_without_events(model):
    cohort = example_cohort(n=30)
    with pytest.raises(FitFailed, match="0 events"):
        model.fit(replace(cohort, labels=Outcome.timed(np.ones(30), np.zeros(30))), default_rng(0))


@each(CALIBRATED)
@pytest.mark.parametrize("kind", ["survival", "binary"])
def test_calibration_narrows_the_spread_of_risks_that_noise_gives(model, kind):
    spreads = []
    for seed in range(8):
        cohort = example_cohort(kind, 200, 100, seed).with_features(np.arange(3, 100))
        training, test = halves(cohort, 100)
        fits = [replace(model, calibrate=c).fit(training, default_rng(0)) for c in (True, False)]
        spreads.append([risks(fit, test).std(axis=0).max() for fit in fits])
    calibrated, plain = np.mean(spreads, axis=0)
    assert calibrated < plain / 2


@each(CALIBRATED)
def test_the_formula_has_the_right_scale_in_new_patients(model):
    splits = [halves(example_cohort("survival", 1000, 100, seed), 300) for seed in range(7)]
    slopes = [slope_in(test, model.fit(training, default_rng(0)))[0] for training, test in splits]
    assert np.median(slopes) == pytest.approx(1, abs=0.35)


@each(TREES)
@each_kind
def test_trees_have_importances_and_no_formula(model, kind):
    cohort = example_cohort(kind, 500, 20)
    fit = model.fit(cohort, default_rng(0))
    assert set(list(fit.importances)[:3]) == cohort.truth.informative
    assert sum(fit.importances.values()) == pytest.approx(1)
    assert not hasattr(fit, "signature")
    with pytest.raises(FitFailed, match="gene01 is missing"):
        fit.score(cohort.with_values(cohort.x * np.nan))


@pytest.mark.parametrize("value", ["auto", 0, 1.5, -2, True, [3]])
def test_max_features_is_checked(value):
    with pytest.raises(SettingError, match="sqrt, log2, a count"):
        RandomForest(max_features=value)


def test_stepwise_keeps_mandatory_covariates():
    fit = Stepwise(mandatory=("age", "sex")).fit(example_cohort(features=6), default_rng(0))
    assert np.count_nonzero(fit.covariate_coefficients) == 2
