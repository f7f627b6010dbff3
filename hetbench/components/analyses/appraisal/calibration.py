"""How well a refitted recipe's held-out predictions match what was observed."""

import math
from typing import TYPE_CHECKING

import numpy as np

from hetbench.components.analyses.appraisal.evidence import CLOSE_IN_SD, Calibration, Gauge
from hetbench.components.analyses.held_out import TEST_SET, observed, outcome_of, unit_of
from hetbench.components.effects import regress, to_linear_predictor
from hetbench.core.follow_up import describe_time
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import read_estimates
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_SLOPE, _LEVEL = "slope", "level"


def held_out_calibration(sweep: Sweep, job: int, across_studies: bool) -> Calibration | None:
    """None if the job's predictions hold no risks."""
    rows = sweep.table("predictions", job=job)
    if rows["expected"].isna().all():
        return None
    kind, horizon = outcome_of(rows).kind, rows["horizon"].iloc[0]
    studies = rows["study"].unique().tolist() if rows["study"].nunique() > 1 else []
    found = read_estimates(sweep, "predictions", lambda own: _measures(own, studies), [job])[job]

    def level(column: str) -> Gauge:
        claim = Claim.of(found.pick([column]))
        if kind != "continuous":
            return Gauge(claim.mapped(np.exp))
        reach = CLOSE_IN_SD * rows["outcome"].std()
        return Gauge(claim, (-reach, reach))

    return Calibration(
        slope=Gauge(Claim.of(found.pick([_SLOPE]), 1)),
        level=level(_LEVEL),
        by_study={study: level(f"{_LEVEL} in {study}") for study in studies},
        continuous=kind == "continuous",
        when="" if math.isnan(horizon) else f" by {describe_time(horizon, unit_of(rows))}",
        tested_in="left_out_studies" if across_studies else "own_cohort",
    )


def _measures(rows: "DataFrame", studies: list[str]) -> "DataFrame":
    """A row per replicate."""
    import pandas as pd

    measures = {}
    for replicate, own in rows.dropna(subset="expected").groupby("replicate"):
        levels = {f"{_LEVEL} in {study}": _level(own[own["study"] == study]) for study in studies}
        measures[replicate] = {_SLOPE: _slope(own), _LEVEL: _level(own)} | levels
    return pd.DataFrame.from_dict(measures, "index")


def _slope(rows: "DataFrame") -> float:
    outcome = outcome_of(rows)
    predictor = to_linear_predictor(rows["expected"], outcome.kind)
    # A fit's mean prediction is low just where its test patients' risk is high, since they were
    # left out of it. Only differences within a test set are free of that.
    within = predictor - predictor.groupby([rows[key] for key in TEST_SET]).transform("mean")
    if within.abs().max() < 1e-9:
        return math.nan
    return float(regress(outcome, within.to_numpy()[:, None], rows["study"].to_numpy(str))[0][0])


def _level(rows: "DataFrame") -> float:
    """The mean error of a continuous outcome, or else the logarithm of observed over expected."""
    if rows.empty:
        return math.nan
    outcome, seen, expected = outcome_of(rows), observed(rows), rows["expected"].mean()
    if outcome.kind == "continuous":
        return float(seen - expected)
    ends_early = outcome.value.max() < rows["horizon"].iloc[0] and not outcome.status.all()
    return math.log(seen / expected) if min(seen, expected) > 0 and not ends_early else math.nan
