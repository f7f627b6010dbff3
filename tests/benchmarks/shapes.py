"""Cohorts of shapes that nothing was tuned to.

A benchmark prints all its shapes to standard error, and yields the one with the smallest lead.
HETBENCH_DATA adds a real cohort, whose features are correlated.
"""

import os
import sys
import warnings
from functools import cache

import numpy as np
from sklearn import preprocessing

from hetbench.components.data.files import Files
from hetbench.core.cohort import Cohort, Outcome, numbered
from tests.benchmarks.harness import RSCRIPT, Row, cpu, in_r

SIZES = {"30 × 50": (30, 50), "5,000 × 200": (5000, 200), "300 × 50,000": (300, 50_000)}
TIED, REAL = "1,000 × 1,000, 8 distinct times", "real, 240 × 7,399"
PLAIN = [*SIZES, *[REAL] * bool(os.environ.get("HETBENCH_DATA"))]
TIMED = [*PLAIN, TIED]
SURV = "library(survival); y <- Surv(time, status)"


@cache
def _features(shape):
    if shape == REAL:
        return Files(path=f"{os.environ['HETBENCH_DATA']}/dlbcl_rosenwald").load().cohort.x
    (n, p), rng = SIZES.get(shape, (1000, 1000)), np.random.default_rng(0)
    return 8 + rng.normal(size=(n, p)) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) / 3


def cohort_of(shape, kind="survival"):
    x, rng = _features(shape), np.random.default_rng(1)
    (n, p), risk = x.shape, preprocessing.scale(x[:, :10].sum(axis=1))
    time, end = rng.exponential(size=n) / np.exp(risk), rng.exponential(3, size=n)
    observed = np.minimum(time, end)
    observed = np.ceil(8 * np.minimum(observed, 1)) if shape == TIED else observed
    outcome = {
        "continuous": Outcome.continuous(risk + rng.normal(size=n)),
        "binary": Outcome.binary(2 * risk > rng.logistic(size=n)),
        "survival": Outcome.timed(observed, time < end),
    }[kind]
    return Cohort(x, numbered("g", p), numbered("s", n), outcome, batch=np.arange(n) % 3)


def seconds(work):
    """Warm, and repeated for at least a fifth of a second."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        first = min(cpu(work), cpu(work))
        return first if first > 0.2 else cpu(work, int(0.2 / max(first, 1e-4)) + 1)


def r_seconds(setup, call, cohort, rscript=RSCRIPT):
    outcome, small = cohort.outcome, cohort.x.size < 10_000
    arrays = {"x": cohort.x, "time": outcome.value, "status": outcome.status, "batch": cohort.batch}
    call = f"suppressMessages(suppressWarnings({{ {call} }}))"
    return in_r(setup, call, 10 if small else 1, small, rscript, **arrays)


def smallest_lead(work, peer, shapes, theirs, ours, prepare=cohort_of):
    rows = []
    for shape in shapes:
        data = prepare(shape)
        rows.append(Row(f"{work}; {shape}", peer, theirs(data), ours(data)))
        print(rows[-1], file=sys.stderr, flush=True)
    return min(rows, key=lambda row: row.theirs / row.ours)
