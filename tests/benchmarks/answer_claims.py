"""How often does `evaluate` give each verdict, for noise and for a model that is right?

python -m tests.benchmarks.answer_claims [COHORTS [SEED [SIGNAL ...]]]

Three studies come from one population. With signal, one of three genes sets the hazard, and the
barely penalized Cox model is calibrated but for a slope of about 0.98. So with signal "No" is
false, and with noise so is any "Yes" to the first three questions. Each is expected in up to
2.5% of cohorts, so it takes hundreds to judge. With this validation, the first and third questions
rest on the same interval.
"""

import re
import sys
import tempfile
from collections import Counter
from unittest.mock import patch

import numpy as np
import pandas as pd

import hetbench
from hetbench.reporting import report
from hetbench.reporting.mlflow import tracking

STUDIES, PATIENTS = 3, 300
SETTINGS = (
    "experiment=evaluate", "model=ridge", "model.penalty=0.001", "preprocessor=none",
    "validation=leave_one_study_out", "replicates=1", "interval_splits=8", "baselines=[clinical]",
    "metric=concordance", "analysis=appraisal", "workers=1",
)  # fmt: skip


def simulate(rng, signal):
    table = pd.DataFrame(rng.standard_normal((PATIENTS, 3))).add_prefix("GN")
    death, end = rng.exponential(np.exp(-signal * table["GN0"])), rng.uniform(1, 3, PATIENTS)
    return table.assign(
        age=rng.normal(60, 10, PATIENTS),
        study=[f"S{k % STUDIES}" for k in range(PATIENTS)],
        time=np.minimum(death, end),
        event=1 * (death < end),
    )


def main(cohorts=100, seed=0, *signals):
    rng = np.random.default_rng(int(seed))
    for signal in map(float, signals or (0, 0.8)):
        verdicts = Counter()
        for _ in range(int(cohorts)):
            with tempfile.TemporaryDirectory() as output:
                results = hetbench.run(*SETTINGS, f"output={output}", data=simulate(rng, signal))
                verdicts.update(re.split(r"[.,:]", line)[0] for line in results.answer[:4])
        print(f"Signal {signal}, {cohorts} cohorts:", flush=True)
        for verdict, count in sorted(verdicts.items()):
            print(f"{count:5}  {verdict}", flush=True)


if __name__ == "__main__":
    with patch.object(tracking, "track"), patch.object(report, "metric_figures", lambda _: []):
        main(*sys.argv[1:])
