"""Each mistake that a method's author might make is caught, and named."""

from types import SimpleNamespace

import numpy as np
import pytest

from hetbench.api import Cohort, Outcome, component, numbered
from hetbench.testing import check_component
from tests.conftest import SMALL


def first(samples):
    return samples.x[:, 0]


def changing(training):
    training.covariates["age"][:] = 0
    return first


def giving_survival(training):
    return SimpleNamespace(
        score=first, probability=lambda samples, times: np.exp(-np.outer(first(samples), times))
    )


@pytest.mark.parametrize(
    ("fit", "provides", "complaint"),
    [
        (lambda t: lambda s, w=np.random.rand(50): s.x @ w, [], "global random"),  # noqa: NPY002, B008
        (changing, [], "its input"),
        (lambda t: lambda s: s.x[:, :1], [], "one per sample"),
        (lambda t: lambda s: first(s) - first(s).mean(), [], "other test samples"),
        (
            lambda t: lambda s: s.x @ (t.x.T @ (t.outcome.value - t.outcome.value.mean())),
            [],
            "inverted",
        ),
        (lambda t: t.truth.model, [], "reads the truth"),
        (lambda t: len(set(t.study)) and first, [], "`study` and `batch` are None"),
        (lambda t: first, ["signature"], r"provides=\['signature'\]"),
        (lambda t: first, ["probability"], r"provides=\['probability'\]"),
        (giving_survival, ["probability"], "not survival"),
    ],
)
def test_a_faulty_model(fit, provides, complaint):
    declare = component("model", "faulty", outcomes=["survival"], provides=provides)
    with pytest.raises(AssertionError, match=complaint):
        check_component(declare(lambda training, rng: fit(training))())


def test_a_preprocessor_that_learns_from_test_samples():
    @component("preprocessor", "faulty")
    def faulty(training):
        return lambda samples: samples.with_values(samples.x - samples.x.mean(axis=0))

    with pytest.raises(AssertionError, match="not frozen"):
        check_component(faulty())


def test_a_metric_with_the_wrong_direction():
    @component("metric", "faulty", outcomes=["continuous"], direction="higher")
    def faulty(prediction):
        return float(np.abs(prediction.score - prediction.outcome.value).mean())

    with pytest.raises(AssertionError, match="prefers an inverted model"):
        check_component(faulty())


def simulated(rng, effects):
    x = rng.standard_normal((200, 10))
    outcome = Outcome.timed(rng.exponential(np.exp(-x @ effects)), np.ones(200))
    return Cohort(x, numbered("gene", 10), numbered("sample", 200), outcome)


def test_a_generator_must_share_its_truth_between_its_cohorts():
    declare = component("generator", "mine")
    with pytest.raises(AssertionError, match="another truth"):
        check_component(declare(lambda rng: simulated(rng, rng.standard_normal(10)))())
    check_component(declare(lambda rng, shared: simulated(rng, shared.standard_normal(10)))())
    check_component(declare(lambda rng: simulated(rng, np.zeros(10)))())


def test_an_analysis_that_yields_nothing(run):
    with pytest.raises(AssertionError, match="no finding"):
        check_component(component("analysis", "mute")(lambda sweep: [])(), sweep=run(*SMALL).sweep)
