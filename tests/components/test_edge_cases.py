"""Small inputs on which other tools have gone wrong."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Concordance, UnoConcordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.models.cox import Cox
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.no_covariates import NoCovariates
from hetbench.components.preprocessors.combat import ComBat
from hetbench.components.preprocessors.median_summary import MedianSummary
from hetbench.components.preprocessors.quantile import ToQuantiles
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.errors import NOT_CONVERGED, FitFailed, Note, SettingError, Undefined
from hetbench.core.prediction import Prediction
from hetbench.testing import example_cohort

TIMES, EVENTS, X = np.arange(1, 7), [1, 1, 1, 0, 1, 0], np.array([2, 0, 3, 1, 0, 1])


def cohort(time, status, x=None):
    x = np.reshape(np.zeros(len(time)) if x is None else x, (len(time), -1))
    return Cohort(x, numbered("f", x.shape[1]), numbered("s", len(x)), Outcome.timed(time, status))


def scored(time, status, score, risk=0.2):
    fit = SimpleNamespace(probability=lambda samples, times: np.full((len(time), len(times)), risk))
    return Prediction(np.array(score, float), Outcome.timed(time, status), fit=fit)


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("status", [[0, 0, 1], [0, 0, 0]])
def test_concordance_without_pairs_is_undefined(status):
    with pytest.raises(Undefined):
        Concordance().score(scored([1, 2, 3], status, [1, 2, 3]))


def test_a_score_is_never_flipped():
    assert Concordance().score(scored(TIMES, [1] * 6, [1, 2, 4, 3, 5, 6])) == pytest.approx(1 / 15)


def test_tied_times():
    prediction = scored([2, 2, 3, 5, 7, 9], [1, 0, 0, 1, 1, 0], [2, 3, 1, 0, 4, -1])
    assert Concordance().score(prediction) == 0.625
    assert UnoConcordance(horizon=8).score(prediction) == pytest.approx(77 / 120)


def test_horizons_around_the_follow_up():
    prediction, times = scored([1, 2, 3, 4], [1] * 4, [4, 3, 2, 1]), (0.5, 2.2, 4, 5)
    assert Brier(times=times).score(prediction) == pytest.approx([0.04, 0.34, 0.64, 0.64])
    assert DynamicAuc(times=times).score(prediction) == pytest.approx(
        [np.nan, 1, np.nan, np.nan], nan_ok=True
    )


def test_a_test_cohort_may_be_followed_longer_than_the_training_cohort():
    fit, test = Cox().fit(cohort(TIMES, EVENTS, X), rng()), cohort(3 * TIMES, EVENTS, X)
    prediction = Prediction(fit.score(test), test.outcome, fit=fit, samples=test)
    assert np.isfinite(Brier(times=(10, 19)).score(prediction)).tolist() == [True, False]


@pytest.mark.parametrize(("time", "x"), [(TIMES, X), (TIMES - 1, X), (TIMES, X + 50_000)])
@pytest.mark.parametrize("model", [Cox(), ElasticNet(penalty=0, tolerance=1e-10)])
def test_cox_ignores_shifts(model, time, x):
    data = cohort(time, EVENTS, x)
    fit = model.fit(data, rng())
    assert fit.signature.coefficients == pytest.approx([0.266063], abs=1e-6)
    assert np.isfinite(fit.probability(data, np.array([3.0]))).all()


def test_separation_is_flagged():
    assert Cox().fit(cohort(TIMES, [1] * 6, TIMES[::-1]), rng()).notes == (NOT_CONVERGED,)


def test_incidence():
    data = cohort([1, 2, 3, 4], [2, 1, 2, 1])
    incidence = NoCovariates().fit(data, rng()).probability(data, np.array([0.5, 2, 4]))
    assert incidence[0] == pytest.approx([0, 0.25, 0.5])


def test_too_few_events_for_the_folds():
    with pytest.raises(FitFailed, match="4 events"):
        ElasticNet().fit(cohort(TIMES, EVENTS, X), rng())


def test_a_subsample_without_events_fails_alone():
    weights = np.array([[1, 1, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1.0]])
    fits = CoxBoost().fit_many(cohort(TIMES, EVENTS, X), weights, [rng(), rng()])
    assert [isinstance(fit, FitFailed) for fit in fits] == [False, True]


def test_an_empty_signature_predicts_the_baseline():
    noise = example_cohort().with_values(rng().spawn(1)[0].normal(size=(90, 50)))
    fit = ElasticNet(l1_ratio=1, rule="1se").fit(noise, rng())
    assert len(fit.signature) == 0
    assert Concordance().score(Prediction(fit.score(noise), noise.outcome)) == 0.5
    marginal = NoCovariates().fit(noise, rng())
    assert fit.probability(noise, np.ones(1)) == pytest.approx(
        marginal.probability(noise, np.ones(1)), abs=0.01
    )


def test_one_feature_fits():
    assert (
        len(ElasticNet().fit(example_cohort().with_features(np.array([0])), rng()).signature) == 1
    )


def test_a_test_cohort_that_lacks_a_gene_is_told():
    data = example_cohort()
    with pytest.raises(FitFailed, match="gene01"):
        ElasticNet().fit(data, rng()).score(data.with_features(np.arange(1, 50)))


def test_frozen_quantiles_average_ranks():
    sample = cohort([1], [1], [1, 1, 2, 3])
    assert ToQuantiles(np.array([10, 20, 30, 40]))(sample).x.tolist() == [[15, 15, 30, 40]]


def test_replicate_probes():
    probes = replace(cohort([1], [1], [1, 9, 2, 5]), features=np.array(["a#1", "a#2", "a#3", "b"]))
    assert MedianSummary()(probes).x.tolist() == [[2, 5]]


def test_combat_with_one_batch_changes_nothing():
    data = replace(example_cohort(), batch=np.zeros(90))
    assert np.array_equal(ComBat().fit(data)(data).x, data.x)


def test_combat_with_a_lone_sample_adjusts_means_only():
    data = replace(example_cohort(), batch=np.arange(90) // 89)
    with pytest.warns(Note, match="means only"):
        adjusted = ComBat().fit(data)(data)
    assert adjusted.x[:89].std(axis=0) == pytest.approx(data.x[:89].std(axis=0))


def test_combat_refuses_to_protect_the_batch():
    data = example_cohort()
    with pytest.raises(SettingError, match="site is confounded"):
        ComBat(protect=("age", "site")).check(
            replace(data, covariates={**data.covariates, "site": data.batch})
        )


def test_frozen_combat_on_an_unseen_batch_follows_its_policy():
    data = example_cohort()
    seen, new = data.take(data.batch != "study3"), data.take(data.batch == "study3")
    with pytest.warns(Note, match="aligned"):
        aligned = ComBat().fit(seen)(new)
    assert (
        np.abs(aligned.x.mean(0) - seen.x.mean(0)).mean()
        < np.abs(new.x.mean(0) - seen.x.mean(0)).mean() / 3
    )
    with pytest.raises(FitFailed):
        ComBat(unseen="fail").fit(seen)(new)
