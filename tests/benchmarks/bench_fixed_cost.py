"""What a command costs besides its fits, beside the checkout that HETBENCH_OTHER names.

Both sides run whole processes with their default number of workers, report and MLflow included.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.benchmarks.harness import Row, benchmark

CALLERS = {
    "CLI": ["-m", "hetbench"],
    "Python": ["-c", "import sys, hetbench; hetbench.run(*sys.argv[1:])"],
}
TRIVIAL = (
    "generator.features=20",
    "generator.informative=5",
    "preprocessor=none,median",
    "model=no_covariates",
    "metric=mse",
    "replicates=2",
    "generator.signal=0.1,0.2,0.3,0.4,0.5",
)
JOBS_PER_SEED = 10


@dataclass
class Side:
    """A checkout, with caches of its own that begin empty."""

    checkout: Path
    scratch: Path

    def seconds(self, caller, output, *overrides):
        """By the clock, and of CPU."""
        self.scratch.mkdir(exist_ok=True)
        environment = os.environ | {
            "PYTHONPATH": str(self.checkout.resolve()),
            "NUMBA_CACHE_DIR": str(self.scratch / "numba"),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
        }
        command = [sys.executable, *CALLERS[caller], *overrides, f"output={output}"]
        start = _clocks()
        subprocess.run(command, cwd=self.scratch, env=environment, check=True, capture_output=True)
        return _clocks() - start

    def trivial(self, caller, jobs):
        seeds = f"seed=range({jobs // JOBS_PER_SEED})"
        return self.seconds(caller, f"{caller}_{jobs}", *TRIVIAL, seeds)


def _clocks():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])


def _rows(work, theirs, ours):
    for clock, *seconds in zip(("wall", "CPU"), theirs, ours, strict=True):
        yield Row(f"{work}; {clock}", "the other checkout", *seconds)


@benchmark
def fixed_cost():
    """The other checkout's time for 3,000 jobs is projected from 150 and 300, as if linear."""
    if "HETBENCH_OTHER" not in os.environ:
        print("fixed_cost needs HETBENCH_OTHER, a checkout to compare with.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        theirs = Side(Path(os.environ["HETBENCH_OTHER"]), Path(folder, "theirs"))
        ours = Side(Path(__file__).parents[2], Path(folder, "ours"))
        sides = theirs, ours
        yield from _rows(
            "The first run, compiling included", *(s.seconds("CLI", "a") for s in sides)
        )
        for caller in CALLERS:
            again = (side.seconds(caller, "a") for side in sides)
            yield from _rows(f"The same command again, {caller}", *again)
            fresh = (side.seconds(caller, caller, "replicates=5") for side in sides)
            yield from _rows(f"5 replicates in a new folder, {caller}", *fresh)
        few, more = theirs.trivial("CLI", 150), theirs.trivial("Python", 300)
        yield from _rows("150 trivial jobs, CLI", few, ours.trivial("CLI", 150))
        yield from _rows("300 trivial jobs, Python", more, ours.trivial("Python", 300))
        projected = few + (more - few) * (3000 - 150) / (300 - 150)
        yield from _rows("3,000 trivial jobs, CLI", projected, ours.trivial("CLI", 3000))


@benchmark
def nested_validation():
    """One of the paper's five repeats, for its three l1 ratios, start-up included."""
    if "HETBENCH_OTHER" not in os.environ:
        return
    study = "experiment=internal_validation", "model=elastic_net", "validation=nested_kfold"
    study += "validation.repeats=1", "replicates=1", "workers=1", "analysis=none"
    tiny, spent = ("generator.n=1000", "generator.features=200", "generator.informative=20"), []
    with tempfile.TemporaryDirectory() as folder:
        for name, checkout in enumerate([os.environ["HETBENCH_OTHER"], Path(__file__).parents[2]]):
            side = Side(Path(checkout), Path(folder, str(name)))
            side.seconds("CLI", "compiles", *study, *tiny)
            spent.append(side.seconds("CLI", "timed", *study, "generator.n=1000")[1])
    yield Row("Nested validation at n = 1,000, CLI; CPU", "the other checkout", *spent)
