"""Intervals for a frozen model: one fit, scored on patients to whom nothing was fitted.

Within a study, standard errors come from each patient's influence on the score. The studies are
independent, and are pooled by random effects.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.core.contracts import Metric, Recorder
from hetbench.core.errors import FitFailed, Undefined
from hetbench.core.inference.pooling import pool
from hetbench.core.inference.scales import Scale
from hetbench.core.prediction import Prediction

if TYPE_CHECKING:
    from pandas import DataFrame

TABLE = "influences"
POOLED = "pooled"
NO_INTERVAL = "the score is constant or at the end of its range, or too few patients define it"
_QUANTITY = ["metric", "time"]
_JACKKNIFE_GROUPS = 100
# A smaller standard error is rounding error: the score is constant, or at the end of its range.
_NO_ERROR = 1e-12


class Measured(NamedTuple):
    """A metric's estimate at each of its times, and the influences, shape (patients, times)."""

    times: ndarray
    estimates: ndarray
    influences: ndarray

    @property
    def errors(self) -> ndarray:
        return np.linalg.norm(self.influences, axis=0)


def measure(metric: Metric, prediction: Prediction) -> Measured:
    """For one study's patients. Whatever is not defined is NaN."""
    times = np.array(metric.times or [math.nan])
    estimates = _scores(metric, prediction, len(times))
    if np.isnan(estimates).all():
        influences = np.full((len(prediction.score), len(times)), np.nan)
    elif metric.influence:
        influences = metric.influence(prediction).reshape(-1, len(times))
    else:
        influences = _jackknife(metric, prediction, len(times))
    return Measured(times, estimates, np.where(np.isnan(estimates), np.nan, influences))


@dataclass(frozen=True)
class Influences(Recorder):
    """Records each test patient's influence on each of a job's scores."""

    metrics: Mapping[str, Metric]

    component_name = TABLE

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        assert prediction.samples is not None
        samples, parts = prediction.samples.samples[prediction.rows], []
        for name, metric in self.metrics.items():
            times, estimates, influences = measure(metric, prediction)
            low, high = metric.bounds
            parts.append(
                np.broadcast_arrays(
                    name, times, samples[:, None], estimates, influences, float(low), float(high)
                )
            )
        names = (*_QUANTITY, "sample", "estimate", "influence", *Scale._fields)
        columns = zip(names, zip(*parts, strict=True), strict=True)
        return {name: np.concatenate(arrays, axis=None) for name, arrays in columns}


def intervals(records: "DataFrame") -> "DataFrame":
    """From one job's `Influences`: `across_studies` for each `metric` and `time`."""
    import pandas as pd

    tables = []
    for (metric, time), own in records.groupby(_QUANTITY, dropna=False, sort=False):
        studies = own.groupby("test", sort=False)
        errors = studies["influence"].agg(lambda values: np.linalg.norm(values.to_numpy()))
        scale = Scale(own["low"].iloc[0], own["high"].iloc[0])
        table = across_studies(
            errors.index.tolist(), studies["estimate"].first().to_numpy(), errors.to_numpy(), scale
        )
        tables.append(table.rename(columns={"study": "test"}).assign(metric=metric, time=time))
    if not tables:
        return pd.DataFrame(columns=["test", *_QUANTITY, "estimate", "ci_low", "ci_high", "p"])
    return pd.concat(tables, ignore_index=True)


def contrasts(first: "DataFrame", second: "DataFrame") -> "DataFrame":
    """`intervals` for the second job's scores less the first's, on the same patients."""
    cell = ["test", *_QUANTITY]
    both = first.merge(second, "outer", [*cell, "sample"], suffixes=("_first", ""), indicator=True)
    both["paired"] = both["_merge"] == "both"
    both = both[both.groupby(cell, dropna=False)["paired"].transform("all")]
    return intervals(
        both.assign(
            estimate=both["estimate"] - both["estimate_first"],
            influence=both["influence"] - both["influence_first"],
            **Scale()._asdict(),
        )
    )


def across_studies(
    studies: list[str], estimates: ndarray, errors: ndarray, scale: Scale
) -> "DataFrame":
    """Each `study`'s `estimate`, `se`, `ci_low`, `ci_high` and `p`, and from two studies on, a
    `POOLED` row that adds `tau2`, `i2`, `pi_low` and `pi_high`.

    Intervals and pooling are on `scale`, as is `tau2`, and `p` is for zero on it. A study without a
    standard error has no interval, and is not pooled.
    """
    import pandas as pd

    centers = scale.forward(estimates)
    errors = np.where((errors > _NO_ERROR) & np.isfinite(centers), errors, np.nan)
    scaled = errors * scale.slope(estimates)
    names, results = [*studies], [pool(centers[[k]], scaled[[k]]) for k in range(len(studies))]
    if len(studies) > 1:
        names.append(POOLED)
        results.append(pool(centers, scaled))
        # Studies can agree on a score that has no error, such as a constant prediction's C.
        mean = estimates[0] if np.all(estimates == estimates[0]) else np.nan
        mean = scale.back(results[-1].estimate) if results[-1].studies else mean
        estimates = np.append(estimates, mean)
        errors = np.append(errors, results[-1].se / scale.slope(mean))
    found = pd.DataFrame(results)
    return pd.DataFrame(
        {
            "study": names,
            "estimate": estimates,
            "ci_low": scale.back(found["low"]),
            "ci_high": scale.back(found["high"]),
            "p": found["p"],
            "se": errors,
            "tau2": found["tau2"],
            "i2": found["i2"],
            "pi_low": scale.back(found["pi_low"]),
            "pi_high": scale.back(found["pi_high"]),
        }
    )


def _scores(metric: Metric, prediction: Prediction, count: int) -> ndarray:
    try:
        return np.ravel(metric.score(prediction)).astype(float)
    except (Undefined, FitFailed):
        return np.full(count, np.nan)


def _jackknife(metric: Metric, prediction: Prediction, count: int) -> ndarray:
    """Leaves out one group of patients at a time, and credits its influence to its first."""
    size = len(prediction.score)
    influences, groups = np.zeros((size, count)), min(size, _JACKKNIFE_GROUPS)
    if groups < 2:
        return influences
    # Files are often sorted by outcome, or in pairs.
    group = np.random.default_rng(0).permutation(size) % groups
    others = (_part(prediction, np.flatnonzero(group != left_out)) for left_out in range(groups))
    scores = np.array([_scores(metric, part, count) for part in others])
    firsts = np.unique(group, return_index=True)[1]
    influences[firsts] = (scores.mean(axis=0) - scores) * math.sqrt(1 - 1 / groups)
    return influences


def _part(prediction: Prediction, kept: ndarray) -> Prediction:
    every = np.arange(len(prediction.score if prediction.samples is None else prediction.samples))
    return replace(
        prediction,
        score=prediction.score[kept],
        outcome=prediction.outcome.take(kept),
        study=None if prediction.study is None else prediction.study[kept],
        rows=every[prediction.rows][kept],
    )
