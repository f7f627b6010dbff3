"""Whether a command slows down as MLflow's database fills."""

import tempfile
from pathlib import Path

from hetbench.reporting.mlflow.experiment import NAME, Content
from hetbench.reporting.mlflow.runs import digest
from hetbench.reporting.mlflow.settings import tracking_uri
from hetbench.reporting.mlflow.tracking import open_experiment
from tests.benchmarks.harness import benchmark, race, through_cli

EARLIER_RUNS = 20_000
OWN_TAGS = ("identity", "numbers", "settings", "methods", "keys", "replicates", "started", "looks")


def fill(output):
    """Runs of the default experiment, with as many tags, params and metrics as its own have."""
    params = {f"setting{index}": "1" for index in range(60)}
    metrics = {f"metric{index}": {0: 0.5} for index in range(15)}
    metrics |= {f"replicate/metric{index}": dict.fromkeys(range(5), 0.5) for index in range(5)}
    with open_experiment(tracking_uri(output), "main") as experiment:
        for run in range(EARLIER_RUNS):
            tags = {f"hetbench.{tag}": digest((tag, run)) for tag in OWN_TAGS}
            experiment.add(tags | {NAME: str(run)}, params, Content(run, False, metrics))


@benchmark
def earlier_runs():
    """The speed-up should be 1. Each round has another seed, so it has runs to add."""
    seeds = (f"seed={seed}" for seed in range(100))
    with tempfile.TemporaryDirectory() as folder:
        through_cli("replicates=5")  # compiles, if need be
        fill(Path(folder))
        yield race(
            f"A command beside {EARLIER_RUNS:,} earlier MLflow runs",
            "the same in an empty folder",
            lambda: through_cli("replicates=5", next(seeds)),
            lambda: through_cli("replicates=5", next(seeds), output=folder),
        )
