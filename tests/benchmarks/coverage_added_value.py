"""How often are features said to add to the clinical data, or to interact with it, if they do not?

python -m tests.benchmarks.coverage_added_value [COHORTS]

Age has a strong effect, and half of the features follow it. Only in the second design does one
feature have an effect of its own, and in neither is there an interaction.
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from hetbench.components.metrics.interaction import Interaction
from hetbench.components.metrics.residual_correlation import ResidualCorrelation
from hetbench.components.models.mas_o_menos import MasOMenos
from hetbench.components.validations.kfold import KFold
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.inference.halves import half_of
from hetbench.core.inference.intervals import interval_from_halves
from tests.benchmarks.coverage_patients import predict

PATIENTS, FEATURES, HALVES = 200, 10, 10


def simulate(effect, rng):
    age, x = rng.standard_normal(PATIENTS), rng.standard_normal((PATIENTS, FEATURES))
    x[:, : FEATURES // 2] += age[:, None]
    event = rng.exponential(np.exp(-age - effect * x[:, 0]))
    censoring = rng.uniform(0.5, 2, PATIENTS)
    outcome = Outcome.timed(np.minimum(event, censoring), event < censoring)
    return Cohort(x, numbered("g", FEATURES), numbered("s", PATIENTS), outcome, {"age": age})


def mean_record(recorder, validation, cohort, rng):
    splits = list(validation.splits(cohort, rng))
    fits = MasOMenos(keep=3).fit_many(cohort, np.array([split.weights for split in splits]), [])
    tests = (predict(fit, cohort, s.tests[0].rows) for fit, s in zip(fits, splits, strict=True))
    return np.nanmean([recorder.record(test)["value"] for test in tests])


def interval(recorder, effect, number):
    rng, validation = np.random.default_rng(number), KFold()
    cohort = simulate(effect, rng)
    halves = [
        mean_record(recorder, validation.for_halves(1), half_of(cohort, number, half), rng)
        for half in range(HALVES)
    ]
    return interval_from_halves(mean_record(recorder, validation, cohort, rng), np.array(halves))


def main(cohorts=300):
    for kind, effect in ((ResidualCorrelation, 0), (Interaction, 0.7)):
        found = [interval(kind(covariates=("age",)), effect, k) for k in range(int(cohorts))]
        above, below = np.mean([(own.low > 0, own.high < 0) for own in found], axis=0)
        print(f"{kind.component_name}: above zero in {above:.1%}, below in {below:.1%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
