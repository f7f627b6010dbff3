import math
import sqlite3
from contextlib import closing
from pathlib import Path

import platformdirs
import pytest

from hetbench.reporting.mlflow import sqlite, tracking
from hetbench.reporting.mlflow.client import ClientExperiment, client_for
from hetbench.reporting.mlflow.experiment import NAME, Content
from hetbench.reporting.mlflow.settings import tracking_uri
from hetbench.reporting.mlflow.sqlite import SqliteExperiment, connect
from hetbench.reporting.mlflow.tracking import open_experiment

CLOCKS = {"creation_time", "last_update_time", "end_time", "deleted_time"}
IDS = {"run_uuid", "dataset_uuid", "input_uuid", "source_id", "destination_id"}


def log_some_runs(folder):
    steps = {0: math.inf, 2: math.nan, 1: -math.inf}
    Path("figure.svg").write_text("<svg/>")
    files = {"a.csv": "é,b\n", "figures/figure.svg": Path("figure.svg")}
    content = Content(7, False, {"c": {0: 0.5}, "replicate/c": steps}, [("d", "12ab")], files)
    with open_experiment(tracking_uri(folder), "mine") as experiment:
        kept = experiment.add({NAME: "a", "t": "1"}, {"p": "1"}, content)
        experiment.add({NAME: "failed", "t": "2"}, {}, Content(8, True, datasets=[("d", "12ab")]))
        experiment.delete(experiment.add({NAME: "deleted", "t": "1"}, {}, Content(9, True)))
        experiment.amend(kept, {NAME: "b", "u": "it's"}, {"p": "2", "q": "3"})
        experiment.set_tags({"view": "v"})
        found = [*experiment.tagged("t", ["1", "3"]), *experiment.failed()]
    root = folder / "mlartifacts" / kept
    written = {f.relative_to(root): f.read_bytes() for f in root.rglob("*") if f.is_file()}
    return [(run.status, run.tags) for run in found], written, every_row(folder)


def every_row(folder):
    """Of every table, with whether a time or an id is set in place of its value."""

    def comparable(column, value):
        if column in CLOCKS | IDS:
            return value is None
        return Path(value).name if column.startswith("artifact_") else value

    with closing(sqlite3.connect(folder / "mlflow.db")) as connection:
        tables = {}
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = connection.execute(f'SELECT * FROM "{name}"')
            columns = [own[0] for own in rows.description]
            tables[name] = sorted(repr(list(map(comparable, columns, row))) for row in rows)
        return tables


def test_the_client_would_have_written_the_same(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(tracking, "ClientExperiment")
        direct = log_some_runs(Path("direct"))
    monkeypatch.setattr(tracking, "can_write", lambda *_: False)
    assert direct == log_some_runs(Path("client"))
    assert [tags[NAME] for _, tags in direct[0]] == ["b", "failed"]
    assert len(direct[1]) == 2


@pytest.mark.parametrize(
    ("change", "writer"),
    [
        ("ALTER TABLE runs ADD COLUMN optional TEXT", SqliteExperiment),
        ("ALTER TABLE params RENAME COLUMN value TO text", ClientExperiment),
        ("UPDATE experiments SET artifact_location = 'elsewhere'", ClientExperiment),
        ("UPDATE experiments SET lifecycle_stage = 'deleted' WHERE name = 'x'", ClientExperiment),
    ],
)
def test_an_unfamiliar_database_is_left_to_the_client(change, writer):
    uri = tracking_uri(Path())
    with open_experiment(uri, "x"):
        pass
    with closing(connect(Path("mlflow.db"))) as connection, connection:
        connection.execute(change)
    with open_experiment(uri, "x") as experiment:
        assert isinstance(experiment, writer)
    assert client_for(uri).get_experiment_by_name("x").lifecycle_stage == "active"


def test_tables_are_made_once_or_if_there_is_no_cache_in_place(monkeypatch):
    connect(Path("first.db")).close()
    made = []
    monkeypatch.setattr(
        sqlite,
        "_make_tables",
        lambda draft: made.append(draft.write_bytes(Path("first.db").read_bytes())),
    )
    connect(Path("second.db")).close()
    assert not made
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: Path("first.db", "no folder"))
    connect(Path("third.db")).close()
    assert len(made) == 1
