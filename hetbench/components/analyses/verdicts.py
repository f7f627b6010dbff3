"""What the scorecard and the benchmark share: verdicts, failures and time."""

from typing import TYPE_CHECKING

import numpy as np

from hetbench.core.sweep import FIT_TIMES, Sweep
from hetbench.numerics.multiple_testing import holm

if TYPE_CHECKING:
    from pandas import DataFrame

WIN, TIE, LOSS, UNTESTED = "win", "tie", "loss", "untested"
# A method that fails more often could be spared the hard training sets, and so seem better.
MOST_FAILED = 0.1
_LEVEL = 0.05
_ROUNDING = 1e-9


def with_verdicts(differences: "DataFrame") -> "DataFrame":
    """Add `p_adjusted`, by Holm's method, and `verdict`. The chance of any false win or loss is 5%.

    `differences` has the columns of `Estimates.table`, and `sign`: 1 where a positive mean is a
    win, and -1 where it is a loss.
    """
    mean = differences["mean"].to_numpy(float)
    equal = np.abs(mean) < _ROUNDING
    # Differences that never vary leave a t-test no error to go by, so only their signs count.
    constant = differences["se"].to_numpy(float) < _ROUNDING
    p = np.where(constant, 0.5 ** (differences["n"] - 1.0), differences["p"].to_numpy(float))
    p[equal] = 1
    tested = ~np.isnan(p)
    adjusted = np.full(len(p), np.nan)
    adjusted[tested] = holm(p[tested])
    verdicts = np.select(
        [~tested, adjusted > _LEVEL, mean * differences["sign"] > 0], [UNTESTED, TIE, WIN], LOSS
    )
    return differences.assign(p=p, p_adjusted=adjusted, verdict=verdicts)


def fit_record(sweep: Sweep) -> "DataFrame":
    """By job: its `fits`, how many of them `failed`, and the others' median `seconds_per_fit`.

    The median is not moved by a worker's first fit, which also loads code.
    """
    import pandas as pd

    table = pd.DataFrame({"fits": [job.fits for job in sweep.jobs]})
    problems = sweep.table("problems")
    failed = problems[problems["state"].isin(["failed", "crashed"])].groupby("job")["fits"].sum()
    seconds = {job: rows["seconds"].median() for job, rows in sweep.by_job(FIT_TIMES)}
    return table.assign(
        # One fit can fail for several reasons, in several test sets.
        failed=failed.reindex(table.index, fill_value=0).clip(upper=table["fits"]),
        seconds_per_fit=pd.Series(seconds, dtype=float),
    )
