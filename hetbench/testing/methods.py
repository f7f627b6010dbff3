"""Checks of preprocessors and models."""

from typing import Any

import numpy as np
from numpy.random import default_rng

from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.contracts import BatchedModel, Model, Preprocessor, signature_of
from hetbench.core.errors import FitFailed
from hetbench.core.estimands import estimates_of
from hetbench.testing.cohorts import concordance_of, values_of

# Two standard errors below chance in an example cohort.
_INVERTED = 0.42


def exercise_preprocessor(preprocessor: Preprocessor, cohort: Cohort) -> Any:
    cut = 2 * len(cohort) // 3
    transform = preprocessor.fit(cohort.take(slice(cut)))
    test = cohort.take(slice(cut, None)).blind()
    together = transform(test)
    assert isinstance(together, Cohort), "its transform must return a cohort: use with_values"
    assert np.array_equal(together.samples, test.samples), "it drops or reorders samples"
    assert np.isfinite(together.x).all(), "its values are not finite"
    for rows in ([0], [3, 1], slice(None, None, 2)):
        alone = transform(test.take(np.arange(len(test))[rows]))
        assert np.allclose(alone.x, together.x[rows], rtol=1e-10, atol=1e-10), (
            "it is not frozen: a sample's values depend on the other test samples"
        )
    if not preprocessor.learns:
        assert np.array_equal(preprocessor.fit(test)(test).x, together.x), (
            "it learns, though it says that it does not"
        )
    return values_of(together)


def exercise_model(model: Model, cohort: Cohort) -> Any:
    blind, fit = cohort.blind(), model.fit(cohort, default_rng(0))
    score = np.asarray(fit.score(blind))
    assert score.shape == (len(cohort),), "its scores are not one per sample"
    assert np.isfinite(score).all(), "its scores are not finite"
    assert np.allclose(fit.score(blind.take(slice(5))), score[:5]), (
        "a score depends on the other test samples"
    )
    assert (concordance := concordance_of(score, cohort)) > _INVERTED, (
        f"its risk is inverted: higher must be riskier, but its concordance in its own training "
        f"samples is {concordance:.2f}"
    )
    if "signature" in model.provides:
        signature = signature_of(fit)
        assert signature is not None, "it declares provides=['signature'], but its fit has none"
        assert len(signature.coefficients) == len(signature), "its signature lacks coefficients"
    if "probability" in model.provides and cohort.outcome.kind != "continuous":
        _require_probabilities(fit, cohort)
    if "estimates" in model.provides:
        _require_estimates(model, fit, cohort)
    if isinstance(model, BatchedModel):
        _require_batches_like_single_fits(model, cohort)
    return score


def _require_probabilities(fit: Any, cohort: Cohort) -> None:
    assert hasattr(fit, "probability"), "it declares provides=['probability'], but its fit has none"
    timed = cohort.outcome.kind in TIMED
    times = np.quantile(cohort.outcome.value, [0.3, 0.6]) if timed else None
    risk = np.asarray(fit.probability(cohort.blind(), times))
    shape = (len(cohort), 2) if timed else (len(cohort),)
    assert risk.shape == shape, f"its probabilities have the shape {risk.shape}, not {shape}"
    assert ((risk >= 0) & (risk <= 1)).all(), "its probabilities are not between 0 and 1"
    assert not timed or (np.diff(risk) >= -1e-9).all(), (
        "its probabilities fall with time: give the risk of the event, not survival"
    )
    assert concordance_of(risk[:, -1] if timed else risk, cohort) > _INVERTED, (
        "its probabilities are inverted: give the risk of the event"
    )


def _require_estimates(model: Model, fit: Any, cohort: Cohort) -> None:
    try:
        estimates = estimates_of(fit)
    except ValueError as fault:
        raise AssertionError(str(fault)) from None
    assert any(np.isfinite(value) for value, _ in estimates.values()), "it estimates nothing"
    assert all(isinstance(name, str) for name in estimates), "its estimates' names are not text"
    assert all(error != 0 for _, error in estimates.values()), "a standard error of it is zero"
    # A refit to features ten times as large shows the units. A penalty may make that another
    # fit altogether, so an estimate is judged only where the scores, or it itself, follow exactly.
    rescaled = cohort.with_values(10 * cohort.x)
    refit = model.fit(rescaled, default_rng(0))
    again = estimates_of(refit)
    same_fit = np.ptp(fit.score(cohort.blind()) - refit.score(rescaled.blind())) < 1e-4
    for name in sorted(set(cohort.features.tolist()) & estimates.keys() & again.keys()):
        (value, error), (new_value, new_error) = estimates[name], again[name]
        assert not (same_fit and value and np.isclose(new_value, value, rtol=0.01, atol=0)), (
            f"its estimate for {name} ignores that feature's unit: give coefficients per unit of "
            "the features as they came, not per standard deviation"
        )
        follows = value and np.isclose(10 * new_value, value, rtol=0.01, atol=0)
        assert not (follows and abs(np.log(10 * new_error / error)) > 1), (
            f"its standard error for {name} is not in the unit of its estimate: is it a variance?"
        )


def _require_batches_like_single_fits(model: BatchedModel, cohort: Cohort) -> None:
    weights = 1.0 * (default_rng(1).random((3, len(cohort))) < [[0.9], [0.8], [0.7]])
    fits = model.fit_many(cohort, weights, [default_rng(2) for _ in weights])
    for own, batched in zip(weights, fits, strict=True):
        assert not isinstance(batched, FitFailed), f"a batched fit failed: {batched}"
        single = model.fit(cohort.take(own > 0), default_rng(2))
        found, expected = (fit.score(cohort.blind()) for fit in (batched, single))
        assert np.allclose(found, expected, rtol=1e-3, atol=1e-3), (
            "batched fits differ from single ones"
        )
