"""Hydra's flags that show something and run nothing, applied to a sweep's first job."""

from argparse import ArgumentParser, Namespace
from functools import partial

from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig

from hetbench.config.composition import with_hydra
from hetbench.config.grid import Grid
from hetbench.config.launchers import application
from hetbench.config.options import Options
from hetbench.config.remarks import refuse_unknown_keys
from hetbench.config.resolving import typed
from hetbench.config.session import Session
from hetbench.core.errors import UserError


def show_config(
    overrides: list[str], options: Options, part: str, package: str | None, resolve: bool
) -> None:
    with application(options, overrides, partial(_first_job, resolve=resolve)) as hydra:
        hydra.show_cfg(options.config_name, overrides, part, package, resolve)


def show_info(overrides: list[str], options: Options, topic: str) -> None:
    with application(options, overrides, _first_job) as hydra:
        hydra.show_info(topic, options.config_name, overrides)


def show_hydra_help(options: Options, parser: ArgumentParser) -> None:
    with application(options, [], _first_job) as hydra:
        hydra.hydra_help(options.config_name, parser, Namespace(overrides=[]))


def complete(request: list[str], options: Options) -> None:
    """`request` is such as install=bash, or the shell's query=bash."""
    with application(options, [], _typed_so_far) as hydra:
        try:
            hydra.shell_completion(options.config_name, request)
        except ValueError as error:
            raise UserError(f"--shell-completion: {' '.join(str(error).split())}") from None


def _typed_so_far(session: Session, words: list[str]) -> DictConfig:
    try:
        return _first_job(session, [word for word in words if "=" in word])
    except UserError as error:  # on which Hydra offers no settings
        raise ConfigCompositionException from error


def _first_job(session: Session, overrides: list[str], resolve: bool = False) -> DictConfig:
    grid = Grid(overrides, session)
    first, *_ = grid.drafts()
    refuse_unknown_keys(grid)
    tree = grid.resolved(first) if resolve else first.tree
    return with_hydra(typed(tree, session.options.registry), grid)
