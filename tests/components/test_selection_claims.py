"""False discovery rates, and the errors of inclusion frequencies and of effects on them."""

import numpy as np
import pytest

from hetbench.components.analyses.choice_effects import effects
from hetbench.components.analyses.selections import Selections
from tests.conftest import SMALL, mean_of

RESAMPLED = (*SMALL, "generator.cohorts=study", "model.penalty=0.2", "metric=signature_size")


def test_an_empty_signature_makes_no_false_discovery_except_by_the_centers_rule(run):
    empty = (*SMALL, "model.penalty=1000", "preprocessor=none")
    assert set(run(*empty, "metric=fdr").summary["mean"]) == {0}
    centers = run("experiment=centers_signal", *empty)
    assert set(centers.summary.query("metric == 'fdr'")["mean"]) == {1}
    usual = run("experiment=centers_signal", *empty, "metric.fdr.empty=0")
    assert set(usual.summary.query("metric == 'fdr'")["mean"]) == {0}


@pytest.mark.parametrize(("informative", "fdr"), [(0, 1), (10, 0.75)])
def test_the_false_discovery_rate_of_all_features_is_the_share_of_noise(run, informative, fdr):
    study = (*SMALL, "generator.cohorts=study", f"generator.informative={informative}")
    results = run(*study, "model=ridge", "model.penalty=1", "metric=fdr")
    assert mean_of(results, "fdr", test="new_center") == fdr


def selections(chosen, simulated=True):
    """From an array of shape (cohorts, resamples, features)."""
    cohorts, resamples, features = chosen.shape
    fit, feature = np.nonzero(chosen.reshape(-1, features))
    replicate, names = np.repeat(np.arange(cohorts), resamples), np.arange(features).astype(str)
    return Selections(0, {}, "", replicate, fit, feature, names, False, fit * 0, simulated)


@pytest.mark.parametrize("luck", [0, 1], ids=["cohorts alike", "cohorts differ"])
def test_errors_of_frequencies_cover_the_true_frequency(luck):
    rng = np.random.default_rng(0)
    chance = 0.5 + luck * rng.uniform(-0.5, 0.5, (30, 1, 1000))
    arm = selections(rng.random((30, 40, 1000)) < chance)
    assert 0.92 < np.mean((arm.frequencies - 0.5).abs() < 2.045 * arm.errors) < 0.98


def test_one_simulated_cohort_gives_no_error_and_a_real_one_that_of_its_resamples():
    chosen = (np.arange(100) < 20).reshape(1, 100, 1)
    assert selections(chosen).errors.isna().all()
    assert selections(chosen, simulated=False).errors.item() == pytest.approx(0.04)


def test_a_sweep_reports_the_error_between_its_cohorts(run):
    results = run(*RESAMPLED, "validation=subsample", "validation.samples=10", "analysis=inclusion")
    rows = results.sweep.table("signatures").query("role != 'apparent'")
    by_cohort = rows.groupby(["replicate", "feature"]).size().unstack(fill_value=0) / 10
    table = results.tables["inclusion"]
    assert table["mcse"].tolist() == pytest.approx(by_cohort.sem()[table["feature"]].tolist())


@pytest.mark.parametrize(("effect", "low", "high"), [(0, 0, 0.08), (2.5, 0.9, 1)])
def test_a_choice_has_an_effect_only_if_it_holds_across_cohorts(effect, low, high):
    rng, design, trials = np.random.default_rng(0), np.tril(np.ones((2, 2))), np.full((12, 2), 50)
    log_odds = rng.normal([0, effect], 1.2, (200, 12, 2))
    counts = rng.binomial(trials, 1 / (1 + np.exp(-log_odds)))
    assert low <= np.mean([effects(design, own, trials)["p"][1] < 0.05 for own in counts]) <= high
