"""Conformance checks for components: call `check_component(MyMethod())` in a test."""

import pickle
import random
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from numpy.random import default_rng

from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit
from hetbench.core.checking import Situation, checked
from hetbench.core.cohort import Cohort, Dataset, Outcome, Truth, numbered
from hetbench.core.contracts import BatchedModel, CohortMethod, Recorder
from hetbench.core.errors import FitFailed, Inapplicable, Note
from hetbench.core.prediction import Prediction, Signature
from hetbench.core.streams import Streams
from hetbench.core.sweep import Sweep


def example_cohort(
    outcome: str = "survival", n: int = 90, features: int = 50, seed: int = 0
) -> Cohort:
    """Positive values in three studies, which are also the batches. Three features carry signal."""
    rng, names = default_rng(seed), numbered("gene", features)
    study, z = numbered("study", 3)[np.arange(n) % 3], rng.standard_normal((n, features))
    x = np.abs(
        rng.uniform(7, 12, features)
        + z
        + 0.5 * rng.standard_normal((3, features))[np.arange(n) % 3]
    )
    score = 0.7 * z[:, :3].sum(axis=1)
    time, end = rng.exponential(size=n) / np.exp(score), rng.exponential(3, n)
    outcomes = {
        "continuous": Outcome.continuous(score + rng.standard_normal(n)),
        "binary": Outcome.binary(score > rng.logistic(size=n)),
        "survival": Outcome.timed(np.minimum(time, end), time < end),
        "competing": Outcome.timed(np.minimum(time, end), (time < end) * rng.choice([1, 1, 2], n)),
    }
    truth = Truth(
        frozenset(names[:3].tolist()),
        LinearFit(Signature(names[:3], np.full(3, 0.7)), np.arange(3)),
    )
    covariates = {"age": rng.normal(60, 10, n), "sex": rng.choice(["female", "male"], n)}
    return Cohort(
        x, names, numbered("patient", n), outcomes[outcome], covariates, study, study, truth=truth
    )


def check_component(
    component: Any, cohort: Cohort | None = None, sweep: Sweep | None = None
) -> None:
    """Raise `AssertionError` unless the component keeps the contract of its kind.

    It must give the same result twice and after pickling, and touch neither its input nor the
    global random generators. By default it meets an `example_cohort` of each outcome that it
    handles. An analysis needs a `sweep`, as in `hetbench.run(...).sweep`.
    """
    kind = component.component_kind
    handled = sorted(component.outcomes)
    cohorts = (
        [cohort]
        if cohort
        else [
            example_cohort(outcome)
            for outcome in (["survival"] if kind in ("data", "generator", "analysis") else handled)
        ]
    )
    assert sweep or kind != "analysis", "an analysis needs sweep=hetbench.run(...).sweep"
    passed = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Note)
        for own in cohorts:
            ready = component
            try:
                if isinstance(component, CohortMethod):
                    ready = checked(component, Situation((own,), frozenset(component.needs)))
                elif sweep and kind == "analysis":
                    component.check(sweep.manifest)
            except Inapplicable:
                continue
            _check_repeatable(ready, sweep if kind == "analysis" else own, _EXERCISES[kind])
            passed += 1
    assert passed, "it applies to none of the cohorts; pass one that suits it"


def _check_repeatable(component: Any, subject: Any, exercise: Callable[[Any, Any], Any]) -> None:
    def global_state() -> str:
        return joblib.hash((random.getstate(), np.random.get_state()))  # noqa: NPY002

    def contents() -> str:
        return joblib.hash(subject if isinstance(subject, Cohort) else None)

    state, before = global_state(), contents()
    first = joblib.hash(exercise(component, subject))
    assert global_state() == state, (
        "it uses a global random generator; use the one that it is given"
    )
    assert contents() == before, "it changes its input"
    assert joblib.hash(exercise(component, subject)) == first, (
        "it gives another result the second time"
    )
    assert joblib.hash(exercise(pickle.loads(pickle.dumps(component)), subject)) == first, (
        "pickling changes it"
    )


def _values(cohort: Cohort) -> Any:
    assert cohort.x.shape == (len(cohort.samples), len(cohort.features)), (
        "its names do not match its matrix"
    )
    return cohort.x.tobytes(), None if cohort.labels is None else cohort.outcome.value.tobytes()


def _data(data: Any, _: Cohort) -> Any:
    return (dataset := data.load()) and _values(dataset.cohort)


