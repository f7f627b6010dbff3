import html
import io
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import hetbench
from hetbench.cli.main import dispatch
from hetbench.core.contracts import Component
from hetbench.reporting import report
from hetbench.reporting.mlflow import tracking
from hetbench.reporting.mlflow.client import ClientExperiment, client_for
from hetbench.reporting.mlflow.settings import tracking_uri
from hetbench.reporting.mlflow.sqlite import SqliteExperiment
from hetbench.reporting.mlflow.view import Pages
from hetbench.testing import example_cohort
from tests.conftest import SMALL

SWEEP = (*SMALL, "metric=mse", "workers=1")


@pytest.fixture(params=["file", "client"])
def either_way(request, monkeypatch):
    """Runs are written straight into the database file, or by MLflow's client."""
    if request.param == "file":
        monkeypatch.delattr(tracking, "ClientExperiment")
    else:
        monkeypatch.setattr(tracking, "can_write", lambda *_: False)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(report, "metric_figures", lambda _: [])


def runs_in(output="outputs"):
    client = client_for(tracking_uri(Path(output)))
    return client, client.search_runs(["1"])


def test_every_replicate_is_logged_once_and_survives_a_move():
    results = hetbench.run(*SWEEP)
    assert dispatch(["report", str(results.folder)]) == 0
    shutil.move("outputs", "moved")
    client, runs = runs_in("moved")
    assert sorted(run.data.tags["kind"] for run in runs) == ["arm"] * 4 + ["comparison"]
    for run in runs:
        assert f"[Report]({results.tracked.pages.report})" in run.data.tags["mlflow.note.content"]
        files = {file.path for file in client.list_artifacts(run.info.run_id)}
        if run.data.tags["kind"] == "comparison":
            assert {"report.html", "summary.csv", "figures"} <= files
            continue
        rows = pd.read_parquet(next(Path("moved").glob("main/*/replicates.parquet")))
        values = rows[
            (rows["train"] == run.data.params["train"]) & (rows["test"] == run.data.params["test"])
        ]["value"]
        history = sorted(
            client.get_metric_history(run.info.run_id, "replicate/mse"), key=lambda m: m.step
        )
        assert [metric.value for metric in history] == values.tolist()
        assert run.data.metrics["mse"] == pytest.approx(values.mean())
        assert run.data.params["generator.features"] == "40"
        # MLflow charts these two in a section called `mse`.
        assert run.data.metrics["mse/mean"] == run.data.metrics["mse"]
        assert run.data.metrics["mse/mcse"] == pytest.approx(values.sem())
        table = pd.read_csv(client.download_artifacts(run.info.run_id, "replicates.csv"))
        assert table["mse"].tolist() == pytest.approx(values.tolist())
        assert not run.inputs.dataset_inputs


