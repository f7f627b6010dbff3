"""How far a cohort's follow-up reaches."""

import math

import numpy as np

from hetbench.core.cohort import Cohort, rows_by_label


def supported_horizon(cohort: Cohort) -> float:
    """The latest time at which a fifth of every study is still followed, to two digits."""
    if cohort.outcome.horizon is not None:
        return cohort.outcome.horizon
    time = cohort.outcome.value
    latest = min(
        np.quantile(time[rows], 0.8, method="lower")
        for rows in rows_by_label(cohort.study).values()
    )
    if latest <= 0:
        return float(time.max()) or 1.0
    unit = 10 ** (math.floor(math.log10(latest)) - 1)
    # Strictly earlier, since many may be censored at that very time.
    return float(f"{(math.ceil(latest / unit - 1e-9) - 1) * unit:.2g}")