def _generator(generator: Any, cohort: Cohort) -> Any:
    data = Dataset(cohort, "example") if "data" in generator.needs else None
    setup = pickle.loads(pickle.dumps(generator.setup(data, default_rng(0))))
    draws = [generator.draw(setup, Streams(0, replicate)) for replicate in (0, 1)]
    first, second = (
        [*map(_values, d.train.values()), *(_values(make[0]()) for make in d.external.values())]
        for d in draws
    )
    assert generator.observed or first != second, "its replicates are all alike"
    return first


def _preprocessor(preprocessor: Any, cohort: Cohort) -> Any:
    cut = 2 * len(cohort) // 3
    transform, test = (
        preprocessor.fit(cohort.take(slice(cut))),
        cohort.take(slice(cut, None)).blind(),
    )
    together = transform(test)
    for rows in ([0], [3, 1], slice(None, None, 2)):
        alone = transform(test.take(np.arange(len(test))[rows]))
        assert np.allclose(alone.x, together.x[rows], rtol=1e-10, atol=1e-10), (
            "it is not frozen: a sample's values depend on the other test samples"
        )
    if not preprocessor.learns:
        assert np.array_equal(preprocessor.fit(test)(test).x, together.x), (
            "it learns, though it says that it does not"
        )
    return _values(together)


def _model(model: Any, cohort: Cohort) -> Any:
    blind, fit = cohort.blind(), model.fit(cohort, default_rng(0))
    score = np.asarray(fit.score(blind))
    assert score.shape == (len(cohort),), "its scores are not one per sample"
    assert np.isfinite(score).all(), "its scores are not finite"
    assert np.allclose(fit.score(blind.take(slice(5))), score[:5]), (
        "a score depends on the other test samples"
    )
    if isinstance(model, BatchedModel):
        weights = 1.0 * (default_rng(1).random((3, len(cohort))) < [[0.9], [0.8], [0.7]])
        for own, batched in zip(
            weights, model.fit_many(cohort, weights, [default_rng(2) for _ in weights]), strict=True
        ):
            assert not isinstance(batched, FitFailed), f"a batched fit failed: {batched}"
            single = model.fit(cohort.take(own > 0), default_rng(2))
            assert np.allclose(batched.score(blind), single.score(blind), rtol=1e-3, atol=1e-3), (
                "batched fits differ from single ones"
            )
    return score.tobytes()


def _validation(validation: Any, cohort: Cohort) -> Any:
    splits = list(validation.splits(cohort, default_rng(0)))
    assert splits, "it yields no split"
    for split in splits:
        assert split.weights.shape == (len(cohort),), "its weights are not one per sample"
        assert (split.weights >= 0).all(), "it has negative weights"
        held_out = [
            test.rows for test in split.tests if test.role in ("held_out", "within", "across")
        ]
        assert not any(split.weights[rows].any() for rows in held_out), (
            "it trains on held-out samples"
        )
    return [split.weights.tobytes() for split in splits]


def _metric(metric: Any, cohort: Cohort) -> Any:
    fit, blind = (
        ElasticNet(penalty=0.05, mandatory=tuple(cohort.covariates)).fit(cohort, default_rng(0)),
        cohort.blind(),
    )
    prediction = Prediction(
        fit.score(blind),
        cohort.outcome,
        cohort.study,
        fit,
        blind,
        truth=cohort.truth,
        origin=replace(cohort, truth=None),
    )
    prediction.score.flags.writeable = False
    if isinstance(metric, Recorder):
        record = metric.record(prediction)
        assert len({len(column) for column in record.values()}) == 1, "its columns differ in length"
        return [column.tobytes() for column in record.values()]
    values, (low, high) = np.ravel(metric.score(prediction)), metric.bounds
    assert len(values) == (len(metric.times or ()) or 1), "it does not give one value per time"
    assert not ((values < low) | (values > high)).any(), "it leaves its bounds"
    return values.tobytes()


def _analysis(analysis: Any, sweep: Sweep) -> Any:
    findings = list(analysis.run(sweep))
    assert len({finding.name for finding in findings}) == len(findings), (
        "two of its findings have one name"
    )
    return [(f.name, f.text, None if f.table is None else f.table.to_csv()) for f in findings]


_EXERCISES: dict[str, Callable[[Any, Any], Any]] = {
    "data": _data,
    "generator": _generator,
    "preprocessor": _preprocessor,
    "model": _model,
    "validation": _validation,
    "metric": _metric,
    "analysis": _analysis,
}
