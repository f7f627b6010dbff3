"""MLflow's own server, with pages that open on model training rather than on language models.

MLflow keeps that choice in the browser, where no link or setting reaches it, so its first page
gets a script. The command `mlflow server` cannot add one, and takes three times as long to start.
So this file, and no other, uses the internals of `mlflow.server`.
"""

import json
import logging
import os
import socket
import warnings
from collections.abc import Callable
from pathlib import Path

from hetbench.reporting.mlflow.settings import keep_mlflow_quiet

# For a browser that has not chosen otherwise. The second keeps a chat panel from opening by itself.
_PREFERENCES = {
    "mlflow.workflowType_v1": "machine_learning",
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,
}
_SCRIPT = (
    f"<script>for (const [key, value] of Object.entries({json.dumps(_PREFERENCES)})) "
    "localStorage[key] ??= JSON.stringify(value)</script>"
)


def serve(uri: str, output: Path, listener: socket.socket, announce: Callable[[], None]) -> None:
    """Until Ctrl-C. `announce` is called once the pages can be opened."""
    keep_mlflow_quiet()
    # MLflow installs its checks of a request's host and origin only if uvicorn is imported first.
    import uvicorn
    from flask import request
    from mlflow.server import app, constants

    # What `mlflow server` tells its workers.
    os.environ.update(
        {
            constants.BACKEND_STORE_URI_ENV_VAR: uri,
            constants.REGISTRY_STORE_URI_ENV_VAR: uri,
            constants.SERVE_ARTIFACTS_ENV_VAR: "true",
            constants.ARTIFACT_ROOT_ENV_VAR: "mlflow-artifacts:/",
            constants.ARTIFACTS_DESTINATION_ENV_VAR: (output / "mlartifacts").as_uri(),
        }
    )
    with warnings.catch_warnings(action="ignore"):  # about MLflow's use of its own libraries
        from mlflow.server.fastapi_app import create_fastapi_app

    index = Path(app.static_folder or "", "index.html").read_text(encoding="utf-8")

    @app.before_request
    def first_page() -> str | None:
        return index.replace("<head>", f"<head>{_SCRIPT}") if request.path == "/" else None

    # MLflow reports harmless requests of its own pages as errors.
    output.mkdir(parents=True, exist_ok=True)
    logging.getLogger("mlflow").handlers = [logging.FileHandler(output / "ui.log", "w")]
    config = uvicorn.Config(create_fastapi_app(app), log_level="error", timeout_graceful_shutdown=2)
    announce()
    uvicorn.Server(config).run([listener])
