"""Finding components by name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, cast

import pluggy

from hetbench.core import hooks
from hetbench.core.component import KINDS
from hetbench.core.errors import UserError

# The key that says which component a configuration node describes.
COMPONENT = "_component_"
# Every model option may hold, under this key, preprocessing steps of its own.
OWN_STEPS = "first"
# A node with this key stands for a Python object in the registry's `objects`.
OBJECT = "_object_"


def components_in(module: ModuleType) -> list[type]:
    classes = (value for value in vars(module).values() if isinstance(value, type))
    return [cls for cls in classes if "component_name" in vars(cls)]


def nodes_in(node: Mapping[str, Any], key: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The components of an option, in order, with their keys: itself, or those it holds."""
    if COMPONENT in node:
        yield key, node
        return
    for name, inner in node.items():
        if not isinstance(inner, Mapping):
            raise UserError(f"{key}.{name}: {key} is a set, so write {key}.MEMBER.{name}.")
        yield from nodes_in(inner, f"{key}.{name}")


@dataclass(frozen=True)
class Registry:
    classes: dict[str, dict[str, type]]
    owners: dict[type, str]
    config_dirs: list[Path]
    broken: dict[str, str]  # why each plugin that failed to load did
    objects: dict[str, Any] = field(default_factory=dict)  # given from Python, by fingerprint

    @classmethod
    def discover(cls, extra: Mapping[str, object] | None = None) -> "Registry":
        """Load the entry points of the group `hetbench`, and any `extra` plugins by name."""
        manager, broken = pluggy.PluginManager("hetbench"), {}
        manager.add_hookspecs(hooks)
        points = sorted(
            entry_points(group="hetbench"), key=lambda p: (p.name != "hetbench", p.name)
        )
        for point in points:
            try:
                _register(manager, point.name, point.load())
            except (Exception, SystemExit) as error:
                broken[point.name] = f"{type(error).__name__}: {error}"
        for name, plugin in (extra or {}).items():
            _register(manager, name, plugin)
        registry = cls({kind: {} for kind in KINDS}, {}, manager.hook.hetbench_config_dir(), broken)
        for offer in manager.hook.hetbench_components.get_hookimpls():
            owner, hook = offer.plugin_name.removesuffix(":scanned"), cast(Any, offer.function)
            try:
                offered = list(hook())
            except Exception as error:
                broken[owner], offered = f"{type(error).__name__}: {error}", []
            for found in offered:
                registry.add(found, owner)
        return registry

    def add(self, cls: Any, owner: str) -> None:
        kind, name = cls.component_kind, cls.component_name
        rival = self.classes[kind].setdefault(name, cls)
        if rival is not cls:
            raise UserError(
                f"The plugins {self.owners[rival]} and {owner} both define {kind}={name}. "
                "Rename one of the two, or uninstall its plugin."
            )
        self.owners.setdefault(cls, owner)


def _register(manager: pluggy.PluginManager, name: str, plugin: Any) -> None:
    manager.register(plugin, name)
    if not hasattr(plugin, "hetbench_components"):
        scan = hooks.hookimpl(lambda: components_in(plugin))
        manager.register(SimpleNamespace(hetbench_components=scan), f"{name}:scanned")
