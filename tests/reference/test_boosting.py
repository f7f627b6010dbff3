from dataclasses import replace

import numpy as np

from hetbench.components.covariates import Encoding
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.hazards import cause_alone
from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import Outcome
from hetbench.numerics.boosting import Booster
from tests.reference.loading import assert_close, cohort_of, each_file

TOLERANCE = 1e-9


def booster_for(cohort, given):
    covariates = Encoding.learn(cohort, list(cohort.covariates))(cohort)
    timeline = timeline_of(cohort, left_limits=False)
    return Booster(timeline, cohort.x, covariates, given.get("criterion", "pscore"))


@each_file("coxboost_*")
def test_path_and_predictions(case):
    given, cohort, ones = case.given, cohort_of(case.given), np.ones(len(case.given["x"]))
    specific, steps = given.get("cmprsk") == "csh", given["steps"]
    penalty = given.get("penalty", 9.0 * cohort.outcome.event.sum())
    mandatory = [int(column) for column in given.get("mandatory", [])]
    order = [*np.setdiff1d(np.arange(given["x"].shape[1]), mandatory), *mandatory]
    for cause, expected in enumerate(case.expected.get("causes", [case.expected])):
        booster = booster_for(
            cause_alone(cohort, competing=bool(cause)) if specific else cohort, given
        )
        (path,) = booster.run(ones[None], np.array([penalty]), steps)
        coefficients = np.array(
            [path.coefficients(len(cohort.features), k) for k in range(steps + 1)]
        )
        assert_close(
            coefficients * case.expected["scale"][order], expected["coef_path"][:, order], TOLERANCE
        )
        assert_close(booster.logliks(path, ones), expected["logplik_path"], TOLERANCE)

        model = CoxBoost(
            steps=steps,
            penalty=penalty if cause else given.get("penalty"),
            criterion=given.get("criterion", "pscore"),
            mandatory=tuple(cohort.covariates),
            hazard="cause_specific" if specific else "subdistribution",
        )
        status = np.array([0, 2, 1])[given["status"]] if cause else given["status"]
        fit = model.fit(replace(cohort, labels=Outcome.timed(given["time"], status)), None)
        risk = fit.probability(cohort_of(given, given["x_new"]), given["times"])
        assert_close(risk, expected["cif_new"], TOLERANCE)


@each_file("cvcoxboost_*")
def test_cross_validation(case):
    given, cohort = case.given, cohort_of(case.given)
    booster = booster_for(cohort, given)
    # The case comes last in a batch, after another that has fewer folds.
    folds = np.array([np.arange(len(cohort)) % 2, given["foldid"]])
    penalties = np.array([1.0, given["penalty"]])
    _, (_, gains) = booster.cross_validate(np.ones(folds.shape), folds, penalties, given["steps"])
    assert_close(gains.mean(axis=0), case.expected["mean_logplik"], TOLERANCE)
    assert_close(
        gains.std(axis=0, ddof=1) / np.sqrt(len(gains)), case.expected["se_logplik"], TOLERANCE
    )
    assert gains.mean(axis=0).argmax() == case.expected["optimal_step"]
