"""Sweeps under Hydra's other launchers and sweepers. Every job calls the same engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from hetbench.config.nodes import merged
from hetbench.config.options import Options
from hetbench.config.overrides import lines_for_hydra
from hetbench.config.session import Hydra, Session, hydra_session
from hetbench.config.syntax import parse, with_quotes
from hetbench.config.trees import value_at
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
    _multirun(options, task, [*lines, *own])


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

    _multirun(options, task, [*overrides, *own])


def _log_folder(output: Path) -> str:
    return f"hydra.sweep.dir={output / 'hydra'}/${{now:%Y-%m-%d_%H-%M-%S}}"


def _multirun(options: Options, task: Callable[[Any], Any], overrides: list[str]) -> None:
    def compose(session: Session, texts: list[str]) -> DictConfig:
        return session.configuration(lines_for_hydra(texts, session), texts)

    texts = ["hydra/job_logging=none", *map(with_quotes, overrides), "hydra.mode=MULTIRUN"]
    with application(options, overrides, compose) as hydra:
        hydra.multirun(options.config_name, task, texts)


@contextmanager
def application(
    options: Options, overrides: list[str], compose: Callable[[Session, list[str]], DictConfig]
) -> Iterator[Hydra]:
    """Hydra's command line, for which `compose` turns overrides into a configuration."""
    with hydra_session(options, overrides) as session:
        yield session.application(
            partial(lines_for_hydra, session=session), partial(compose, session)
        )
