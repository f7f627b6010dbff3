"""Finding, making and opening MLflow's database, on any drive: it needs neither hard links nor WAL.

MLflow takes seconds to import, so it is imported only where a function needs it.
"""

import logging
import os
import re
import shutil
import sqlite3
import uuid
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import platformdirs
from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Marks an experiment as hetbench's. Its value is the time of the last logging.
LATEST = "hetbench.latest"
_SQLITE = "sqlite:///"
_DEFAULTS = {
    # Users hold patient data, so nothing may phone home.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # Its server needs neither the gateway to language models nor background jobs.
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    # An unreachable server should cost seconds, not minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(output: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _uri_of(output.resolve() / "mlflow.db")


def _uri_of(database: Path) -> str:
    return _SQLITE + quote(str(database))


def local_file(uri: str) -> Path | None:
    if not uri.startswith(_SQLITE):
        return None
    return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0]))


def web_address(uri: str) -> str | None:
    """Where a browser finds a tracking server. None for a store without pages of its own."""
    return f"{without_passwords(uri).rstrip('/')}/" if uri.startswith("http") else None


def artifact_root(database: Path) -> str:
    return (database.resolve().parent / "mlartifacts").as_uri()


def without_passwords(text: str) -> str:
    """A text that may quote an address, such as an error's, made fit to print."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(?i)(password|pwd|token)=[^&;\s]*", r"\1=...", text)


def client_for(uri: str) -> "MlflowClient":
    keep_mlflow_quiet()
    from mlflow import MlflowClient

    if (database := local_file(uri)) is not None:
        connect(database).close()
    return MlflowClient(uri)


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


def keep_mlflow_quiet() -> None:
    """MLflow reads its settings when it is imported."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("mlflow.store").setLevel(logging.WARNING)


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
    release(_uri_of(database))  # MLflow makes them on opening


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
