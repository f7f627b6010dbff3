"""Opening MLflow's tracking store safely, on any drive: it needs neither hard links nor WAL."""

import logging
import os
import re
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import URL, make_url

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SQLITE = "sqlite:///"
_METRIC_COLUMNS = {"key", "value", "timestamp", "step", "is_nan", "run_uuid"}
_DEFAULTS = {
    # Users hold patient data, so nothing may phone home.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # An unreachable server should cost seconds, not minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(output: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _uri_of(output.resolve() / "mlflow.db")


def _uri_of(database: Path) -> str:
    return URL.create("sqlite", database=str(database)).render_as_string()


def local_file(uri: str) -> Path | None:
    return Path(make_url(uri).database or "") if uri.startswith(_SQLITE) else None


def without_passwords(text: str) -> str:
    """A text that may quote an address, such as an error's, made fit to print."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(?i)(password|pwd|token)=[^&;\s]*", r"\1=...", text)


def client_for(uri: str) -> "MlflowClient":
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
    if (database := local_file(uri)) is not None and not database.exists():
        _create(database)
    client = MlflowClient(uri)
    if database is not None:
        _follow_move(database)
    return client


def _create(database: Path) -> None:
    """A database whose creation is interrupted or raced is unusable for good."""
    draft = database.with_name(f".{uuid.uuid4().hex}.db")
    with FileLock(database.with_name(f".{database.name}.lock")):
        try:
            if not database.exists():
                release(_uri_of(draft))  # opening it makes the tables
                draft.replace(database)
        finally:
            draft.unlink(missing_ok=True)


def release(uri: str) -> None:
    """Close the connections that MLflow keeps to a database file, so that it can be moved."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    if (database := local_file(uri)) is not None:
        SqlAlchemyStore(uri, artifact_root(database)).engine.dispose()


def artifact_root(database: Path) -> str:
    return (database.resolve().parent / "mlartifacts").as_uri()


def _follow_move(database: Path) -> None:
    """Artifact addresses are absolute, so they must follow a folder that was moved or copied."""
    here = artifact_root(database)
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        roots = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags USING "
            "(experiment_id) "
            "WHERE key = 'hetbench.latest' AND artifact_location LIKE 'file:%/mlartifacts'"
        ).fetchall()
        for old in {root for (root,) in roots} - {here}:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"here": here, "old": old},
                )


def insert_steps(uri: str, run: str, stamp: int, steps: list[tuple[str, float, int]]) -> bool:
    """Write (key, value, step) rows straight into an SQLite store, if it has the known layout.

    That is ten times faster than the client, which would take a quarter of a large sweep's time.
    """
    if (database := local_file(uri)) is None:
        return False
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        if {row[1] for row in connection.execute("PRAGMA table_info(metrics)")} != _METRIC_COLUMNS:
            return False
        connection.executemany(
            "INSERT INTO metrics (key, value, is_nan, step, timestamp, run_uuid) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            ((k, v if v == v else 0.0, v != v, step, stamp, run) for k, v, step in steps),
        )
    return True
