import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from omegaconf import OmegaConf

from hetbench.api import component, hookimpl
from hetbench.cli.main import dispatch
from hetbench.core import registry
from hetbench.core.errors import UserError
from tests.conftest import SMALL

PLUGIN = """
import numpy as np
from hetbench.api import component

@component("preprocessor", "identity")
def identity(training):
    np.random.seed(0)
    return lambda samples: samples

@component("model", "first_feature")
def first_feature(training, rng, *, fault: str = ""):
    assert training.truth is None
    if fault == "raise":
        raise KeyError("my bug")
    return lambda samples: samples.outcome.value if fault == "peek" else samples.x[:, 0]

@component("metric", "too_big", direction="higher", bounds=(0, 1))
def too_big(prediction):
    return 2.0
"""
WITH_PLUGIN = (*SMALL, "plugins=[mine.py]")


@pytest.fixture(autouse=True)
def plugin_file(isolated):
    Path("mine.py").write_text(PLUGIN)


@pytest.mark.plugin_process
def test_an_identity_preprocessor_differs_from_none_by_exactly_zero(run):
    results = run(*WITH_PLUGIN, "preprocessor=none,identity", "workers=2")
    differences = results.tables["paired_differences"]
    assert (differences[["difference", "mcse"]] == 0).all(axis=None)
    assert (results.summary.query("metric == 'mse'")["sd"] > 0).all()


@pytest.mark.plugin_process
def test_editing_a_plugin_recomputes_only_its_results(run):
    sweep = (*WITH_PLUGIN, "model=lasso,first_feature")
    run(*sweep)
    Path("mine.py").write_text(PLUGIN.replace("x[:, 0]", "x[:, 1]"))
    assert run(*sweep).sweep.manifest.computed == 4


@pytest.mark.plugin_process
def test_each_failing_job_is_reported_and_can_be_replayed(run, capsys):
    assert (
        dispatch([*WITH_PLUGIN, "workers=1", "model=first_feature", "model.fault=raise,peek"]) == 1
    )
    errors = capsys.readouterr().err
    assert "KeyError: 'my bug'" in errors
    assert "outcome of test samples is withheld" in errors
    assert dispatch(shlex.split(errors.split("Replay it: hetbench")[1].splitlines()[0])) == 1
    assert 'raise KeyError("my bug")' in capsys.readouterr().err


def test_crashes_are_tried_again(run):
    sweep = (*WITH_PLUGIN, "model=first_feature", "model.fault=raise")
    assert [run(*sweep).sweep.manifest.computed for _ in range(2)] == [4, 4]


def test_a_metric_outside_its_range_is_an_error(run):
    assert "the metric too_big returned 2.0" in run(*WITH_PLUGIN, "metric=too_big").errors[0]


def test_a_plugin_that_fails_to_import_is_named_and_left_out(monkeypatch, capsys):
    points = [
        *registry.entry_points(group="hetbench"),
        SimpleNamespace(name="bad", load=lambda: 1 / 0),
    ]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    assert dispatch(["list", "model"]) == 0
    shown = capsys.readouterr()
    assert "The plugin bad could not be loaded" in shown.err
    assert "elastic_net" in shown.out


def test_two_plugins_that_claim_a_name_are_both_named():
    class Rival:
        @hookimpl
        def hetbench_components(self):
            return [component("metric", "mse")(lambda prediction: 0.0)]

    with pytest.raises(UserError, match="hetbench and rival both define metric=mse"):
        registry.Registry.discover({"rival": Rival()})


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_other_launchers_give_identical_tables(run, launcher):
    sweep = [*WITH_PLUGIN, "preprocessor=identity", "generator.signal=0.5,1"]
    command = [
        sys.executable,
        "-m",
        "hetbench",
        *sweep,
        f"hydra/launcher={launcher}",
        "output=launched",
    ]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "0 of 8 replicates to compute" in told
    (launched,) = Path("launched").glob("main/*/replicates.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(launched), run(*sweep).replicates, check_exact=True
    )


def test_optuna_optimizes_the_objective(run):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "model.penalty=interval(0.01,2)"]
    assert dispatch([*SMALL, *search, "workers=1", "objective=mse"]) == 0
    trials = [
        pd.read_csv(path).query("metric == 'mse'")
        for path in Path().glob("outputs/main/*/summary.csv")
    ]
    (best,) = map(OmegaConf.load, Path().glob("outputs/hydra/*/optimization_results.yaml"))
    assert len(trials) == 3
    assert best.best_value == pytest.approx(min(trial["mean"].mean() for trial in trials))
    with pytest.raises(UserError, match="Did you mean mse"):
        dispatch([*SMALL, *search, "workers=1", "objective=msee"])


def test_a_launcher_that_is_not_installed_is_named():
    with pytest.raises(UserError, match="Is its plugin installed"):
        dispatch([*SMALL, "hydra/launcher=rq"])
