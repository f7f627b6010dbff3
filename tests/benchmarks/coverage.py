"""How often do the 95% intervals for the Monte Carlo error hold the truth?

python -m tests.benchmarks.coverage [SEEDS]

Each seed is a sweep of its own. The truth is the mean of a far longer run with another seed.
"""

import sys
import tempfile
from unittest.mock import patch

from scipy.special import stdtrit

import hetbench
from hetbench.reporting import report
from hetbench.reporting.mlflow import tracking

STUDY = (
    "generator.cohorts=study",
    "generator.outcome=survival",
    "generator.centers=1",
    "generator.features=20",
    "generator.informative=5",
    "generator.signal=1.5",
    "preprocessor=none",
    "metric=concordance",
    "model=mas_o_menos",
)
PAIR = (*STUDY, "model.keep=2,10")
MEAN, DIFFERENCE = ["model.keep", "test"], ["test"]


def share_within(estimates, truths, keys, column):
    truth = estimates[keys].merge(truths[[*keys, column]], how="left")[column].to_numpy()
    return f"{((estimates['low'] <= truth) & (truth <= estimates['high'])).mean():.1%}"


def main(seeds=400):
    with tempfile.TemporaryDirectory() as folder:
        output = f"output={folder}"
        truth = hetbench.run(*PAIR, output, "seed=0", "replicates=20000")
        for plan in (["replicates=20"], ["replicates=10", "precision=0.006"]):
            found = hetbench.run(*PAIR, output, f"seed=range(1,{int(seeds) + 1})", *plan)
            means, pairs = found.summary, found.tables["paired_differences"]
            margin = stdtrit(means["n"] - 1, 0.975) * means["mcse"]
            means = means.assign(low=means["mean"] - margin, high=means["mean"] + margin)
            true_pairs = truth.tables["paired_differences"]
            print(
                f"{' '.join(plan)} ({means['n'].min()} to {means['n'].max()} replicates): "
                f"means {share_within(means, truth.summary, MEAN, 'mean')}, "
                f"paired differences {share_within(pairs, true_pairs, DIFFERENCE, 'difference')}"
            )


if __name__ == "__main__":
    with patch.object(tracking, "track"), patch.object(report, "metric_figures", lambda _: []):
        main(*sys.argv[1:])
