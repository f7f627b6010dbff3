"""How often do the reported 95% intervals hold the truth?

python -m tests.benchmarks.coverage [SEEDS]

Each seed is a sweep of its own. The truth is the mean of a far longer run with another seed.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from scipy.special import stdtrit

import hetbench
from hetbench.reporting import report, tracking
from tests.benchmarks.harness import save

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


def patient_intervals(folder, count):
    """The truth is each cohort's own model's score in new patients of the same center."""
    method, output = ("model=mas_o_menos", "model.keep=5"), f"output={folder}"
    direct = hetbench.run(
        *STUDY, *method, output, f"replicates={count}", "generator.external_n=5000"
    )
    truths = direct.replicates.query("test == 'same_center'")["value"].to_numpy()
    cohorts = (direct.sweep.draw(0, draw).train["study"] for draw in range(count))
    paths = ",".join(str(save(c, Path(folder, f"{k}.csv"))) for k, c in enumerate(cohorts))
    plain = (
        "baselines=[]",
        "analysis=none",
        "metric=concordance",
        "validation=kfold",
        "preprocessor=none",
    )
    found = hetbench.run(
        "experiment=evaluate", "data=files", f"data.path={paths}", *plain, *method, output
    ).summary
    print(f"patients: {((found['ci_low'] <= truths) & (truths <= found['ci_high'])).mean():.1%}")


def main(seeds=400):
    with tempfile.TemporaryDirectory() as folder:
        output = f"output={folder}"
        patient_intervals(folder, int(seeds) // 2)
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
