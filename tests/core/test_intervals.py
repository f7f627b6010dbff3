"""The arithmetic of intervals, and the halves that they come from."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.inference.estimates import Estimates, Sampling
from hetbench.core.inference.halves import half_of
from hetbench.core.inference.intervals import TOO_FEW, interval_from_halves, t_interval
from hetbench.core.inference.scales import Scale

SHARE = Scale(0, 1)


def cohort_of(values, **groups):
    samples = numbered("s", len(values))
    return Cohort(values[:, None], np.array(["x"]), samples, Outcome.continuous(values), **groups)


def test_halves_are_disjoint_by_patient_and_share_every_study():
    patient = np.arange(60) // 2
    cohort = cohort_of(np.arange(60.0), patient=patient, study=np.where(patient < 8, "a", "b"))
    first, second, third = (half_of(cohort, 1, number) for number in range(3))
    assert sorted([*first.samples, *second.samples]) == list(cohort.samples)
    assert not set(first.patient) & set(second.patient)
    assert np.sum(first.study == "a") == 8
    assert set(first.samples) != set(third.samples)


def test_the_error_of_a_mean_is_the_textbook_one():
    cohort = cohort_of(np.random.default_rng(0).exponential(size=100))
    halves = np.array([half_of(cohort, 1, number).x.mean() for number in range(2000)])
    found = interval_from_halves(cohort.x.mean(), halves)
    assert found.se == pytest.approx(stats.sem(cohort.x[:, 0]), rel=0.07)


def test_the_interval_is_students_and_agrees_with_its_p_value():
    found = interval_from_halves(0.3, np.array([0.1, 0.3, 0.5, 0.3, np.nan, 0.2]))
    assert found[:2] == pytest.approx(stats.t.interval(0.95, 2, 0.3, 0.1))
    assert t_interval(found.high - 0.3, 0.1, 2).p == pytest.approx(0.05)


@pytest.mark.parametrize("estimate", [0, 0.02, 0.5, 0.99, 1, 1.2])
def test_an_interval_stays_within_the_metrics_range(estimate):
    found = t_interval(estimate, 0.3, 5, SHARE)
    assert 0 <= found.low <= min(estimate, 1) <= found.high <= 1
    assert found.low < found.high


def test_empty_fits_widen_the_interval_and_at_last_rule_it_out():
    halves = np.array([0.5, 0.6, 0.55, 0.5])
    plain, sparse, empty = (interval_from_halves(0.6, halves, SHARE, e) for e in (0, 0.2, 0.95))
    assert sparse.se == pytest.approx(plain.se / 0.8)
    assert np.isnan(empty.low)
    assert "almost never selects" in empty.note


def test_halves_that_agree_are_believed_only_for_a_constant_score():
    assert interval_from_halves(0.5, np.full(8, 0.5), SHARE)[:2] == (0.5, 0.5)
    assert interval_from_halves(0.6, np.full(8, 0.5), SHARE).note
    assert interval_from_halves(1.0, np.full(8, 1.0), SHARE).note


def test_a_few_lucky_halves_give_no_interval():
    halves = np.array([0.5, 0.6, *[np.nan] * 4])
    assert interval_from_halves(0.5, halves).note == TOO_FEW


def test_a_paired_difference_cancels_the_luck_that_both_share():
    luck = pd.DataFrame({"C": np.random.default_rng(0).normal(0.6, 0.1, 40)})
    first = Estimates.of(luck[:5], luck, Sampling(TOO_FEW))
    second = replace(first, replicates=luck[:5] + 0.05, halves=1.1 * luck)
    difference = (second - first).table().iloc[0]
    assert difference["mean"] == pytest.approx(0.05)
    assert difference["se"] == pytest.approx(first.table()["se"].item() / 10)
