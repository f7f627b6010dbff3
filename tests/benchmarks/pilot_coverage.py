"""How often a pilot shows signal, and how often the simulated range holds its population's C.

python -m tests.benchmarks.pilot_coverage [PILOTS]
"""

import sys

import numpy as np

from hetbench.components.generators.lookalike.estimation import Estimate
from hetbench.components.generators.lookalike.evidence import concordance_in
from hetbench.components.generators.outcomes import Margin, concordance_at
from hetbench.core.cohort import Cohort, Outcome, numbered

# Patients, features, and the log hazard ratio per standard deviation of the true score.
CELLS = [(80, 50, 0), (40, 5, 0), (150, 20, 0.8), (150, 100, 1.2)]
INFORMATIVE = 5


def pilot(n, features, slope, rng):
    x = rng.normal(size=(n, features))
    risk = slope * x[:, :INFORMATIVE].sum(axis=1) / INFORMATIVE**0.5
    time, end = rng.exponential(np.exp(-risk)), rng.exponential(1.5, n)
    outcome = Outcome.timed(np.minimum(time, end), time < end)
    return Cohort(x, numbered("gene", features), numbered("patient", n), outcome)


def simulated_range(estimate):
    margin = Margin.of(estimate.scores.outcome, None)
    state = np.random.default_rng(0).normal(size=20_000)
    slopes = estimate.matching_slopes(np.array(estimate.evidence.interval), 0)
    return [concordance_at(slope, margin, state, state) for slope in slopes]


def main(pilots=40):
    rng = np.random.default_rng(0)
    for n, features, slope in CELLS:
        estimates = [Estimate.of(pilot(n, features, slope, rng)) for _ in range(int(pilots))]
        shown = np.mean([estimate.evidence.shows_signal for estimate in estimates])
        line = f"{n} patients, {features} features: signal shown in {shown:.0%}"
        if slope:
            everyone = pilot(50_000, INFORMATIVE, slope, rng)
            true = concordance_in(everyone, everyone.x.sum(axis=1))
            low, high = np.transpose([simulated_range(estimate) for estimate in estimates])
            line += f"; true C {true:.2f}, below the range in {np.mean(true < low):.0%}"
            line += f" and above it in {np.mean(true > high):.0%}"
        print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
