"""The pluggy hooks. Built-in components arrive through them too."""

from collections.abc import Iterable
from pathlib import Path

import pluggy

hookspec = pluggy.HookspecMarker("hetbench")
hookimpl = pluggy.HookimplMarker("hetbench")


@hookspec
def hetbench_components() -> Iterable[type]:  # type: ignore[empty-body]
    """Return classes decorated with `component`. Called once, before any configuration is read.

    A plugin module without this hook offers the components that it defines or imports.
    """


@hookspec
def hetbench_config_dir() -> Path:  # type: ignore[empty-body]
    """Return a folder of Hydra options and experiments, laid out like hetbench's `conf`."""
