"""Sweeps under Hydra's other launchers and sweepers. Every job calls the same engine."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig

from hetbench.config.composition import compose_sweep
from hetbench.config.options import BUNDLED, Options, load_options
from hetbench.config.overrides import quote_paths
from hetbench.core.errors import UserError, suggest
from hetbench.core.sweep import Job


def chosen(overrides: list[str], group: str) -> bool:
    return any(
        text.startswith(f"hydra/{group}=") and not text.endswith("=basic") for text in overrides
    )


def launch_grid(
    overrides: list[str], folders: list[Path], compute_only: Callable[..., None]
) -> None:
    """Fill the store through a launcher, with one Hydra job per generator setting."""
    for_hydra = [
        text for text in overrides if text.lstrip("+").startswith(("hydra/", "hydra.launcher"))
    ]
    own, options = (
        [text for text in overrides if text not in for_hydra],
        load_options(folders, overrides),
    )
    jobs = compose_sweep(own, options).jobs
    if jobs[0].config["dry_run"]:
        return
    compute_only(jobs, options, check_only=True)
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job.draws, []).append(job)

    def task(config: DictConfig) -> None:
        compute_only(list(groups.values())[config["group"]], load_options(folders, own))

    _hydra_main(
        task, [*for_hydra, f"+group=range({len(groups)})"], options, jobs[0].config["output"]
    )


def search(overrides: list[str], folders: list[Path], run_sweep: Callable[..., Any]) -> None:
    """Let a sweeper such as Optuna choose jobs. Each is a sweep that returns `objective`."""
    options, settings = (
        load_options(folders, overrides),
        dict(text.partition("=")[::2] for text in overrides),
    )
    if "objective" not in settings:
        raise UserError(
            "This sweeper needs a metric to optimize: add objective=concordance, for example."
        )

    def task(config: DictConfig) -> float:
        results = run_sweep(
            [*HydraConfig.get().overrides.task, "baselines=[]"], quiet=True, config_dirs=folders
        )
        summary = results.summary
        if config["objective"] not in set(summary["metric"]):
            remedy = suggest(config["objective"], summary["metric"].unique())
            raise UserError(
                f"objective={config['objective']}: this job has no such metric. {remedy}"
            )
        rows = summary[summary["metric"] == config["objective"]]
        # Scores on the training samples would reward overfitting.
        honest = rows[~rows["estimator"].isin(["apparent", "original", "632"])]
        return float(honest["mean"].mean())

    metric = options.registry.classes["metric"].get(settings["objective"])
    if "hydra.sweeper.direction" not in settings:
        direction = "minimize" if getattr(metric, "direction", None) == "lower" else "maximize"
        overrides = [*overrides, f"++hydra.sweeper.direction={direction}"]
    _hydra_main(
        task, [quote_paths(text) for text in overrides], options, settings.get("output", "outputs")
    )


def _hydra_main(
    task: Callable[[DictConfig], Any], overrides: list[str], options: Options, output: str
) -> None:
    options.store_schemas()
    logs = quote_paths(f"path={Path(output).expanduser() / 'hydra'}").removeprefix("path=")
    fixed = [
        options.search_path,
        f"hydra.sweep.dir={logs[:-1]}/${{now:%Y-%m-%d_%H-%M-%S}}'",
        "hydra/job_logging=none",
    ]
    # Without HYDRA_FULL_ERROR, Hydra prints a traceback of any error and exits.
    with (
        patch.object(sys, "argv", ["hetbench", "--multirun", *fixed, *overrides]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        try:
            hydra.main(str(BUNDLED), "config", version_base="1.3")(task)()
        except HydraException as error:
            remedy = " Is its plugin installed?" * isinstance(error, MissingConfigException)
            raise UserError(f"Hydra: {str(error).partition(chr(10))[0]}.{remedy}") from None
