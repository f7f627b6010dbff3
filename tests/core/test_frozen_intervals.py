import math
from dataclasses import replace

import numpy as np
import pytest

from hetbench.components.metrics.concordance import Auc, Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.core.cohort import Cohort, Outcome, Truth, numbered
from hetbench.core.contracts import Metric
from hetbench.core.follow_up import describe_time, landmarks, supported_horizon
from hetbench.core.inference.frozen import across_studies, measure
from hetbench.core.inference.scales import Scale
from hetbench.core.prediction import Prediction
from tests.benchmarks.frozen_coverage import METRICS, coverage, two_models

WITH_FORMULAS = [(k, m) for k, own in METRICS.items() for m in own if getattr(m, "influence", None)]


@pytest.mark.parametrize(("kind", "metric"), WITH_FORMULAS)
def test_standard_errors_are_the_spread_between_cohorts(kind, metric):
    rng = np.random.default_rng(0)
    found = [measure(metric, two_models(kind, 150, 1, rng)[0]) for _ in range(300)]
    spread = np.std([own.estimates for own in found])
    assert np.mean([own.errors for own in found]) == pytest.approx(spread, rel=0.13)


@pytest.mark.parametrize(("signal", "studies"), [(0, 1), (1, 4)])
def test_intervals_hold_the_truth(signal, studies):
    assert min(coverage(Concordance(), "survival", 80, signal, studies, trials=200)) > 0.91


def test_only_pairs_within_confounded_batches_bear_on_the_error_of_the_auc():
    prediction = two_models("survival", 120, 1, np.random.default_rng(0))[0]
    batch, metric = np.arange(120) % 2, DynamicAuc(times=(3.0,))
    samples = replace(followed(1, None).take(batch), batch=batch, batch_confounded=True)
    plain = replace(prediction, samples=samples)
    shifted = replace(plain, score=plain.score + 100 * batch)
    assert measure(metric, shifted).errors == pytest.approx(measure(metric, plain).errors)


def test_an_auc_across_batches_has_the_error_of_all_its_pairs():
    prediction = two_models("binary", 120, 1, np.random.default_rng(0))[0]
    batch = np.arange(120) % 2
    samples = replace(followed(1, None).take(batch), batch=batch, batch_confounded=True)
    shifted = replace(prediction, score=prediction.score + 100 * batch)
    found = measure(Auc(within_study=False), replace(shifted, samples=samples))
    assert found.errors == pytest.approx(measure(Auc(), shifted).errors)


def test_a_metric_without_a_formula_gets_the_jackknife():
    class Plain(Metric):
        score = Concordance().score

    prediction = two_models("survival", 100, 1, np.random.default_rng(0))[0]
    expected = measure(Concordance(), prediction).errors
    assert measure(Plain(), prediction).errors == pytest.approx(expected, rel=0.05)


def test_two_cases_give_no_interval_and_no_weight_in_the_pool():
    few = measure(Auc(), Prediction(np.arange(50.0), Outcome.binary(np.isin(range(50), [47, 49]))))
    estimates, errors = np.append(few.estimates, [0.6, 0.6]), np.append(few.errors, [0.05, 0.05])
    table = across_studies(["few", "a", "b"], estimates, errors, Scale(0, 1)).set_index("study")
    assert math.isnan(table.loc["few", "ci_low"])
    assert table.loc["pooled", "estimate"] == pytest.approx(0.6)


def followed(longest, unit, truth=None):
    outcome = Outcome("survival", np.linspace(0, longest, 101), np.ones(101), unit=unit)
    return Cohort(np.zeros((101, 1)), numbered("f", 1), numbered("s", 101), outcome, truth=truth)


@pytest.mark.parametrize(
    ("longest", "unit", "times"),
    [
        (3000, "days", (365, 1095, 1826)),
        (3000, None, (365, 1095, 1826)),
        (430, "weeks", (52, 156, 260)),
        (100, "months", (12, 36, 60)),
        (75, "months", (12, 24, 36)),
        (15, "years", (3, 5, 10)),
        (120, "days", (30, 91)),
    ],
)
def test_default_horizons_are_clinical_landmarks(longest, unit, times):
    assert landmarks(followed(longest, unit)) == times
    assert supported_horizon(followed(longest, unit)) == times[-1]


def test_simulations_and_short_studies_keep_two_digit_horizons():
    assert supported_horizon(followed(100, None, Truth(frozenset()))) == 79
    assert supported_horizon(followed(28, "days")) == 22


def test_times_are_named_only_in_a_known_unit():
    named = [describe_time(*given) for given in [(1826, "days"), (0.5, "years"), (400, "days")]]
    assert named == ["5 years", "6 months", "400 days"]
    assert describe_time(1826, None) == "time 1826"


@pytest.mark.parametrize("metric", [Concordance(), DynamicAuc(times=(3.0,))])
def test_a_study_weighs_only_the_pairs_that_were_compared(metric):
    prediction = two_models("survival", 400, 1, np.random.default_rng(0))[0]
    batch = np.arange(400) % 4
    samples = replace(followed(1, None).take(batch % 2), batch=batch, batch_confounded=True)
    within = metric.study_weight(replace(prediction, samples=samples))
    assert within / metric.study_weight(prediction) == pytest.approx(1 / 4, rel=0.1)
