"""The command `ui`: MLflow's server on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from hetbench.cli.commands import usage_of
from hetbench.config.options import Options
from hetbench.core.errors import UserError
from hetbench.reporting.mlflow_database import (
    LATEST,
    client_for,
    local_file,
    tracking_uri,
    web_address,
    without_passwords,
)
from hetbench.reporting.mlflow_view import Pages, runs_page

if TYPE_CHECKING:
    from mlflow.entities import Experiment

_HOST = "127.0.0.1"
_SECONDS_TO_START = 120
# MLflow keeps that choice in the browser, where no link or setting reaches it.
_WAY_BACK = 'If MLflow shows its GenAI pages, click "Model training" at the top left.'


def ui(words: list[str], options: Options) -> int:
    settings = {"output": "outputs", "port": "5000"} | dict(w.partition("=")[::2] for w in words)
    port = settings["port"]
    if len(settings) > 2 or not (port.isdecimal() and 0 < int(port) < 65536):
        raise UserError(f"Usage: {usage_of('ui')}")
    return serve(Path(settings["output"]).expanduser().resolve(), int(port))


def serve(output: Path, port: int) -> int:
    uri = tracking_uri(output)
    if (database := local_file(uri)) is not None and not database.exists():
        raise UserError(f"There are no runs in {output}. Run a sweep, or name its output=FOLDER.")
    try:
        experiments = client_for(uri).search_experiments(order_by=["last_update_time DESC"])
    except Exception as error:  # MLflow passes on those of any database driver
        reason = without_passwords(str(error)).partition("\n")[0]
        raise UserError(f"Cannot open MLflow's runs: {reason}") from None
    latest = max(experiments, key=lambda experiment: experiment.tags.get(LATEST, ""))
    if address := web_address(uri):
        print(_directions(address, latest))
        return 0
    if _is_listening(port):
        raise UserError(
            f"port={port} is in use. Choose another, as in hetbench ui port={port + 1}."
        )
    command = [sys.executable, "-m", "mlflow", "server"]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1"]
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | dict(os.environ)
    environment["MLFLOW_BACKEND_STORE_URI"] = uri  # anyone can read a command line
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    output.mkdir(parents=True, exist_ok=True)
    with (output / "ui.log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=output, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        print("Starting MLflow...", flush=True)
        deadline = time.monotonic() + _SECONDS_TO_START
        while not _is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"MLflow did not start. Its messages are in {output / 'ui.log'}.")
            time.sleep(0.2)
        print(_directions(f"http://{_HOST}:{port}/", latest))
        print("Press Ctrl-C to stop.", flush=True)
        return server.wait()
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server)


def _directions(address: str, experiment: "Experiment") -> str:
    if (pages := Pages.latest(experiment.experiment_id, experiment.tags)) is None:
        return f"Open {address}{runs_page(experiment.experiment_id)}\n{_WAY_BACK}"
    return (
        f"The latest sweep is {experiment.name}/{pages.sweep}.\n"
        f"Open its runs  {address}{pages.table}\n"
        f"Its charts     {address}{pages.charts}\n"
        f"Its report     {address}{pages.report}\n"
        f"Earlier sweeps are under Views. {_WAY_BACK}"
    )


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _stop(server: subprocess.Popen[bytes]) -> None:
    """The server runs its worker as a child, so end the whole group."""
    if server.poll() is None:
        os.killpg(server.pid, signal.SIGTERM) if os.name == "posix" else server.terminate()
        server.wait()
