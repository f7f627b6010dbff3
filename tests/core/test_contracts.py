from typing import ClassVar

import numpy as np
import pytest

from hetbench.api import (
    BatchedModel,
    Cox,
    ElasticNet,
    Impute,
    Inapplicable,
    Model,
    Pipeline,
    Recorder,
    UnivariateScreen,
    UserError,
    checked,
    component,
    with_baseline_hazard,
)
from hetbench.testing import example_cohort


def declare(kind, members, **traits):
    return component(kind, "mine", **traits)(type("Mine", (), members))


FITS = {"fit": lambda self, cohort, rng: None}


@pytest.mark.parametrize(
    ("members", "traits", "complaint"),
    [
        (FITS, {"provide": ["signature"]}, "Did you mean provides"),
        (FITS, {"direction": "higher"}, "a model has no trait direction"),
        (FITS, {"outcomes": ["survivl"]}, "Did you mean survival"),
        (FITS, {"needs": "truth"}, "must be a list"),
        (FITS | {"outcome": ["survival"]}, {}, "Did you mean outcomes"),
        (FITS | {"need": (), "__annotations__": {"need": ClassVar}}, {}, "Did you mean needs"),
        (FITS | {"fitmany": None}, {}, "Did you mean fit_many"),
        ({}, {}, "needs the method fit"),
    ],
)
def test_a_mistaken_declaration_is_refused(members, traits, complaint):
    with pytest.raises(UserError, match=complaint):
        declare("model", members, **traits)


def test_a_plain_class_gets_the_contract_that_its_methods_call_for():
    assert isinstance(declare("model", FITS | {"own_constant": 1})(), Model)
    assert isinstance(declare("model", FITS | {"fit_many": print})(), BatchedModel)
    assert isinstance(declare("metric", {"record": print})(), Recorder)


def test_a_setting_may_have_the_name_of_a_trait():
    metric = declare("metric", {"score": print, "__annotations__": {"horizon": float}})
    assert metric(horizon=3.0).horizon == 3
    with pytest.raises(TypeError, match="horizon"):
        metric()


def test_checking_reaches_every_part():
    nested = Pipeline(model=Pipeline(steps=(Impute(),), model=Cox()))
    with pytest.raises(Inapplicable, match="model=cox is for"):
        checked(nested, example_cohort("binary"))
    cohort = example_cohort()
    gappy = cohort.with_values(np.where(cohort.x > 12, np.nan, cohort.x))
    assert checked(nested, gappy) == nested
    with pytest.raises(UserError, match="Begin with imputation"):
        checked(Pipeline(model=Cox()), gappy)


def test_a_pipeline_equals_its_steps_followed_by_its_model():
    cohort = example_cohort()
    training, test = cohort.take(slice(60)), cohort.take(slice(60, None)).blind()
    screen = UnivariateScreen(keep=4).fit(training)
    by_hand = ElasticNet(folds=3).fit(screen(training), np.random.default_rng(0))
    steps = (UnivariateScreen(keep=4),)
    fit = Pipeline(steps=steps, model=ElasticNet(folds=3)).fit(training, np.random.default_rng(0))
    assert np.array_equal(fit.probability(test, [1.0]), by_hand.probability(screen(test), [1.0]))
    assert fit.tuned == Pipeline(steps=steps, model=by_hand.tuned)


def test_any_score_gets_the_baseline_hazard_that_cox_regression_would():
    cohort = example_cohort(features=3)
    cox, times = Cox().fit(cohort, np.random.default_rng(0)), np.array([0.5, 2])
    fit = with_baseline_hazard(lambda samples: cox.score(samples) + 7, cohort)
    assert fit.probability(cohort, times) == pytest.approx(cox.probability(cohort, times))
