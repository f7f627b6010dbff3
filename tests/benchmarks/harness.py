"""Timing beside a peer: CPU seconds on one thread, warm, in alternating rounds."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
BENCHMARKS = {}


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


@dataclass
class Row:
    work: str
    peer: str
    theirs: float
    ours: float

    def __str__(self):
        times = " | ".join(
            f"{t * 1e3:.3g} ms" if t < 1 else f"{t:.3g} s" for t in (self.theirs, self.ours)
        )
        return f"| {self.work} | {self.peer} | {times} | {self.theirs / self.ours:.1f}× |"


def cpu(function, times=1):
    start = time.process_time()
    for _ in range(times):
        function()
    return (time.process_time() - start) / times


def race(work, peer, theirs, ours, rounds=3):
    """Each side returns its own seconds. Alternating spreads the machine's moods over both."""
    pairs = np.array([(theirs(), ours()) for _ in range(rounds)])
    return Row(work, peer, *np.median(pairs, axis=0))


def in_r(setup, timed, times=1, warm=True, rscript=RSCRIPT, **arrays):
    """CPU seconds of one evaluation of `timed`. Each keyword becomes an R vector or matrix.

    The code may set `extra` to seconds that it projects for work that it left out.
    """
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for name, values in arrays.items():
            path = Path(folder, name)
            np.asarray(values, dtype=float).T.tofile(path)
            lines.append(f'{name} <- readBin("{path.as_posix()}", "double", {np.size(values)})')
            lines += [f"dim({name}) <- c{np.shape(values)}"] * (np.ndim(values) == 2)
        lines += [
            f"extra <- 0; suppressMessages({{ {setup} }})",
            f"work <- function() {{ {timed} }}",
        ]
        lines += ["invisible(work())"] * warm
        lines.append(
            f'cat("\\n", sum(system.time(for (i in 1:{times}) work())[1:2]) / {times} + extra)'
        )
        Path(folder, "peer.R").write_text("\n".join(lines))
        done = subprocess.run([rscript, f"{folder}/peer.R"], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return float(done.stdout.split()[-1])


def in_python(code, **arrays):
    """CPU seconds of `work()`, which `code` defines, in the interpreter that PEER_PYTHON names."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            Path(folder, "data.npz"), **{name: np.array(a, float) for name, a in arrays.items()}
        )
        script = (
            "import sys, numpy as np; from time import "
            "process_time\nglobals().update(np.load(sys.argv[1]))\n"
            f"{code}\nstart = process_time(); work(); print(process_time() - start)"
        )
        command = [
            os.environ.get("PEER_PYTHON", sys.executable),
            "-c",
            script,
            f"{folder}/data.npz",
        ]
        return float(
            subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()[
                -1
            ]
        )


def through_cli(*overrides, output=None):
    """CPU seconds of a whole command, by default in a new output folder: start, report and MLflow
    included."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = output or scratch
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "hetbench", *overrides, "workers=1", f"output={folder}"]
        subprocess.run(command, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def save(cohort, path):
    """A survival cohort as one CSV file."""
    outcome = {"time": cohort.outcome.value, "event": cohort.outcome.status}
    values = pd.DataFrame(cohort.x, cohort.samples, cohort.features)
    values.assign(study=cohort.study, **outcome).to_csv(path, index_label="id")
    return path
