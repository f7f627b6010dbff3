"""Hydra's flags that show something and run nothing, applied to a sweep's first job."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig

from hetbench.config.composition import with_hydra
from hetbench.config.grid import Grid
from hetbench.config.options import Options
from hetbench.config.overrides import lines_for_hydra
from hetbench.config.remarks import refuse_unknown_keys
from hetbench.config.resolving import typed
from hetbench.config.session import Hydra, Session, hydra_session
from hetbench.core.errors import UserError


def show_config(
    overrides: list[str], options: Options, part: str, package: str | None, resolve: bool
) -> None:
    with hydra_session(options, overrides) as session:
        hydra = _application(session, partial(_first_job, session, resolve=resolve))
        hydra.show_cfg(options.config_name, overrides, part, package, resolve)


def show_info(overrides: list[str], options: Options, topic: str) -> None:
    with hydra_session(options, overrides) as session:
        hydra = _application(session, partial(_first_job, session))
        hydra.show_info(topic, options.config_name, overrides)


def show_hydra_help(options: Options, parser: ArgumentParser) -> None:
    with hydra_session(options) as session:
        hydra = _application(session, partial(_first_job, session))
        hydra.hydra_help(options.config_name, parser, Namespace(overrides=[]))


def complete(request: list[str], options: Options) -> None:
    """`request` is such as install=bash, or the shell's query=bash."""
    with hydra_session(options) as session:

        def typed_so_far(words: list[str]) -> DictConfig:
            try:
                return _first_job(session, [word for word in words if "=" in word])
            except UserError as error:  # on which Hydra offers no settings
                raise ConfigCompositionException from error

        try:
            _application(session, typed_so_far).shell_completion(options.config_name, request)
        except ValueError as error:
            raise UserError(f"--shell-completion: {' '.join(str(error).split())}") from None


def _application(session: Session, compose: Callable[[list[str]], DictConfig]) -> Hydra:
    return session.application(partial(lines_for_hydra, session=session), compose)


def _first_job(session: Session, overrides: list[str], resolve: bool = False) -> DictConfig:
    grid = Grid(overrides, session)
    first, *_ = grid.drafts()
    refuse_unknown_keys(grid)
    tree = grid.resolved(first) if resolve else first.tree
    return with_hydra(typed(tree, session.options.registry), grid)
