"""The built-in components: one folder per kind, one method per file."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import walk_packages

from hetbench.core.hooks import hookimpl
from hetbench.core.registry import components_in


@hookimpl
def hetbench_components() -> Iterator[type]:
    for module in walk_packages(__path__, f"{__name__}."):
        if not module.name.endswith(".conversions"):  # no component, and slow to import
            yield from components_in(import_module(module.name))
