"""MLflow's SQLite file: making it, opening it, and writing an experiment straight into it.

MLflow's client takes seconds to import and about 50 ms a run, which is most of a small sweep's
time. Its tables and its store are no public interface, so no other file touches them. Runs are
written only if the tables have the layout below, and a test holds that the client would have
written the same rows. The file may lie on any drive: it needs neither hard links nor WAL.
"""

import json
import shutil
import sqlite3
import sys
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from hetbench.reporting.mlflow.experiment import (
    LATEST,
    NAME,
    NEW_EXPERIMENT_TAGS,
    NO_SOURCE,
    Content,
    Files,
    Logged,
    milliseconds,
)
from hetbench.reporting.mlflow.settings import artifact_root, keep_mlflow_quiet, local_file, uri_of

_METRIC = "run_uuid, key, timestamp, step, value, is_nan"
# The columns that are filled in, in the order of the rows' values.
_COLUMNS = {
    "experiments": "name, artifact_location, lifecycle_stage, creation_time, last_update_time",
    "experiment_tags": "experiment_id, key, value",
    "runs": "run_uuid, experiment_id, name, status, start_time, end_time, artifact_uri, "
    "lifecycle_stage, user_id, source_type, source_name, entry_point_name, source_version",
    "tags": "run_uuid, key, value",
    "params": "run_uuid, key, value",
    "metrics": _METRIC,
    "latest_metrics": _METRIC,
    "datasets": "dataset_uuid, experiment_id, name, digest, dataset_source_type, dataset_source",
    "inputs": "input_uuid, source_type, source_id, destination_type, destination_id",
}
_RUN_DEFAULTS = ("active", "unknown", "UNKNOWN", "", "", "")
_CACHE_KIB = 65_536
_LARGEST = sys.float_info.max


def connect(database: Path) -> sqlite3.Connection:
    """The database is made if need be, and its artifacts are found again if it was moved."""
    _make_once(database, lambda draft: _fill_blank(draft, artifact_root(database)))
    connection = sqlite3.connect(database, timeout=60)
    try:
        _follow_move(connection, artifact_root(database))
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def release(uri: str) -> None:
    """Close the connections that MLflow keeps to a database file, so that it can be moved."""
    if (database := local_file(uri)) is not None:
        keep_mlflow_quiet()
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        SqlAlchemyStore(uri, artifact_root(database)).engine.dispose()


def can_write(connection: sqlite3.Connection, database: Path, name: str) -> bool:
    """Whether the tables are as expected, and the experiment, if there is one, is active and
    keeps its artifacts beside the database."""
    if not all(_has_known_layout(connection, table) for table in _COLUMNS):
        return False
    found = connection.execute(
        "SELECT artifact_location, lifecycle_stage FROM experiments WHERE name = ?", [name]
    )
    return found.fetchall() in ([], [(artifact_root(database), "active")])


def _has_known_layout(connection: sqlite3.Connection, table: str) -> bool:
    """A later MLflow may add columns, provided that they need no value."""
    columns = connection.execute(
        "SELECT name, \"notnull\" AND dflt_value IS NULL AND NOT (pk AND type = 'INTEGER') "
        "FROM pragma_table_info(?)",
        [table],
    ).fetchall()
    required = {name for name, is_required in columns if is_required}
    return required <= set(_COLUMNS[table].split(", ")) <= {name for name, _ in columns}


