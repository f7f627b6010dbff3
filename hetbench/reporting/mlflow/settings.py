"""Where MLflow keeps its runs, and the settings with which it starts."""

import logging
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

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
    return os.environ.get("MLFLOW_TRACKING_URI") or uri_of(output.resolve() / "mlflow.db")


def uri_of(database: Path) -> str:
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


def keep_mlflow_quiet() -> None:
    """MLflow reads its settings when it is imported."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
