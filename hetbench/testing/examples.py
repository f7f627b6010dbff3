"""A small cohort with known signal, for tests."""

from dataclasses import replace

import numpy as np
from numpy.random import default_rng

from hetbench.components.models.baseline import with_baseline_hazard
from hetbench.components.models.linear import LinearFit, logistic_link
from hetbench.core.cohort import TIMED, Cohort, Outcome, Truth, numbered
from hetbench.core.prediction import Signature


def example_cohort(
    outcome: str = "survival", n: int = 90, features: int = 50, seed: int = 0
) -> Cohort:
    """Positive values in three studies, which are also the batches. Three features carry signal."""
    rng, names = default_rng(seed), numbered("gene", features)
    study, z = numbered("study", 3)[np.arange(n) % 3], rng.standard_normal((n, features))
    x = np.abs(
        rng.uniform(7, 12, features)
        + z
        + 0.5 * rng.standard_normal((3, features))[np.arange(n) % 3]
    )
    score = 0.7 * z[:, :3].sum(axis=1)
    time, end = rng.exponential(size=n) / np.exp(score), rng.exponential(3, n)
    outcomes = {
        "continuous": Outcome.continuous(score + rng.standard_normal(n)),
        "binary": Outcome.binary(score > rng.logistic(size=n)),
        "survival": Outcome.timed(np.minimum(time, end), time < end),
        "competing": Outcome.timed(np.minimum(time, end), (time < end) * rng.choice([1, 1, 2], n)),
    }
    covariates = {"age": rng.normal(60, 10, n), "sex": rng.choice(["female", "male"], n)}
    cohort = Cohort(x, names, numbered("patient", n), outcomes[outcome], covariates, study, study)
    true = LinearFit(Signature(names[:3], np.full(3, 0.7)), np.arange(3), link=logistic_link)
    if outcome in TIMED:
        true = with_baseline_hazard(true, cohort)
    parameters = dict.fromkeys(names[:3].tolist(), 0.7)
    return replace(cohort, truth=Truth(frozenset(parameters), true, parameters))
