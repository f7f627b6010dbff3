"""From the scores of splits to estimates per replicate.

A score table has the columns in `CELL`, then `split`, `role`, `test_share`, `value`, `state`
(`ok`, `undefined`, `failed` or `crashed`) and `reason`; also the metric's `direction`, and `of_fit`
if it scores the fit rather than its predictions. An estimate table has those in `CELL`, then
`estimator`, `value`, `n_undefined`, `n_failed`, and optionally `patient_se` and `patient_df`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

QUANTITY = ["train", "test", "metric", "time"]
CELL = ["replicate", *QUANTITY]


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
    """`average`, with the standard error that is due to the sampling of patients.

    It is Nadeau and Bengio's (2003): the variance of J held-out scores, times 1/J plus the ratio
    of test to training size. Unlike the error over repeats, it does not vanish as J grows.
    """
    held_out = scores[scores["role"] == "held_out"]
    arms = held_out.groupby(QUANTITY, dropna=False, observed=True, sort=False)
    count, share = arms["value"].count(), arms["test_share"].mean()
    variance = arms["value"].var() * (1 / count + share / (1 - share))
    errors = (variance**0.5).to_frame("patient_se").assign(patient_df=count - 1).reset_index()
    return average(scores, "held_out", estimator).merge(errors, on=QUANTITY, how="left")
