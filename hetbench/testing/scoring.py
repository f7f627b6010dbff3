"""Checks of validations, metrics and analyses."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import default_rng

from hetbench.components.models.elastic_net import ElasticNet
from hetbench.core.cohort import Cohort
from hetbench.core.contracts import Analysis, Metric, Recorder, Validation
from hetbench.core.estimands import Training
from hetbench.core.prediction import Prediction
from hetbench.core.sweep import Finding, Sweep


def exercise_validation(validation: Validation, cohort: Cohort) -> Any:
    splits = list(validation.splits(cohort, default_rng(0)))
    assert splits, "it yields no split"
    for split in splits:
        assert split.weights.shape == (len(cohort),), "its weights are not one per sample"
        assert (split.weights >= 0).all(), "it has negative weights"
        held_out = [t.rows for t in split.tests if t.role in ("held_out", "within", "across")]
        assert not any(split.weights[rows].any() for rows in held_out), (
            "it trains on held-out samples"
        )
    import pandas as pd

    same_for_all = {
        "replicate": 0, "cohort": 0, "weight": 1.0, "metric": "score", "time": np.nan,
        "value": 0.75, "state": "ok", "reason": "", "direction": "higher", "of_fit": False,
    }  # fmt: skip
    scores = pd.DataFrame(
        same_for_all | {"split": k, "train": split.name, "test": test.name, "role": test.role}
        for k, split in enumerate(splits)
        for test in split.tests
    )
    estimates = validation.combine(scores)
    assert len(estimates), "its `combine` gives no estimate; it must use the roles of its tests"
    return [split.weights for split in splits], estimates["value"].to_numpy()


def exercise_metric(metric: Metric | Recorder, cohort: Cohort) -> Any:
    try:
        return _measure(metric, cohort, "truth" in metric.needs)
    except (AttributeError, TypeError) as error:
        _measure(metric, cohort, with_truth=True)  # if this fails too, the truth is not the cause
        raise AssertionError("it reads the truth without declaring needs=['truth']") from error


def _measure(metric: Metric | Recorder, cohort: Cohort, with_truth: bool) -> Any:
    prediction = _prediction(cohort, cohort, with_truth)
    if isinstance(metric, Recorder):
        record = metric.record(prediction)
        assert len({len(column) for column in record.values()}) == 1, "its columns differ in length"
        return dict(record)
    values, (low, high) = np.ravel(metric.score(prediction)), metric.bounds
    assert len(values) == (len(metric.times or ()) or 1), "it does not give one value per time"
    high = np.inf if metric.overshoots else high
    assert not ((values < low) | (values > high)).any(), "it leaves its bounds"
    if metric.direction and "signature" not in metric.needs:
        mirrored = cohort.with_values(2 * cohort.x.mean(axis=0) - cohort.x)
        gain = np.nansum(values - np.ravel(metric.score(_prediction(mirrored, cohort, with_truth))))
        assert (gain if metric.direction == "higher" else -gain) >= -1e-9, (
            f"it declares that {metric.direction} is better, but then prefers an inverted model"
        )
    return values


def _prediction(training: Cohort, test: Cohort, with_truth: bool) -> Prediction:
    model = ElasticNet(penalty=0.05, mandatory=tuple(training.covariates))
    fit, samples = model.fit(training, default_rng(0)), test.blind()
    terms = zip(fit.signature.features.tolist(), fit.signature.coefficients, strict=True)
    fit = replace(fit, estimates={name: (value, 0.1) for name, value in terms})
    score = fit.score(samples)
    score.flags.writeable = False
    origin = replace(test, truth=None)
    plain = Prediction(score, test.outcome, test.study, fit, samples, origin=origin)
    if not with_truth:
        return plain
    return replace(plain, truth=test.truth, training=Training(training, np.ones(len(training))))


def exercise_analysis(analysis: Analysis, sweep: Sweep) -> Any:
    findings = list(analysis.run(sweep) or ())
    assert findings, "it yields no finding; pass a sweep that it has something to say about"
    assert all(isinstance(finding, Finding) for finding in findings), "it must yield Findings"
    assert len({finding.name for finding in findings}) == len(findings), (
        "two of its findings have one name"
    )
    return [(f.name, f.text, None if f.table is None else f.table.to_csv()) for f in findings]
