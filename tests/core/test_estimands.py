"""The performance measures against closed forms, and estimates in the data's own units."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from hetbench.api import Cox, LinearFit, Pipeline, StandardizeFeatures, Tuned, checked, component
from hetbench.components.preprocessors.combat import ComBat
from hetbench.components.preprocessors.log2 import Log2
from hetbench.core.estimands import Training
from hetbench.core.inference.performance import performance
from hetbench.testing import check_component, example_cohort

pytestmark = pytest.mark.filterwarnings("ignore::hetbench.core.errors.Note")
COHORT = example_cohort(features=3)


def estimates(model, cohort=COHORT):
    return dict(checked(model, cohort).fit(cohort, np.random.default_rng(0)).estimates)


def as_table(found):
    return np.array(list(found.values()))


def test_the_measures_by_hand():
    found = performance(np.array([0.0, 1, 2, 5]), np.array([1.0, 1, 1, 2]), np.ones(4))
    assert found["bias"] == pytest.approx((1, (14 / 12) ** 0.5))
    assert found["empirical_se"] == pytest.approx(((14 / 3) ** 0.5, (14 / 18) ** 0.5))
    assert found["model_se"] == pytest.approx((1.75**0.5, (2.25 / (4 * 4 * 1.75)) ** 0.5))
    assert found["mse"] == pytest.approx((4.5, (177 / 12) ** 0.5))
    assert found["coverage"] == pytest.approx((0.75, (3 / 64) ** 0.5))
    assert found["power"] == pytest.approx((0.5, 0.25))


def test_a_normal_estimator_has_its_closed_forms_and_monte_carlo_errors():
    rng, z = np.random.default_rng(0), norm.ppf(0.975)
    runs = [
        performance(rng.normal(2.5, 1, 400), rng.choice([0.8, 1.2], 400), np.full(400, 2.0))
        for _ in range(500)
    ]
    reach = z * np.array([0.8, 1.2])
    expected = {
        "bias": 0.5,
        "empirical_se": 1,
        "model_se": 1.04**0.5,
        "mse": 1.25,
        "coverage": np.mean(norm.cdf(reach - 0.5) - norm.cdf(-reach - 0.5)),
        "power": np.mean(norm.sf(reach - 2.5) + norm.cdf(-reach - 2.5)),
    }
    for name, value in expected.items():
        values, errors = np.array([run[name] for run in runs]).T
        assert values.mean() == pytest.approx(value, abs=4 * values.std() / 500**0.5)
        assert errors.mean() == pytest.approx(values.std(), rel=0.12)


@pytest.mark.parametrize("at_test", ["frozen", "refit", "skip"])
def test_standardizing_changes_no_estimate(at_test):
    cox, step = Cox(mandatory=("age", "sex")), StandardizeFeatures(within="cohort", at_test=at_test)
    plain = estimates(cox)
    assert list(plain) == ["gene1", "gene2", "gene3", "age", "sex=male"]
    pipeline = Pipeline(steps=(step,), model=cox)
    assert as_table(estimates(pipeline)) == pytest.approx(as_table(plain))


def test_a_tuned_recipe_gives_its_estimates_in_the_original_units():
    recipe = Pipeline(steps=(StandardizeFeatures(within="cohort"),), model=Cox())
    tuned = Tuned(model=recipe, grid={"cox.ties": ["efron", "breslow"]})
    assert as_table(estimates(tuned)) == pytest.approx(as_table(estimates(Cox())))


@pytest.mark.parametrize(
    ("step", "comparable"), [(Log2(), False), (StandardizeFeatures(), False), (ComBat(), True)]
)
def test_only_a_step_that_keeps_units_may_change_values_freely(step, comparable):
    found = estimates(Pipeline(steps=(step,), model=Cox(mandatory=("age",))))
    assert np.isfinite(found["gene1"]).all() == comparable
    assert np.isfinite(found["age"]).all()


@pytest.mark.parametrize(
    ("transform", "slope", "intercept"),
    [
        (lambda c: c.with_features(np.array([0])), (1, 0.1), 1),
        (lambda c: c.with_values(c.x - 5), (1, 0.1), np.nan),
        (lambda c: c.with_values(5 - 2 * c.x), (-2, 0.2), np.nan),
    ],
)
def test_a_parameter_of_another_name_is_compared_only_if_no_value_moved(
    transform, slope, intercept
):
    fit = LinearFit.of(COHORT, np.ones(3), estimates={"gene1": (1, 0.1), "intercept": (1, 0.1)})
    found = Training(COHORT, np.ones(90), (Log2(),), (transform,)).in_original_units(fit)
    assert found["gene1"] == pytest.approx(slope)
    assert found["intercept"][0] == pytest.approx(intercept, nan_ok=True)


def test_a_covariate_is_not_rescaled_with_the_feature_of_its_name():
    cohort = replace(COHORT, covariates={"gene1": COHORT.x[:, 0]})
    cox = Cox(features=False, mandatory=("gene1",))
    pipeline = Pipeline(steps=(StandardizeFeatures(within="cohort"),), model=cox)
    assert estimates(pipeline, cohort) == estimates(cox, cohort)


def test_what_the_data_do_not_determine_has_no_estimate():
    x = COHORT.x[:, [0, 1, 1, 2, 2]] * [1e-9, 1, 2, 0, 1]
    found = estimates(Cox(), replace(COHORT, x=x, features=np.array(list("abcde"))))
    assert [name for name in found if np.isfinite(found[name]).all()] == ["a", "e"]
    assert 1e-9 * np.array(found["a"]) == pytest.approx(estimates(Cox())["gene1"], rel=1e-4)
    separated = COHORT.with_features(np.array([0])).with_values(-COHORT.outcome.value[:, None])
    assert np.isnan(estimates(Cox(rescue_ridge=1), separated)["gene1"]).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda value, error, sd: value, "a mapping such as"),
        (lambda value, error, sd: (value, -error), "negative standard error"),
        (lambda value, error, sd: (value, error**2), "is it a variance"),
        (lambda value, error, sd: (value * sd, error * sd), "not per standard deviation"),
    ],
)
def test_the_kit_finds_wrong_estimates(mistake, message):
    @component("model", "mistaken", outcomes=["survival"], provides=["estimates"])
    def mistaken(training, rng):
        fit = Cox().fit(training, rng)
        pairs = zip(fit.estimates.items(), training.x.std(axis=0), strict=True)
        return replace(fit, estimates={name: mistake(*pair, sd) for (name, pair), sd in pairs})

    with pytest.raises(AssertionError, match=message):
        check_component(mistaken(), COHORT)
