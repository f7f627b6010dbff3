"""Kill a sweep at random moments, resume it, and compare it with an uninterrupted one.

python -m tests.benchmarks.kills [FOLDERS] [KILLS_EACH]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from hetbench.reporting.mlflow.client import client_for
from hetbench.reporting.mlflow.settings import tracking_uri

SWEEP = [
    "generator.features=300",
    "generator.informative=50",
    "generator.signal=range(0.1,0.7,0.1)",
]


def start(output):
    command = [
        sys.executable,
        "-m",
        "hetbench",
        *SWEEP,
        "metric=mse",
        "replicates=30",
        f"output={output}",
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, start_new_session=True, **quiet)


def finished(output):
    assert start(output).wait() == 0
    client = client_for(tracking_uri(output))
    runs = client.search_runs([client.get_experiment_by_name("main").experiment_id])
    steps = [len(client.get_metric_history(run.info.run_id, "replicate/mse")) for run in runs]
    states = sorted(zip((run.info.status for run in runs), steps, strict=True))
    return pd.read_parquet(max(output.glob("main/*/replicates.parquet"))), states


def main(folders=6, kills=5):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as root:
        began = time.monotonic()
        start(Path(root, "whole")).wait()
        length, (table, states) = time.monotonic() - began, finished(Path(root, "whole"))
        for number in range(int(folders)):
            output, moments = Path(root, str(number)), []
            while len(moments) < int(kills):
                process, moment = start(output), rng.uniform(0, length if moments else 1)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(moment)
                    continue
                # Alternately the parent alone, whose workers must then notice, and all of them.
                (os.kill if len(moments) % 2 else os.killpg)(process.pid, signal.SIGKILL)
                process.wait()
                moments.append(round(moment, 1))
            resumed, its_states = finished(output)
            pd.testing.assert_frame_equal(resumed, table, check_exact=True)
            assert its_states == states, its_states
            print(f"Killed at {moments} s of {length:.0f}: the same table and {len(states)} runs.")


if __name__ == "__main__":
    main(*sys.argv[1:])
