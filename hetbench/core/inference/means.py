"""From the scores of splits to estimates per replicate.

A score table has the columns in `CELL`, then `split`, `role`, `value`, `weight` (see
`Metric.study_weight`), `state` (`ok`, `undefined`, `failed` or `crashed`) and `reason`; also the
metric's `direction`, and `of_fit` if it scores the fit rather than its predictions. An estimate
table has those in `CELL`, then `estimator`, `value`, `n_undefined` and `n_failed`.
"""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pandas import DataFrame

QUANTITY = ["train", "test", "metric", "time"]
CELL = ["replicate", *QUANTITY]
# What tells one job's results apart, besides their metric and time.
ARM = ["train", "test", "estimator"]
SUMMARY_ROW = [*ARM, "metric", "time"]
# Estimators that score the very patients to whom a model was fitted.
ON_TRAINING_DATA = ("apparent", "original")
# Those that reward overfitting, and then all that use a score of training patients.
OPTIMISTIC = (*ON_TRAINING_DATA, "632")
NOT_HELD_OUT = (*OPTIMISTIC, "632plus", "optimism_corrected")
StudyWeights = Literal["size", "equal"]


def average(scores: "DataFrame", role: str, estimator: str) -> "DataFrame":
    """The mean of the defined scores of one role, with the number of those that are not."""
    scores = scores[scores["role"] == role]
    flagged = scores.assign(
        n_undefined=scores["state"] == "undefined",
        n_failed=scores["state"].isin(["failed", "crashed"]),
    )
    cells = flagged.groupby(CELL, dropna=False, observed=True, sort=False)
    means = cells.agg({"value": "mean", "n_undefined": "sum", "n_failed": "sum"})
    return means.reset_index().assign(estimator=estimator)


def average_held_out(scores: "DataFrame", estimator: str) -> "DataFrame":
    """`average` of the scores in the role `held_out`."""
    return average(scores, "held_out", estimator)


def average_over_studies(
    scores: "DataFrame", role: str, estimator: str, weights: StudyWeights
) -> "DataFrame":
    """The mean over pairs of a training and a test study. By `size`, each test study counts as
    much as the metric lets it count in a test set that mixes studies."""
    pairs = average(scores, role, estimator)
    if weights == "size":
        cells = scores[scores["role"] == role].groupby(CELL, dropna=False, observed=True)
        pairs = pairs.merge(cells["weight"].sum().reset_index(), on=CELL)
    else:
        pairs["weight"] = 1.0
    pairs["weight"] = pairs["weight"].where(pairs["value"].notna(), 0.0)
    pairs = pairs.assign(train="studies", test="studies", value=pairs["value"] * pairs["weight"])
    sums = pairs.groupby([*CELL, "estimator"], dropna=False, sort=False).sum().reset_index()
    return sums.assign(value=sums["value"] / sums["weight"]).drop(columns="weight")
