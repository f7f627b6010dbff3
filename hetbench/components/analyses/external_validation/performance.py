"""`per_study.csv`: discrimination, error and calibration in each test study, and pooled."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from hetbench.components.analyses.external_validation.validated import Study, Validated
from hetbench.components.effects import regress, to_linear_predictor
from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Auc, Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.metrics.observed_expected import ObservedExpected
from hetbench.components.metrics.regression import MeanSquaredError
from hetbench.core.cohort import TIMED, Outcome
from hetbench.core.errors import counted
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.frozen import POOLED, across_studies, measure
from hetbench.core.inference.scales import Scale

COLUMNS = [
    "study", "model", "metric", "time", "n", "events", "estimate", "ci_low", "ci_high",
    "tau2", "i2", "pi_low", "pi_high", "se", "time_unit", "note",
]  # fmt: skip


def performance(model: Validated) -> pd.DataFrame:
    """The `COLUMNS`, and `p` for zero on each metric's scale: a C of 0.5, or a ratio of 1."""
    table = pd.concat(_quantities(model), ignore_index=True)
    table["time_unit"] = table["time"].map(lambda t: None if math.isnan(t) else model.outcome.unit)
    return table.assign(model=model.name)[[*COLUMNS, "p"]]


def leading(model: Validated) -> str:
    return "auc" if model.outcome.kind == "binary" else "concordance"


def rows_of(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """At the last horizon, if the metric has any."""
    rows = scores[scores["metric"] == metric]
    return rows[rows["time"].isna() | (rows["time"] == rows["time"].max())]


def ratio_rows(ratios: pd.DataFrame, term: str, adjustment: str) -> pd.DataFrame:
    return ratios[(ratios["term"] == term) & (ratios["adjustment"] == adjustment)]


def overall(rows: pd.DataFrame) -> pd.Series:
    """The pooled row, or that of the only study."""
    return (rows[rows["study"] == POOLED] if len(rows) > 1 else rows).iloc[0]


def difference(first: Validated, second: Validated) -> Claim:
    """In the `leading` metric, pooled over the studies that both models could score."""
    metric, gaps = _metrics(first)[0], {}
    for name in (name for name in first.studies if name in second.studies):
        own, other = (measure(metric, m.studies[name].prediction(m.times)) for m in (first, second))
        error = np.linalg.norm(own.influences - other.influences)
        gaps[name] = (own.estimates.item() - other.estimates.item(), error)
    if not gaps:
        return Claim(note="no study was scored by both")
    estimates, errors = np.transpose(list(gaps.values()))
    return Claim.pooled(across_studies(list(gaps), estimates, errors, Scale()))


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
    if study.last_risk is None or not np.ptp(study.last_risk) > 0:
        return study.score
    return to_linear_predictor(study.last_risk, study.outcome.kind)
