"""A frozen model's estimates, standard errors and contrasts. frozen_vectors.R made the vectors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from hetbench.components.effects import regress
from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Auc, Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.metrics.observed_expected import ObservedExpected
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.inference import frozen
from hetbench.core.prediction import Prediction
from hetbench.numerics.bands import incidence_band
from tests.reference.loading import assert_close, each_file

TOLERANCE = 1e-7


def outcome_of(given):
    if "case" in given:
        return Outcome.binary(given["case"])
    return Outcome.timed(given["time"], given["status"])


def prediction_of(given, model):
    score = given[model] * 1.0

    def probability(samples, times):
        return expit(score) if times is None else 1 - np.exp(-np.outer(np.exp(score), 0.15 * times))

    samples = Cohort(score[:, None], np.array(["score"]), numbered("s", len(score)))
    fit = SimpleNamespace(probability=probability)
    return Prediction(score, outcome_of(given), fit=fit, samples=samples)


@each_file("frozen_*")
def test_scores_and_contrasts(case):
    if "case" in case.given:
        metrics = {"auc": Auc(), "brier": Brier()}
    else:
        times = tuple(case.given["times"])
        metrics = {
            "concordance": Concordance(),
            "dynamic_auc": DynamicAuc(times=times),
            "brier": Brier(times=times),
        }
    recorder = frozen.Influences(metrics=metrics)
    first, second = (
        pd.DataFrame(recorder.record(prediction_of(case.given, model))).assign(test="study")
        for model in ("first", "second")
    )
    scores, differences = frozen.intervals(first), frozen.contrasts(first, second)
    for name in metrics:
        own, gap = scores[scores["metric"] == name], differences[differences["metric"] == name]
        expected = case.expected[name]
        assert_close(own["estimate"], expected["estimate"], TOLERANCE)
        assert_close(own["se"], expected["se"], TOLERANCE)
        assert_close(gap["estimate"], expected["difference"], TOLERANCE)
        assert_close(gap["se"], expected["difference_se"], TOLERANCE)
        assert_close(gap["ci_high"] - gap["estimate"], 1.959964 * gap["se"], TOLERANCE)


@each_file("frozen_*")
@pytest.mark.parametrize("regression", ["slope", "per_sd", "adjusted"])
def test_slopes_and_hazard_ratios(case, regression):
    score, expected = case.given["first"], case.expected[regression]
    columns = {
        "slope": [score],
        "per_sd": [score / score.std(ddof=1)],
        "adjusted": [score / score.std(ddof=1), case.given["age"]],
    }
    effects = regress(outcome_of(case.given), np.column_stack(columns[regression]))
    assert_close(effects.coefficients, expected["coefficients"], 1e-6)
    assert_close(effects.errors, expected["errors"], 1e-6)


@each_file("frozen_timed_*")
def test_curves_and_observed_risks(case):
    given, expected = case.given, case.expected["curve"]
    band = incidence_band(given["time"], given["status"]).at(given["times"])
    for name, values in expected.items():
        assert_close(getattr(band, name), values, TOLERANCE)
    prediction = prediction_of(given, "first")
    ratio = ObservedExpected(times=tuple(given["times"])).score(prediction)
    risks = prediction.probability(given["times"])
    assert_close(ratio, expected["incidence"] / risks.mean(axis=0), TOLERANCE)
