"""Sweeps under Hydra's other launchers and sweepers. Every job calls the same engine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig

from hetbench.config.grid import value_at
from hetbench.config.nodes import merged
from hetbench.config.options import Options
from hetbench.config.overrides import lines_for_hydra
from hetbench.config.session import Session, hydra_session
from hetbench.config.syntax import parse, with_quotes
from hetbench.core.errors import UserError


def sweeper_of(overrides: list[str], options: Options) -> str:
    """`basic`, unless the command or the experiment chooses another."""
    with hydra_session(options, overrides) as session:
        return str(session.select(lines_for_hydra(overrides, session)).choices["hydra/sweeper"])


def launch(
    overrides: list[str], options: Options, output: Path, count: int, work: Callable[[int], None]
) -> None:
    """Call `work(0)` to `work(count - 1)` through the chosen launcher."""

    def task(_: Any) -> None:
        (part,) = (text for text in HydraConfig.get().overrides.task if text.startswith("+part="))
        work(int(part.removeprefix("+part=")))

    with hydra_session(options, overrides) as session:
        lines = lines_for_hydra(overrides, session)
        own = ["hydra.sweeper.params=null", _log_folder(output), f"+part=range({count})"]
        _multirun(session, task, [*lines, *own])


def search(
    overrides: list[str], options: Options, trial: Callable[[list[str], str], float]
) -> None:
    """Let a sweeper such as Optuna choose jobs. `trial` takes one job's overrides and the name of
    the objective, and returns its value."""
    with hydra_session(options, overrides) as session:
        files = merged(session.select(lines_for_hydra(overrides, session)).layers)
        given = {override.key_or_group: override.value() for override in map(parse, overrides)}

        def setting(key: str) -> Any:
            return given.get(key, value_at(files, key))

        if not (objective := setting("objective")):
            raise UserError(
                "This sweeper needs a metric to optimize: add objective=concordance, for example."
            )
        own = []
        if not setting("hydra.sweep.dir"):
            own.append(_log_folder(Path(setting("output")).expanduser()))
        if not setting("hydra.sweeper.direction"):
            metric: Any = options.registry.classes["metric"].get(objective)
            lower = metric is not None and metric.direction == "lower"
            own.append(f"++hydra.sweeper.direction={'minimize' if lower else 'maximize'}")

        def task(_: Any) -> float:
            return trial(list(HydraConfig.get().overrides.task), objective)

        _multirun(session, task, [*overrides, *own])


def _log_folder(output: Path) -> str:
    return f"hydra.sweep.dir={output / 'hydra'}/${{now:%Y-%m-%d_%H-%M-%S}}"


def _multirun(session: Session, task: Callable[[Any], Any], overrides: list[str]) -> None:
    def lines_of(texts: list[str]) -> list[str]:
        return lines_for_hydra(texts, session)

    hydra = session.application(
        lines_of, lambda texts: session.configuration(lines_of(texts), texts)
    )
    texts = ["hydra/job_logging=none", *map(with_quotes, overrides), "hydra.mode=MULTIRUN"]
    hydra.multirun(session.options.config_name, task, texts)
