import numpy as np
import pandas as pd
import pytest
from scipy.stats import studentized_range

from hetbench.components.analyses.verdicts import with_verdicts
from hetbench.core.inference.estimates import Estimates
from hetbench.core.inference.ranks import Ranking, indistinguishable, rank_methods, ranks_within


def test_ties_share_ranks_and_failures_come_last():
    merits = np.array([[0.7, 0.6, 0.7 + 1e-15], [np.nan, -5.0, np.nan]])
    assert ranks_within(merits).tolist() == [[1.5, 3, 1.5], [2.5, 1, 2.5]]


def test_with_many_cohorts_the_critical_difference_is_nemenyis():
    cohorts, methods = 40, 5
    ranks = ranks_within(np.random.default_rng(0).normal(size=(cohorts, methods)))
    spread = np.sqrt(methods * (methods + 1) / (12 * cohorts))
    nemenyi = studentized_range.ppf(0.95, methods, np.inf) * spread
    assert rank_methods(ranks).critical_difference == pytest.approx(nemenyi, abs=1 / cohorts)


@pytest.mark.parametrize("cohorts", [1, 4, 5, 6, 8])
def test_with_two_methods_it_is_the_sign_test(cohorts):
    ranking, exact = rank_methods(np.tile([1.0, 2.0], (cohorts, 1))), 0.5 ** (cohorts - 1)
    assert ranking.p == pytest.approx(exact, abs=0.005)
    assert ranking.differ(0, 1) == (exact < 0.05)


def test_bars_join_the_longest_runs():
    ranking = Ranking(np.array([2.0, 1.0, 2.8, 4.5, 1.5]), critical_difference=1.0, p=0.0)
    assert indistinguishable(ranking) == [[1, 4, 0], [0, 2]]


def verdicts_on(gaps):
    table = Estimates.of(pd.DataFrame(gaps), None, None).table()
    return with_verdicts(table.assign(sign=1))["verdict"].tolist()


def test_among_many_comparisons_noise_seldom_wins_and_a_true_lead_does():
    rng, tables = np.random.default_rng(0), 200
    false_claims = sum(
        set(verdicts_on(rng.normal(size=(20, 25)))) != {"tie"} for _ in range(tables)
    )
    assert false_claims < tables * (0.05 + 3 * np.sqrt(0.05 * 0.95 / tables))
    assert verdicts_on(rng.normal([2, -2, 0], size=(20, 3))) == ["win", "loss", "tie"]


def test_rounding_and_a_few_equal_differences_are_no_win():
    assert verdicts_on(np.full((50, 1), 1e-16)) == ["tie"]
    assert verdicts_on(np.ones((3, 1))) == ["tie"]
    assert verdicts_on(np.ones((10, 1))) == ["win"]
    assert verdicts_on(np.ones((1, 1))) == ["untested"]
