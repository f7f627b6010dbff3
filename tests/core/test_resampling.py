"""Properties of folds, over seeded random cohorts."""

from dataclasses import replace

import numpy as np
import pytest

from hetbench.core.resampling import balancing_strata, deal, inner_folds, patients, pick
from hetbench.core.streams import Streams
from hetbench.testing import example_cohort


@pytest.fixture(params=range(25))
def rng(request):
    return np.random.default_rng(request.param)


def test_folds_are_even_within_each_stratum(rng):
    cohort, count = example_cohort(n=rng.integers(20, 200), features=3), rng.integers(2, 11)
    strata = balancing_strata(cohort)
    fold = deal(patients(cohort), strata, rng) % count
    for rows in [slice(None), *(strata == stratum for stratum in np.unique(strata))]:
        assert np.ptp(np.bincount(fold[rows], minlength=count)) <= 1


def test_inner_folds_keep_patients_whole_and_ignore_rows_without_weight(rng):
    cohort = replace(example_cohort(features=3), patient=rng.integers(40, size=90))
    weights = rng.integers(3, size=90)
    fold = inner_folds(cohort, weights, 4, rng)
    assert np.array_equal(fold < 0, weights == 0)
    assert all(len(set(fold[(cohort.patient == k) & (fold >= 0)])) <= 1 for k in range(40))


def test_a_pick_takes_the_share_asked_for(rng):
    size, share = rng.integers(5, 300), rng.uniform(0.1, 0.9)
    assert pick(np.arange(size), rng.integers(4, size=size), share, rng).sum() == round(
        share * size
    )


def test_a_files_name_changes_no_stream():
    first, second = (Streams(1, 0, name)("splits", name).random() for name in ("a", "splits"))
    assert first == second != Streams(1, 1, "a")("splits", "a").random()
