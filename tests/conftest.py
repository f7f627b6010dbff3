import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import hetbench
from hetbench.reporting import report, tracking

ROOT = Path(__file__).parents[1]
SMALL = ("generator.features=40", "generator.informative=10", "generator.signal=1", "replicates=4")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """The tests already run on all cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("HETBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HETBENCH_MIRROR", "http://127.0.0.1:9")


@pytest.fixture
def real_data():
    """A folder of real cohorts, named by HETBENCH_DATA. They are not distributed with hetbench."""
    folder = Path(os.environ.get("HETBENCH_DATA") or ROOT / "no data")
    if not folder.is_dir():
        pytest.skip("HETBENCH_DATA names no folder of real cohorts")
    return folder


@pytest.fixture
def run(monkeypatch):
    """`hetbench.run` on one worker, without the slow parts: the standard figures and MLflow."""
    monkeypatch.setattr(tracking, "track", lambda *_: None)
    monkeypatch.setattr(report, "metric_figures", lambda _: [])
    return lambda *overrides, **settings: hetbench.run("workers=1", *overrides, **settings)


def mean_of(results, metric, **where):
    rows = results.summary[results.summary["metric"] == metric]
    for column, value in where.items():
        rows = rows[rows[column] == value]
    (mean,) = rows["mean"]
    return mean
