"""Estimators that correct the apparent score with the scores of resamples."""

from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.inference.means import CELL, average
from hetbench.core.resampling import NO_INFORMATION, Split, Test

if TYPE_CHECKING:
    from pandas import DataFrame

_COUNTS = ["n_undefined", "n_failed"]


def apparent_split(cohort: Cohort) -> Split:
    everyone = np.arange(len(cohort))
    return Split(np.ones(len(cohort)), (Test("apparent", everyone), Test(NO_INFORMATION, everyone)))


def point_632_plus(apparent: ndarray, held_out: ndarray, uninformed: ndarray) -> ndarray:
    """Efron and Tibshirani's estimator, for errors: lower must be better."""
    capped = np.minimum(held_out, uninformed)
    overfit = np.zeros(len(capped))
    np.divide(capped - apparent, uninformed - apparent, out=overfit, where=capped > apparent)
    weight = 0.632 / (1 - 0.368 * overfit)
    return (1 - weight) * apparent + weight * capped


def point_632(scores: "DataFrame", held_out: "DataFrame") -> list["DataFrame"]:
    """The .632 estimates, and the .632+ ones for metrics that have a no-information score."""
    both = _beside(held_out[[*CELL, "value", *_COUNTS]], scores, "apparent")
    plain = both.assign(estimator="632", value=0.368 * both["apparent"] + 0.632 * both["value"])
    full = _beside(both, scores, NO_INFORMATION)
    higher = full["metric"].isin(scores.loc[scores["direction"] == "higher", "metric"].unique())
    sign = np.where(higher, -1, 1)
    errors = (sign * full[name].to_numpy() for name in ("apparent", "value", NO_INFORMATION))
    return [plain, full.assign(estimator="632plus", value=sign * point_632_plus(*errors))]


def optimism_corrected(scores: "DataFrame") -> "DataFrame":
    own = scores.loc[scores["role"] == "in_bag", [*CELL, "split", "value", "state"]]
    pairs = scores[scores["role"] == "original"].merge(
        own, on=[*CELL, "split"], suffixes=("", "_own")
    )
    pairs["value"] -= pairs["value_own"]
    pairs["state"] = pairs["state"].where(pairs["state"] != "ok", pairs["state_own"])
    shrinkage = _beside(average(pairs, "original", "optimism_corrected"), scores, "apparent")
    return shrinkage.assign(value=shrinkage["apparent"] + shrinkage["value"])


def _beside(estimates: "DataFrame", scores: "DataFrame", role: str) -> "DataFrame":
    """Add a role's mean score as a column of that name, and its problems to the counts."""
    other = average(scores, role, "").drop(columns="estimator").rename(columns={"value": role})
    joined = estimates.merge(other, on=CELL, suffixes=("", "_other"))
    for count in _COUNTS:
        joined[count] += joined.pop(f"{count}_other")
    return joined