class SqliteExperiment:
    """The caller commits, so that a kill leaves all of a sweep's runs or none."""

    def __init__(self, connection: sqlite3.Connection, database: Path, name: str) -> None:
        self._connection = connection
        # Run ids are random, so new rows touch pages all over the indexes.
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        self._root = artifact_root(database)
        self._folder = database.resolve().parent / "mlartifacts"
        now = milliseconds()
        is_new = self._insert("experiments", [(name, self._root, "active", now, now)], "IGNORE")
        self.id = str(self._value("SELECT experiment_id FROM experiments WHERE name = ?", name))
        if is_new:
            self.set_tags(NEW_EXPERIMENT_TAGS)

    def tagged(self, key: str, values: Collection[str]) -> list[Logged]:
        return self._search(
            "run_uuid IN (SELECT run_uuid FROM tags WHERE key = ? "
            "AND value IN (SELECT value FROM json_each(?)))",
            key,
            json.dumps(list(values)),
        )

    def failed(self) -> list[Logged]:
        return self._search("status = 'FAILED'")

    def add(self, tags: Mapping[str, str], params: Mapping[str, str], content: Content) -> str:
        run, time = uuid.uuid4().hex, content.time
        status = "FAILED" if content.failed else "FINISHED"
        artifacts = f"{self._root}/{run}/artifacts"
        row = (run, self.id, tags[NAME], status, time, milliseconds(), artifacts, *_RUN_DEFAULTS)
        self._insert("runs", [row])
        self.amend(run, tags, params)
        for name, steps in content.metrics.items():
            rows = [(run, name, time, step, *_stored(value)) for step, value in steps.items()]
            self._insert("metrics", rows)
            self._insert("latest_metrics", [max(rows)])
        for name, digest in content.datasets:
            self._add_input(run, name, digest)
        self.attach(run, content.files)
        return run

    def amend(self, run: str, tags: Mapping[str, str], params: Mapping[str, str]) -> None:
        self._insert("tags", [(run, *tag) for tag in tags.items()], "REPLACE")
        self._insert("params", [(run, *param) for param in params.items()], "IGNORE")
        if NAME in tags:
            self._connection.execute(
                "UPDATE runs SET name = ? WHERE run_uuid = ?", [tags[NAME], run]
            )

    def attach(self, run: str, files: Files) -> None:
        for path, source in files.items():
            target = self._folder / run / "artifacts" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, str):
                target.write_text(source, encoding="utf-8")
            else:
                shutil.copyfile(source, target)

    def delete(self, run: str) -> None:
        self._connection.execute(
            "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?",
            [milliseconds(), run],
        )

    def set_tags(self, tags: Mapping[str, str]) -> None:
        self._insert("experiment_tags", [(self.id, *tag) for tag in tags.items()], "REPLACE")

    def _add_input(self, run: str, name: str, digest: str) -> None:
        self._insert("datasets", [(uuid.uuid4().hex, self.id, name, digest, *NO_SOURCE)], "IGNORE")
        dataset = self._value(
            "SELECT dataset_uuid FROM datasets WHERE experiment_id = ? AND name = ? AND digest = ?",
            self.id,
            name,
            digest,
        )
        self._insert("inputs", [(uuid.uuid4().hex, "DATASET", dataset, "RUN", run)])

    def _search(self, condition: str, *values: str) -> list[Logged]:
        found = self._connection.execute(
            "SELECT run_uuid, status, "
            "(SELECT json_group_object(key, value) FROM tags WHERE tags.run_uuid = runs.run_uuid) "
            f"FROM runs WHERE experiment_id = ? AND lifecycle_stage = 'active' AND {condition}",
            [self.id, *values],
        )
        return [Logged(run, status, json.loads(tags)) for run, status, tags in found]

    def _value(self, query: str, *values: str) -> Any:
        return self._connection.execute(query, values).fetchone()[0]

    def _insert(self, table: str, rows: Iterable[tuple[Any, ...]], on_clash: str = "ABORT") -> int:
        """Returns how many rows were written."""
        columns = _COLUMNS[table]
        marks = ", ".join("?" for _ in columns.split(","))
        statement = f"INSERT OR {on_clash} INTO {table} ({columns}) VALUES ({marks})"
        return self._connection.executemany(statement, rows).rowcount


def _make_once(database: Path, make: Callable[[Path], None]) -> None:
    """A database whose creation is interrupted or raced would be unusable for good."""
    if database.exists():
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    draft = database.with_name(f".{uuid.uuid4().hex}.db")
    with FileLock(database.with_name(f".{database.name}.lock")):
        try:
            if not database.exists():
                make(draft)
                draft.replace(database)
        finally:
            draft.unlink(missing_ok=True)


def _fill_blank(draft: Path, artifacts: str) -> None:
    """MLflow needs seconds to make its tables, so each version's blank database is cached."""
    blank = platformdirs.user_cache_path("hetbench") / f"mlflow-{version('mlflow')}.db"
    try:
        _make_once(blank, _make_tables)
        shutil.copyfile(blank, draft)
    except OSError:  # the cache cannot be written
        _make_tables(draft)
    with closing(sqlite3.connect(draft)) as connection, connection:
        # The only experiment so far is MLflow's `Default`.
        connection.execute("UPDATE experiments SET artifact_location = ?", [f"{artifacts}/0"])


def _make_tables(database: Path) -> None:
    release(uri_of(database))  # MLflow makes them on opening


def _follow_move(connection: sqlite3.Connection, here: str) -> None:
    """Artifact addresses are absolute, so they must follow a folder that was moved or copied."""
    with connection:
        roots = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags USING "
            "(experiment_id) WHERE key = ? AND artifact_location LIKE 'file:%/mlartifacts'",
            [LATEST],
        ).fetchall()
        for old in {root for (root,) in roots} - {here}:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"here": here, "old": old},
                )


def _stored(value: float) -> tuple[float, bool]:
    """MLflow keeps a finite value, and whether it stands for NaN."""
    if -_LARGEST <= value <= _LARGEST:
        return value, False
    if value != value:
        return 0.0, True
    return (_LARGEST if value > 0 else -_LARGEST), False
