"""Competing events, covariates and true parameters in the simulating generators."""

from dataclasses import replace

import numpy as np
import pytest

from hetbench.api import Cohort, Cox, Dataset, Outcome, SettingError, numbered
from hetbench.components.generators.latent_batch import LatentBatch
from hetbench.components.generators.lookalike.clinical import covariates_by_center
from hetbench.components.generators.lookalike.estimation import as_scores
from hetbench.components.generators.lookalike.generator import Lookalike
from hetbench.components.generators.outcomes import Margin
from hetbench.components.generators.rehybridization.generator import Rehybridization
from hetbench.components.generators.study_bootstrap.generator import StudyBootstrap
from hetbench.core.blocks import in_block
from hetbench.core.cohort import is_missing
from hetbench.numerics.copula import Factors
from hetbench.numerics.curves import LifeTable
from hetbench.testing import example_cohort
from tests.components.test_simulated_outcomes import STUDY, drawn

pytestmark = pytest.mark.filterwarnings("ignore::hetbench.core.errors.Note")


def training(generator, cohort=None):
    (found,) = drawn(generator, cohort and Dataset(cohort, "pilot"))[1].train.values()
    return found


def cox_estimates(cohort, **settings):
    return Cox(**settings).fit(cohort, np.random.default_rng(0)).estimates


def test_competing_events_have_the_stated_shares():
    settings = STUDY | {"outcome": "competing", "event_fraction": 0.6, "competing_fraction": 0.3}
    outcome = training(LatentBatch(n=20_000, features=10, **settings)).outcome
    assert outcome.kind == "competing"
    assert np.bincount(outcome.status) / 20_000 == pytest.approx([0.1, 0.6, 0.3], abs=0.015)


@pytest.mark.parametrize("settings", [{}, {"outcome": "competing", "event_fraction": 0.8}])
def test_an_impossible_share_of_competing_events_is_refused(settings):
    with pytest.raises(SettingError, match="competing_fraction"):
        LatentBatch(competing_fraction=0.2, **settings)


def test_fine_gray_intervals_cover_the_simulated_effect():
    margin, rng, covered = Margin.assumed("competing", 0.4, 0.3), np.random.default_rng(0), []
    for _ in range(400):
        z = rng.normal(size=200)
        outcome = margin.draw(0.7 * z, 0.7, rng)
        cohort = Cohort(z[:, None], np.array(["z"]), np.arange(200), outcome)
        value, error = cox_estimates(cohort)["z"]
        covered.append(abs(value - 0.7) < 1.96 * error)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.033)


@pytest.mark.parametrize(
    "generator",
    [Lookalike(n=12_000, concordance=0.7), StudyBootstrap(n=4000, resample_studies=False)],
    ids=["lookalike", "study_bootstrap"],
)
def test_both_causes_keep_their_incidence(generator):
    real, times = example_cohort("competing", n=300, features=5), np.array([0.3, 1, 2])
    outcomes = real.outcome, training(generator, real).outcome
    assert outcomes[1].kind == "competing"
    for cause in (1, 2):
        seen, found = (LifeTable(o.value, o.status).incidence(cause).at(times) for o in outcomes)
        assert found == pytest.approx(seen, abs=0.025)


def test_shared_coefficients_are_the_true_parameters():
    real = example_cohort(n=900, features=4)
    cohort = training(StudyBootstrap(n=1000, same_coefficients=True, covariates=("age",)), real)
    for name, (value, error) in cox_estimates(cohort, mandatory=("age",), strata="study").items():
        assert value == pytest.approx(cohort.truth.parameters[name], abs=3.5 * error)
    assert training(StudyBootstrap(n=10), real).truth is None


def test_dealt_out_times_follow_the_true_parameters():
    real = example_cohort(n=1500, features=4)
    settings = {"signal": "weak", "weak_markers": 2, "abundance": 0, "pattern": "HE00Asso00"}
    cohort = training(Rehybridization(**settings), real)
    for name, (value, error) in cox_estimates(cohort).items():
        assert value == pytest.approx(cohort.truth.parameters[name], abs=3.5 * error)


@pytest.fixture(scope="module")
def clinical_pilot():
    """Age and one subtype raise the hazard, sex does not, and age follows the genes' factor."""
    rng, n = np.random.default_rng(0), 800
    factor, subtype = rng.normal(size=n), rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    age = 60 + 6 * factor + 8 * rng.normal(size=n)
    time = rng.exponential(size=n) / np.exp(0.05 * (age - 60) + 0.8 * (subtype == "b"))
    end, x = rng.exponential(2, n), factor[:, None] + rng.normal(size=(n, 6))
    covariates = {
        "age": age,
        "subtype": subtype,
        "sex": 1.0 * (rng.random(n) < 0.3),
        "grade": np.where(rng.random(n) < 0.4, "", rng.choice(["high", "low"], n)),
    }
    outcome = Outcome.timed(np.minimum(time, end), time < end)
    return Cohort(x, numbered("gene", 6), numbered("patient", n), outcome, covariates)


def test_a_lookalike_keeps_its_covariates_and_what_they_predict(clinical_pilot):
    twin = training(Lookalike(n=20_000, concordance=0.6), clinical_pilot)

    def facts(cohort):
        own = cohort.covariates
        return [
            own["age"].mean() / 60,
            own["age"].std() / 10,
            own["sex"].mean(),
            np.mean(own["subtype"] == "b"),
            is_missing(own["grade"]).mean(),
            np.corrcoef(own["age"], cohort.x.mean(axis=1))[0, 1],
        ]

    assert facts(twin) == pytest.approx(facts(clinical_pilot), abs=0.04)
    seen, found = (
        cox_estimates(cohort, features=False, mandatory=("age", "subtype", "sex"))
        for cohort in (clinical_pilot, twin)
    )
    for name, (value, error) in seen.items():
        assert found[name][0] == pytest.approx(value, abs=2 * error)


def test_covariates_of_pure_noise_rarely_get_an_effect():
    rng, with_effect = np.random.default_rng(0), 0
    scores = as_scores(example_cohort(features=5))
    for _ in range(100):
        noise = {"age": rng.normal(size=90), "type": rng.choice(["a", "b", "c"], 90)}
        centers = covariates_by_center(replace(scores, covariates=noise), Factors.of(scores.x))
        with_effect += centers["study1"].coefficients[-1].any()
    assert with_effect <= 12


def test_a_lookalike_keeps_its_blocks():
    names = np.append(in_block("rna", np.array(["a"])), in_block("mirna", np.array(["b"])))
    real = replace(example_cohort(features=3).with_features(np.arange(2)), features=names)
    twin = training(Lookalike(concordance=0.7), replace(real, blocks=("rna", "mirna")))
    assert twin.columns_by_block()["mirna"].tolist() == [1]


def test_covariates_change_no_feature_or_outcome():
    real = example_cohort(features=5)
    cohorts = [
        training(Lookalike(concordance=0.7), own) for own in (real, replace(real, covariates={}))
    ]
    assert list(cohorts[0].covariates) == ["age", "sex"]
    assert np.array_equal(cohorts[0].x, cohorts[1].x)
    assert np.array_equal(cohorts[0].outcome.value, cohorts[1].outcome.value)
