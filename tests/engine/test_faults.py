"""Faults that need real processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

import hetbench
from hetbench.cli.main import dispatch
from hetbench.engine.store import Store
from tests.conftest import SMALL
from tests.reporting.test_tracking import runs_in


def started(*overrides):
    return subprocess.Popen(
        [sys.executable, "-m", "hetbench", *SMALL, "metric=mse", *overrides],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell that runs the tests in the background leaves Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def wait_until(condition):
    """The limit only ends a test that would hang; no machine should come near it."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("waited five minutes in vain")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c_leaves_no_worker_and_says_how_to_resume():
    process = started("replicates=100000", "workers=2")
    wait_until(lambda: any(Path("outputs").glob("store/*/*.parquet")))
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    told = process.communicate(timeout=300)[1]
    assert process.returncode == 130
    assert "run the same command to resume" in told
    assert "Traceback" not in told
    assert len(workers) >= 2
    wait_until(lambda: all(map(has_ended, workers)))


def test_only_the_parent_acts_on_ctrl_c():
    process = started("replicates=60", "workers=2")
    parent, signalled = psutil.Process(process.pid), set()
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for child in parent.children():
                if "LokyProcess" in " ".join(child.cmdline()):
                    child.send_signal(signal.SIGINT)
                    signalled.add(child.pid)
        time.sleep(0.02)
    assert len(signalled) == 2
    assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


def test_ctrl_c_in_a_finalizer_still_stops_the_command():
    Path("finalizer.py").write_text(
        "class Stop:\n    def __del__(self):\n        raise KeyboardInterrupt\nStop()\n"
    )
    told = started("plugins=[finalizer.py]", "workers=1").communicate(timeout=300)[1]
    assert "run the same command to resume" in told
    assert "Traceback" not in told


def test_two_commands_can_share_an_output_folder():
    both = [started("replicates=40", "workers=1") for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    first, second = map(pd.read_parquet, Path("outputs").glob("main/*/replicates.parquet"))
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert [run.info.status for run in runs_in()[1]] == ["FINISHED"] * 5


def test_an_unreachable_tracking_server_loses_nothing(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:9")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    results = hetbench.run(*SMALL, "metric=mse", "workers=1")
    assert f"hetbench report {results.folder}" in results.errors[0]
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert dispatch(["report", str(results.folder)]) == 0
    assert len(runs_in()[1]) == 5


def test_killing_a_dask_worker_loses_nothing(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    sweep = (*SMALL, "replicates=60", "metric=mse")
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **local) as cluster:
        victim, write = psutil.Process(cluster.workers[0].pid), Store.write

        def kill_at_the_first_shard(store, shard):
            monkeypatch.setattr(Store, "write", write)
            victim.kill()
            write(store, shard)

        monkeypatch.setattr(Store, "write", kill_at_the_first_shard)
        remote = run(
            *sweep, "workers=4", "executor=dask", f"executor.address={cluster.scheduler_address}"
        )
        wait_until(lambda: has_ended(victim))
    pd.testing.assert_frame_equal(
        remote.replicates, run(*sweep, "output=here").replicates, check_exact=True
    )
