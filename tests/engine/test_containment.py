"""A plugin that exits, crashes or hangs costs only its own fits."""

from pathlib import Path

import pandas as pd
import pytest

from hetbench.core.errors import UserError

pytestmark = pytest.mark.plugin_process

PLUGIN = """
import ctypes, sys, threading, time, warnings
from hetbench.api import Draw, component, note
from hetbench.testing import example_cohort

def misbehave(how):
    if how == "exit":
        sys.exit(0)
    if how == "segv":
        ctypes.string_at(0)
    if how == "hang":
        time.sleep(3600)

@component("generator", "numbered")
class Numbered:
    how: str = "ok"

    def setup(self, data, rng):
        return None

    def draw(self, setup, streams):
        if streams.replicate == 1:
            misbehave(self.how)
        cohort = example_cohort("continuous", 30, 4, streams.replicate)
        cohort.covariates["age"][0] = streams.replicate
        return Draw({"training": cohort}, {"external": [lambda: cohort]})

@component("model", "bad")
def bad(training, rng, *, how: str = "ok"):
    if training.covariates["age"][0] == 1:
        misbehave(how)
    warnings.warn("a library's warning")
    note("a remark")
    return lambda samples: samples.x[:, 0]
"""
SWEEP = (
    "plugins=[bad.py]",
    "generator=numbered",
    "preprocessor=none",
    "metric=mse",
    "replicates=3",
)


@pytest.fixture(autouse=True)
def plugin_file(isolated):
    Path("bad.py").write_text(PLUGIN)


@pytest.mark.parametrize("workers", [1, 2])
def test_faults_are_named_and_the_rest_goes_on(run, workers):
    hows = "model.how=ok,exit,segv"
    results = run(*SWEEP, "model=bad,no_covariates", hows, f"workers={workers}")
    assert results.summary["n"].tolist() == [3, 2, 2, 3]
    values = results.replicates.pivot(index="replicate", columns="job", values="value")
    pd.testing.assert_series_equal(values[0].drop(1), values[2].dropna(), check_names=False)
    exited, died = results.errors
    assert all(part in exited for part in ("model.how=exit", "SystemExit", "replay=1"))
    assert all(part in died for part in ("model.how=segv", "SIGSEGV", "replay=1"))


def test_a_fit_that_overruns_is_stopped(run):
    results = run(*SWEEP, "model=bad", "model.how=hang", "fit_timeout=2")
    assert results.summary["n"].tolist() == [2]
    assert "ran past fit_timeout=2" in results.errors[0]


@pytest.mark.parametrize("validation", ["external", "bootstrap"])
def test_a_generator_that_fails_costs_only_that_replicate(run, validation):
    results = run(*SWEEP, "model=no_covariates", "generator.how=exit", f"validation={validation}")
    assert set(results.summary["n"]) == {2}
    assert "replay=1" in results.errors[0]


def test_warnings_are_kept_apart_from_notes(run):
    problems = run(*SWEEP, "model=bad").sweep.table("problems")
    assert dict(zip(problems["state"], problems["reason"], strict=True)) == {
        "warning": "a library's warning",
        "note": "a remark",
    }


def test_a_plugin_that_cannot_travel_runs_with_one_worker(run):
    Path("bad.py").write_text(
        PLUGIN.replace("    note(", "    LOCK\n    note(") + "LOCK = threading.Lock()"
    )
    with pytest.raises(UserError, match="Use workers=1"):
        run(*SWEEP, "model=bad", "workers=2")
    assert run(*SWEEP, "model=bad").errors == []


def test_an_exit_while_checking_is_an_error(run):
    Path("bad.py").write_text(PLUGIN.replace("        return None", "        sys.exit(0)"))
    with pytest.raises(UserError, match="exit"):
        run(*SWEEP, "model=bad")
