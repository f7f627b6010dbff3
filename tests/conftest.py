import gc
import os
from functools import cache
from io import BytesIO, TextIOBase
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import hetbench
from hetbench.core.contracts import Component
from hetbench.reporting import report
from hetbench.reporting.mlflow import tracking

ROOT = Path(__file__).parents[1]
SMALL = ("generator.features=40", "generator.informative=10", "generator.signal=1", "replicates=4")


def pytest_addoption(parser):
    meaning = "also run the tests marked `exhaustive`, and every combination of options"
    parser.addoption("--exhaustive", action="store_true", help=meaning)


def pytest_runtest_setup(item):
    if item.get_closest_marker("exhaustive") and not item.config.getoption("exhaustive"):
        pytest.skip("it runs with --exhaustive")


def pytest_collection_finish():
    """The imported libraries hold a million objects, which each full collection would visit."""
    gc.freeze()
    gc.set_threshold(20_000)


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
def shortcuts(request, monkeypatch):
    """Spare a sweep what takes longest at toy size: MLflow, rendering, and a plugin's own process.

    The marks `rendered` and `plugin_process` bring back the last two.
    """
    monkeypatch.setattr(tracking, "track", lambda *_: None)
    if not request.node.get_closest_marker("rendered"):
        monkeypatch.setattr(Figure, "savefig", save_blank)
    if not request.node.get_closest_marker("plugin_process"):
        monkeypatch.setattr(Component, "is_foreign", False)


def save_blank(figure, target, *, format=None, **_):
    content = blank_figure(format or Path(target).suffix[1:])
    if isinstance(target, Path):
        target.write_bytes(content)
    else:
        target.write(content.decode() if isinstance(target, TextIOBase) else content)


@cache
def blank_figure(format):
    Figure(figsize=(1, 1)).canvas.print_figure(content := BytesIO(), format=format)
    return content.getvalue()


@pytest.fixture
def run(shortcuts, monkeypatch):
    """`hetbench.run` on one worker, with the shortcuts and without the standard figures."""
    monkeypatch.setattr(report, "metric_figures", lambda _: [])
    return lambda *overrides, **settings: hetbench.run("workers=1", *overrides, **settings)


def mean_of(results, metric, **where):
    rows = results.summary[results.summary["metric"] == metric]
    for column, value in where.items():
        rows = rows[rows[column] == value]
    (mean,) = rows["mean"]
    return mean
