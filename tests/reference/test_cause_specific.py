"""A cause-specific model ranks patients by their predicted risk, not by the event's own hazard."""

import json
from dataclasses import replace

import numpy as np
import pytest

from hetbench.components.metrics.concordance import Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.models.cox import Cox
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.hazards import ranked_by_risk
from hetbench.core.cohort import Outcome
from hetbench.core.errors import collecting_notes
from hetbench.core.prediction import Prediction
from hetbench.core.saved_model import SavedModel
from tests.reference.loading import assert_close, cohort_of, load, prediction_of

CASE = load("cause_specific_auc")
TRAIN, TEST = cohort_of(CASE.given["train"]), cohort_of(CASE.given["test"])
TIMES = CASE.given["times"]
AUC = DynamicAuc(times=tuple(TIMES))
COX = Cox(hazard="cause_specific")
# riskRegression's product-limit risks leave [0, 1] for a few extreme patients; ours cannot.
ESTIMATORS_DIFFER = 0.005


def fitted(model, cohort=TRAIN):
    return model.fit(cohort, np.random.default_rng(0))


def predicted(fit, test=TEST):
    return Prediction(fit.score(test.blind()), test.outcome, test.study, fit, test.blind())


def saved(fit):
    return SavedModel(TRAIN.features, (), fit, "competing", (), 3.0).to_json()


def test_given_risks_have_the_auc_of_risk_regression():
    given, own_hazard = CASE.given["test"] | {"times": TIMES}, fitted(COX).predictor(TEST)
    prediction = prediction_of(given, score=own_hazard, risk=CASE.expected["risk"])
    assert_close(AUC.score(prediction), CASE.expected["auc"], 1e-6)


def test_a_fit_has_the_auc_of_risk_regression():
    fit = fitted(COX)
    assert_close(AUC.score(predicted(fit)), CASE.expected["auc"], ESTIMATORS_DIFFER)
    by_own_hazard = Prediction(fit.predictor(TEST), TEST.outcome)
    assert_close(AUC.score(by_own_hazard), CASE.expected["auc_own_hazard"], 1e-6)


@pytest.mark.parametrize(
    "model",
    [COX, ElasticNet(hazard="cause_specific"), CoxBoost(hazard="cause_specific")],
    ids=["cox", "lasso", "boosting"],
)
def test_the_score_is_the_predicted_risk_at_the_horizon(model):
    fit = fitted(model)
    risk = fit.probability(TEST, np.array([fit.horizon]))[:, 0]
    assert_close(-np.expm1(-np.exp(fit.score(TEST))), risk, 1e-12)
    by_own_hazard = Prediction(fit.predictor(TEST), TEST.outcome)
    assert Concordance().score(predicted(fit)) > 0.55 > 0.5 >= Concordance().score(by_own_hazard)


def test_noise_is_ranked_no_better_than_chance():
    rng, scores = np.random.default_rng(0), []
    for _ in range(30):
        train, test = (own.with_values(rng.normal(size=own.x.shape)) for own in (TRAIN, TEST))
        prediction = predicted(fitted(COX, train), test)
        scores.append([Concordance().score(prediction), *AUC.score(prediction)])
    errors = np.std(scores, axis=0, ddof=1) / len(scores) ** 0.5
    assert np.all(np.abs(np.mean(scores, axis=0) - 0.5) < 3 * errors)


def test_a_study_without_a_baseline_is_still_ranked():
    train = replace(TRAIN, study=np.resize(["a", "b"], len(TRAIN)))
    test = replace(cohort_of(CASE.given["test"]), study=np.full(len(TEST), "new"))
    fit = fitted(replace(COX, strata="study"), train)
    assert AUC.score(predicted(fit, test))[-1] == pytest.approx(CASE.expected["auc"][-1], abs=0.03)


@pytest.mark.parametrize(("competing", "noted"), [(0, False), (3, True)])
def test_too_few_competing_events_leave_the_order_of_the_own_hazard(competing, noted):
    status = TRAIN.outcome.status.copy()
    status[np.flatnonzero(status == 2)[competing:]] = 0
    train = replace(TRAIN, labels=Outcome("competing", TRAIN.outcome.value, status))
    fit = fitted(ElasticNet(l1_ratio=0, hazard="cause_specific"), train)
    with collecting_notes() as notes:
        score = fit.score(TEST)
    assert np.array_equal(np.argsort(score), np.argsort(fit.predictor(TEST)))
    assert bool(notes) == noted


def test_a_saved_model_keeps_its_score():
    fit = fitted(COX)
    assert_close(SavedModel.from_json(saved(fit)).fit.score(TEST), fit.score(TEST), 1e-12)


def test_a_model_saved_as_a_linear_fit_is_ranked_by_its_risks():
    stored = json.loads(saved(fitted(COX)))
    stored["fit"]["class"] = "linear_fit"
    del stored["fit"]["horizon"]
    fit = SavedModel.from_json(json.dumps(stored)).fit
    assert_close(AUC.score(predicted(fit)), CASE.expected["auc"], ESTIMATORS_DIFFER)
    upgraded = ranked_by_risk(fit, fitted(COX).horizon)
    assert_close(upgraded.score(TEST), fitted(COX).score(TEST), 1e-12)
