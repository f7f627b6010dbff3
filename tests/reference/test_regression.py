from dataclasses import replace

import numpy as np

from hetbench.components.analyses.choice_effects import two_way_design
from hetbench.components.models.cox import Cox
from hetbench.components.models.per_feature_cox import PerFeatureCox
from hetbench.numerics.cox_regression import Regression, wald_p
from hetbench.numerics.fine_gray import sandwich_errors
from hetbench.numerics.logistic import fit_logistic
from hetbench.numerics.timeline import Timeline
from tests.reference.loading import assert_close, cohort_of, each_file

TOLERANCE = 1e-6


@each_file("coxph_[be]*")
def test_cox(case):
    given, expected = case.given, case.expected
    weights, strata = given.get("weights", np.ones(len(given["x"]))) * 1.0, given.get("strata")
    timeline = Timeline(
        given["time"], given["status"], efron=given["ties"] == "efron", strata=strata
    )
    regression = Regression(timeline, given["x"], weights)
    fit = regression.fit()
    assert fit.converged
    assert_close(fit.coefficients, expected["coef"], TOLERANCE)
    assert_close(fit.standard_errors, expected["se"], TOLERANCE)
    assert_close(wald_p(fit.coefficients / fit.standard_errors), expected["p"], TOLERANCE)
    assert_close([fit.loglik, fit.aic], [expected["loglik"], expected["aic"]], TOLERANCE)
    assert_close(regression.fit(np.arange(0)).loglik, expected["loglik_null"], TOLERANCE)

    baseline = timeline.baseline(
        weights[timeline.order], (given["x"] @ fit.coefficients)[timeline.order]
    )
    labels = expected.get("baseline_stratum", np.zeros(len(expected["baseline_time"]), int))
    for time, hazard, stratum in zip(
        expected["baseline_time"], expected["baseline_cumhaz"], labels, strict=True
    ):
        assert_close(baseline.cumulative_hazard(np.zeros(1), time, stratum), hazard, TOLERANCE)
    if "x_new" in given:
        cohort = cohort_of(given, covariates={"w": weights})
        fitted = Cox(ties=given["ties"], case_weights="w").fit(cohort, None)
        risk = fitted.probability(cohort_of(given, given["x_new"]), given["times"])
        assert_close(1 - risk, expected["survival_new"], TOLERANCE)


@each_file("coxph_per_feature*")
def test_per_feature(case):
    given, expected, cohort = case.given, case.expected, cohort_of(case.given)
    covariates = np.reshape(given.get("covariates", []), (len(cohort), -1))
    regression = Regression(
        Timeline(given["time"], given["status"]), np.hstack([covariates, given["x"]])
    )
    fits = regression.fit_each(covariates.shape[1], tolerance=1e-14)
    for name, values in zip(
        ("coef", "se", "loglik", "p"), (*fits[:3], wald_p(fits.z)), strict=True
    ):
        assert_close(values, expected[name], TOLERANCE)

    named = {f"c{index}": column * 1.0 for index, column in enumerate(covariates.T)}
    signature = (
        PerFeatureCox(top=3, mandatory=tuple(named))
        .fit(replace(cohort, covariates=named), None)
        .signature
    )
    best = np.argsort(expected["p"])[:3]
    assert signature.features.tolist() == cohort.features[best].tolist()
    assert_close(signature.coefficients, expected["coef"][best], TOLERANCE)


@each_file("crr_*")
def test_fine_gray(case):
    given, expected = case.given, case.expected
    timeline = Timeline(given["time"], given["status"], efron=False, subdistribution=True)
    fit = Regression(timeline, given["x"]).fit()
    assert_close(fit.coefficients, expected["coef"], TOLERANCE)
    assert_close(fit.loglik, expected["loglik"], TOLERANCE)
    assert_close(fit.information, expected["information"], TOLERANCE)
    assert_close(
        sandwich_errors(given["time"], given["status"], given["x"], fit), expected["se"], TOLERANCE
    )
    fitted = Cox(ties="breslow").fit(cohort_of(given), None)
    incidence = fitted.probability(cohort_of(given, given["x_new"]), expected["event_times"])
    assert_close(incidence, expected["cif_new"], TOLERANCE)


@each_file("glm_binomial_interactions")
def test_binomial_regression(case):
    x, expected = case.given["x"], case.expected
    design = np.column_stack(
        [np.ones(len(x)), x, x[:, 0] * x[:, 1], x[:, 0] * x[:, 2], x[:, 1] * x[:, 2]]
    )
    fit = fit_logistic(design, case.given["y"])
    assert_close(fit.coefficients, expected["coef"], 1e-8)
    assert_close(fit.standard_errors, expected["se"], 1e-8)
    assert_close(wald_p(fit.coefficients / fit.standard_errors), expected["p"], 1e-8)


def test_two_way_design_orders_terms_as_r_does():
    rows = [{"a": a, "b": b, "c": c} for a in "xy" for b in "xy" for c in "xy"]
    terms, _ = two_way_design(rows)
    assert terms[1:] == ["a=y", "b=y", "c=y", "a=y × b=y", "a=y × c=y", "b=y × c=y"]