@pytest.mark.usefixtures("either_way", "no_figures")
def test_interrupted_tracking_keeps_the_results_and_is_completed_later(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(SqliteExperiment, "attach", lambda *_: 1 / 0)
        patch.setattr(ClientExperiment, "attach", lambda *_: 1 / 0)
        results = hetbench.run(*SWEEP)
    assert "hetbench report" in results.errors[0]
    assert dispatch(["report", str(results.folder)]) == 0
    assert [run.info.status for run in runs_in()[1]] == ["FINISHED"] * 5


def test_users_text_stays_text_and_patients_stay_local(capsys):
    data = example_cohort()
    genes = ["<script>", "=1+1", "$x^$", *data.features[3:]]
    table = pd.DataFrame(data.x, pd.Index(data.samples, name="sample"), genes)
    study = np.array(["<script>", "=1+1", "c"])[np.arange(90) % 3]
    table.assign(time=data.outcome.value, event=data.outcome.status, study=study).to_csv(
        "cohort.csv"
    )
    results = hetbench.run(
        "experiment=evaluate", "data=files", "data.path=cohort.csv",
        "generator.outliers=[patient07]", "validation=cross_study",
        "model.penalty=0.05", "metric=concordance", "replicates=2", "workers=1",
    )  # fmt: skip
    assert not results.errors
    page = (results.folder / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    for name in ("signature.csv", "study_matrix.csv"):
        assert "'=1+1" in (results.folder / name).read_text()
    logged = [path for path in Path("outputs/mlartifacts").rglob("*") if path.is_file()]
    assert "Outcome by risk group" in page
    assert not [path for path in logged if "risk_groups" in path.name or path.suffix == ".json"]
    for path in [*logged, *Path("outputs").glob("mlflow.db*")]:
        assert b"patient07" not in path.read_bytes()
        assert b'id="s-risk_groups"' not in path.read_bytes()

    assert dispatch(["score", str(results.folder / "signature.json"), "data.path=cohort.csv"]) == 0
    scores = pd.read_csv(io.StringIO(capsys.readouterr().out)).sort_values("sample")
    by_study = table.groupby(study)
    z = (table - by_study.transform("mean")) / by_study.transform("std")
    weights = results.tables["signature"].set_index("feature")["weight"]
    weights = weights[weights.index.isin(genes)]
    assert scores["score"].to_numpy() == pytest.approx((z[weights.index] @ weights).to_numpy())


FLAKY = """
import os, warnings
from hetbench.api import component

@component("model", "flaky")
def flaky(training, rng):
    warnings.warn(f"dropping {training.samples[0]}")
    if rng.random() < 0.5 and os.path.exists("broken"):
        raise KeyError(training.samples[0])
    shift = float(os.path.exists("shifted"))
    return lambda samples: samples.x[:, 0] + shift
"""


def logged_means():
    arms = [run for run in runs_in()[1] if run.data.tags["kind"] == "arm"]
    return sorted(run.data.metrics["mse"] for run in arms)


def test_a_retry_and_a_recomputation_replace_the_logged_numbers(no_figures):
    Path("flaky.py").write_text(FLAKY)
    sweep = (*SWEEP, "plugins=[flaky.py]", "model=flaky")
    Path("broken").touch()
    crashed = hetbench.run(*sweep)
    assert {run.info.status for run in runs_in()[1]} == {"FAILED"}
    Path("broken").unlink()
    retried = hetbench.run(*sweep)
    assert logged_means() == sorted(retried.summary["mean"]) != sorted(crashed.summary["mean"])
    Path("shifted").touch()
    again = hetbench.run(*sweep, "recompute=true")
    assert logged_means() == sorted(again.summary["mean"]) != sorted(retried.summary["mean"])
    dispatch(["report", str(crashed.folder)])
    assert logged_means() == sorted(again.summary["mean"])
    assert [run.info.status for run in runs_in()[1]] == ["FINISHED"] * 5


def test_warnings_and_crash_messages_stay_local(no_figures):
    Path("flaky.py").write_text(FLAKY)
    Path("broken").touch()
    data = example_cohort()
    table = pd.DataFrame(data.x, pd.Index(data.samples, name="sample"), data.features)
    table.assign(time=data.outcome.value, event=data.outcome.status).to_csv("cohort.csv")
    results = hetbench.run(
        "experiment=evaluate", "data=files", "data.path=cohort.csv", "validation=kfold",
        "plugins=[flaky.py]", "model=flaky", "baselines=[]", "analysis=none", "replicates=1",
        "generator={outliers:[patient07]}", "metric=concordance", "workers=1", "interval_splits=0",
    )  # fmt: skip
    local = (results.folder / "report.html").read_text()
    assert "dropping patient0" in local
    assert "KeyError" in local
    logged = [path for path in Path("outputs/mlartifacts").rglob("*") if path.is_file()]
    assert "report.html" in {path.name for path in logged}
    for path in [*logged, Path("outputs/mlflow.db")]:
        assert not re.search(rb"(?<!data\.)patient\d", path.read_bytes())


def test_any_folder_on_a_plain_drive_can_hold_the_database(monkeypatch, no_figures):
    def unsupported(*_):
        raise PermissionError("no hard links here")

    monkeypatch.setattr(os, "link", unsupported)
    output = Path("100%41 a?b,c#d")
    assert not hetbench.run(*SWEEP, f"output={output}").errors
    assert [path.name for path in Path().iterdir()] == [output.name]
    assert not [file for file in psutil.Process().open_files() if output.name in file.path]
    with closing(sqlite3.connect(output / "mlflow.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    client, runs = runs_in(output)
    assert len(runs) == 5
    assert all(client.list_artifacts(run.info.run_id) for run in runs)


def test_a_sample_that_is_ignored_by_name_stays_out_of_mlflow():
    cohort = example_cohort(features=5)
    Path("cohort").mkdir()
    pd.DataFrame(cohort.x.T, cohort.features, cohort.samples).to_csv("cohort/expression.csv")
    outcome = {"time": cohort.outcome.value, "event": cohort.outcome.status}
    pd.DataFrame(outcome, cohort.samples).to_csv("cohort/clinical.csv")
    data = ("data=files", "data.path=cohort", "data.ignore=[patient17]", "generator=observed")
    quick = ("preprocessor=none", "validation=holdout", "metric=concordance", "interval_splits=0")
    results = hetbench.run(*data, *quick, "replicates=1", "workers=1")
    logged = [Path("outputs/mlflow.db"), *Path("outputs/mlartifacts").rglob("*.*")]
    assert len(logged) > 2
    assert not [file for file in logged if b"patient17" in file.read_bytes()]
    for run in runs_in()[1]:
        (data,) = [own.dataset for own in run.inputs.dataset_inputs]
        assert (data.name, data.schema, data.profile) == ("cohort", None, None)
        assert results.sweep.jobs[0].data_digest.startswith(data.digest)
        assert "cohort" not in data.source


def arms_by_id():
    return {run.info.run_id: run for run in runs_in()[1] if run.data.tags["kind"] == "arm"}


def superseded():
    """Each superseded arm's model and replicates."""
    old = [run for run in arms_by_id().values() if run.data.tags["superseded"] == "true"]
    assert {run.info.run_name[:4] for run in old} <= {"old "}
    return {(run.data.params["model"], run.data.params["replicates"]) for run in old}


@pytest.mark.usefixtures("either_way", "no_figures")
def test_an_extended_sweep_takes_over_its_runs_and_keeps_a_users_edits():
    hetbench.run(*SWEEP, "model=ridge")
    before = arms_by_id()
    edited, *others = before
    runs_in()[0].set_tag(edited, "mlflow.note.content", "Mine.")
    pages = hetbench.run(*SWEEP, "model=ridge", "seed=1,2").tracked.pages
    after = arms_by_id()
    assert len(after) == len({run.info.run_name[:24] for run in after.values()}) == 8
    assert {run.data.tags["sweep"] for run in after.values()} == {pages.sweep}
    assert after[edited].data.tags["mlflow.note.content"] == "Mine."
    for run in others:
        assert after[run].info.run_name[-4:] == before[run].info.run_name[-4:]
        assert "1" in after[run].info.run_name[:-4]
        assert f"[Report]({pages.report})" in after[run].data.tags["mlflow.note.content"]
    assert not superseded()


@pytest.mark.usefixtures("no_figures")
def test_more_replicates_or_other_code_supersede_a_run_and_fewer_replicates_do_not(monkeypatch):
    monkeypatch.setattr(Component, "is_foreign", False)  # which spares a worker's start
    Path("flaky.py").write_text(FLAKY)
    sweep = (*SWEEP, "plugins=[flaky.py]", "model=flaky,no_covariates")
    first = hetbench.run(*sweep)
    hetbench.run(*sweep, "replicates=2")
    assert not superseded()
    hetbench.run(*sweep, "replicates=3", "model=no_covariates")
    assert superseded() == {("no_covariates", "2")}
    Path("flaky.py").write_text(FLAKY.replace("x[:, 0]", "x[:, 1]"))
    hetbench.run(*sweep, "model=flaky")
    outdated = {("no_covariates", "2"), ("flaky", "2"), ("flaky", "4")}
    assert superseded() == outdated
    dispatch(["report", str(first.folder)])
    assert superseded() >= outdated
    names = [run.info.run_name[:24] for run in runs_in()[1]]
    assert len(set(names)) == len(names)


@pytest.mark.usefixtures("no_figures")
def test_the_runs_of_version_0_1_stay_and_join_the_view():
    folder = hetbench.run(*SWEEP).folder
    with closing(sqlite3.connect("outputs/mlflow.db")) as database, database:
        database.execute("DELETE FROM experiment_tags WHERE key LIKE 'mlflow.sharedViewState.%'")
        database.execute(
            "DELETE FROM tags WHERE key NOT LIKE 'sweep%' "
            "AND key NOT IN ('kind', 'hetbench.identity', 'mlflow.runName')"
        )
    before = arms_by_id()
    assert dispatch(["report", str(folder)]) == 0
    after = arms_by_id()
    assert list(after) == list(before)
    assert all("[Report]" in run.data.tags["mlflow.note.content"] for run in after.values())
    assert f"mlflow.sharedViewState.{folder.name}" in runs_in()[0].get_experiment("1").tags


def test_users_text_cannot_become_markup_in_a_description():
    text = "<img src=x> ![a](b) *c* _d_ e_f &lt;"
    _, shown = tracking._description(Pages("1", "sweep", "run"), [text]).split("\n\n")
    assert not set(shown) & set("<[*")
    assert html.unescape(shown) == text
