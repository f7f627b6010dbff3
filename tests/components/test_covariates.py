"""Partly missing covariates are used where they are known, and their gaps say nothing."""

from dataclasses import replace

import numpy as np
import pytest

from hetbench.components.covariates import Encoding
from hetbench.components.models.clinical import Clinical
from hetbench.components.models.cox import Cox
from hetbench.components.preprocessors.impute import Impute
from hetbench.core.cohort import Cohort, Outcome, numbered

pytestmark = pytest.mark.filterwarnings("ignore::hetbench.core.errors.Note")
NAMES = ("size", "grade")


def two_studies(n=3000):
    """Study B, which does worse, records neither covariate. Their true effects are 0.5 and 1."""
    rng = np.random.default_rng(0)
    size, high, in_b = rng.normal(3, 1, n), rng.random(n) < 0.3, np.arange(n) % 2 == 1
    time = rng.exponential(np.exp(-0.5 * size - high - in_b))
    covariates = {
        "size": np.where(in_b, np.nan, size),
        "grade": np.where(in_b, "", np.where(high, "II", "I")),
    }
    return Cohort(
        np.zeros((n, 1)),
        np.array(["G"]),
        numbered("P", n),
        Outcome.timed(time, np.ones(n)),
        covariates,
        study=np.where(in_b, "B", "A"),
    )


@pytest.mark.parametrize(
    "model", [Clinical(covariates=NAMES), Cox(features=False, mandatory=NAMES)], ids=type
)
def test_a_study_without_a_covariate_does_not_hide_its_effect(model):
    cohort = two_studies()
    filled = Impute().fit(cohort)(cohort)
    fit = model.fit(filled, np.random.default_rng(0))
    assert fit.encoding.columns == ["size", "grade=II"]
    assert fit.covariate_coefficients == pytest.approx([0.5, 1], rel=0.3)
    assert fit.score(cohort) == pytest.approx(fit.score(filled))


def test_gaps_take_the_means_of_the_training_rows():
    cohort = two_studies(40)
    training = np.arange(40) < 20
    known = cohort.take(training & (cohort.study == "A")).covariates
    encoded = Encoding.learn(cohort, NAMES, training)(cohort)
    assert encoded[-1] == pytest.approx([known["size"].mean(), np.mean(known["grade"] == "II")])


def test_gaps_that_follow_the_outcome_predict_nothing():
    cohort = two_studies(400)
    early = cohort.outcome.value < np.median(cohort.outcome.value)
    noise = np.where(early, "", np.where(np.arange(400) % 4 < 2, "x", "y"))
    cohort = replace(cohort, covariates={"noise": noise})
    filled = Impute().fit(cohort)(cohort)
    score = Clinical(covariates=("noise",)).fit(filled, np.random.default_rng(0)).score(filled)
    assert score[early] == pytest.approx(score[~early].mean())


def test_trained_where_nothing_is_recorded_the_clinical_model_still_predicts():
    cohort = two_studies(200)
    fit = Clinical(covariates=NAMES).fit(cohort.take(cohort.study == "B"), np.random.default_rng(0))
    assert np.ptp(fit.score(cohort)) == 0
