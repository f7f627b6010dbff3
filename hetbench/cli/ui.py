"""The command `ui`: MLflow's pages, on loopback."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hetbench.cli.commands import usage_of
from hetbench.config.options import Options
from hetbench.core.errors import UserError
from hetbench.reporting.mlflow.client import client_for
from hetbench.reporting.mlflow.experiment import LATEST
from hetbench.reporting.mlflow.server import serve
from hetbench.reporting.mlflow.settings import (
    local_file,
    tracking_uri,
    web_address,
    without_passwords,
)
from hetbench.reporting.mlflow.view import WAY_BACK, Pages, runs_page

if TYPE_CHECKING:
    from mlflow.entities import Experiment

_HOST = "127.0.0.1"


def ui(words: list[str], options: Options) -> int:
    settings = {"output": "outputs", "port": "5000"} | dict(w.partition("=")[::2] for w in words)
    port = settings["port"]
    if len(settings) > 2 or not (port.isdecimal() and 0 < int(port) < 65536):
        raise UserError(f"Usage: {usage_of('ui')}")
    output = Path(settings["output"]).expanduser().resolve()
    uri = tracking_uri(output)
    if (database := local_file(uri)) is not None and not database.exists():
        raise UserError(f"There are no runs in {output}. Run a sweep, or name its output=FOLDER.")
    if address := web_address(uri):
        print(f"{_directions(address, _latest(uri))}\n{WAY_BACK}")
        return 0
    with _listen(int(port)) as listener, suppress(KeyboardInterrupt):
        print("Starting MLflow...", flush=True)
        text = f"{_directions(f'http://{_HOST}:{port}/', _latest(uri))}\nPress Ctrl-C to stop."
        serve(uri, output, listener, announce=lambda: print(text, flush=True))
    return 0


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError:
        raise UserError(
            f"port={port} is in use or reserved. Choose another, as in hetbench ui port={port + 1}."
        ) from None


def _latest(uri: str) -> "Experiment":
    try:
        experiments = client_for(uri).search_experiments(order_by=["last_update_time DESC"])
    except Exception as error:  # MLflow passes on those of any database driver
        reason = without_passwords(str(error)).partition("\n")[0]
        raise UserError(f"Cannot open MLflow's runs: {reason}") from None
    return max(experiments, key=lambda experiment: experiment.tags.get(LATEST, ""))


def _directions(address: str, experiment: "Experiment") -> str:
    if (pages := Pages.latest(experiment.experiment_id, experiment.tags)) is None:
        return f"Open {address}{runs_page(experiment.experiment_id)}"
    return (
        f"The latest sweep is {experiment.name}/{pages.sweep}.\n"
        f"Open its runs  {address}{pages.table}\n"
        f"Its charts     {address}{pages.charts}\n"
        f"Its report     {address}{pages.report}\n"
        "Earlier sweeps are in the menu at the top right of the runs."
    )
