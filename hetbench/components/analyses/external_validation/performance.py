"""`per_study.csv`: discrimination, error and calibration in each test study, and pooled."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from hetbench.components.analyses.external_validation.validated import Study, Validated
from hetbench.components.effects import regress
from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Auc, Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.metrics.observed_expected import ObservedExpected
from hetbench.components.metrics.regression import MeanSquaredError
from hetbench.core.cohort import TIMED, Outcome
from hetbench.core.errors import counted
from hetbench.core.inference.frozen import POOLED, across_studies, measure
from hetbench.core.inference.scales import Scale

COLUMNS = [
    "study", "model", "metric", "time", "n", "events", "estimate", "ci_low", "ci_high",
    "tau2", "i2", "pi_low", "pi_high", "se", "time_unit", "note",
]  # fmt: skip
# A forest can predict a risk of exactly 0 or 1, whose linear predictor would be infinite.
_SMALLEST_RISK = 1e-9


def performance(model: Validated) -> pd.DataFrame:
    table = pd.concat(_quantities(model), ignore_index=True)
    table["time_unit"] = table["time"].map(lambda t: None if math.isnan(t) else model.outcome.unit)
    return table.assign(model=model.name)[COLUMNS]


def by_study(
    outcomes: dict[str, Outcome], estimates: ndarray, errors: ndarray, scale: Scale
) -> pd.DataFrame:
    """`across_studies`, with the patients behind each row, and a note where one lacks something."""
    table = across_studies(list(outcomes), estimates, errors, scale)
    sizes = np.array([(len(own.value), own.event.sum()) for own in outcomes.values()])
    pooled = table["se"].notna().to_numpy()[: len(outcomes)]
    notes = np.where(pooled, "", "no interval: too few events, or the score does not vary")
    notes = np.where(np.isnan(estimates), "cannot be estimated in these patients", notes).tolist()
    if POOLED in table["study"].values:
        sizes = np.vstack([sizes, sizes[pooled if pooled.any() else ~pooled].sum(axis=0)])
        partial = pooled.any() and not pooled.all()
        left_out = counted(np.sum(~pooled), "row")
        notes.append(f"leaves out the {left_out} without an interval" if partial else "")
    return table.assign(n=sizes[:, 0], events=sizes[:, 1], note=notes)


def _quantities(model: Validated) -> Iterator[pd.DataFrame]:
    outcomes = {name: study.outcome for name, study in model.studies.items()}
    for metric in _metrics(model):
        found = [measure(metric, study.prediction(model.times)) for study in model.studies.values()]
        estimates = np.array([own.estimates for own in found])
        errors = np.array([own.errors for own in found])
        for k, time in enumerate(found[0].times):
            table = by_study(outcomes, estimates[:, k], errors[:, k], Scale(*metric.bounds))
            yield table.assign(metric=metric.component_name, time=time)
    if model.ranks:
        slopes = [
            regress(s.outcome, _linear_predictor(s)[:, None], s.strata)
            for s in model.studies.values()
        ]
        estimates, errors = np.concatenate(slopes, axis=1)
        table = by_study(outcomes, estimates, errors, Scale())
        yield table.assign(metric="calibration_slope", time=math.nan)


def _metrics(model: Validated) -> list[Any]:
    kind, times = model.outcome.kind, model.times
    if kind == "continuous":
        return [Concordance(), MeanSquaredError()]
    ranking = [Concordance(), DynamicAuc(times=times)] if kind in TIMED else [Auc()]
    of_risks = [Brier(times=times), ObservedExpected(times=times)] if model.predicts_risk else []
    return [*ranking, *of_risks]


def _linear_predictor(study: Study) -> ndarray:
    """The predicted risk on the regression's scale, where a slope of 1 is ideal for any model."""
    if study.last_risk is None or not np.ptp(study.last_risk) > 0:
        return study.score
    risk = np.clip(study.last_risk, _SMALLEST_RISK, 1 - _SMALLEST_RISK)
    if study.outcome.kind == "binary":
        return Scale(0, 1).forward(risk)
    return np.log(-np.log1p(-risk))
