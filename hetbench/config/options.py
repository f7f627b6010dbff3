"""What a command can choose from: the registered components, and the YAML files."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hetbench.core.component import KINDS
from hetbench.core.errors import UserError
from hetbench.core.local_plugins import load_file
from hetbench.core.registry import Registry

# A wheel has conf inside the package; a checkout has it alongside.
_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
PRIMARY = "config"
# Kinds whose option may hold several components.
PLURAL = ("preprocessor", "metric", "analysis")
# The groups that hetbench itself has. Users may add others.
OWN_GROUPS = (*KINDS, "executor", "experiment")


class Options:
    """Every option of every group: a component's class, or a YAML file.

    `config_name` is the file at which composition starts. `from_python` holds what was passed to
    `hetbench.run`, under names such as `<my_model>` that stand for it in overrides.
    """

    def __init__(
        self, registry: Registry, config_dirs: list[Path], config_name: str = PRIMARY
    ) -> None:
        self.registry, self.config_name = registry, config_name
        self.config_dirs = [folder.expanduser() for folder in config_dirs]
        self.from_python: dict[str, Any] = {}
        self.sessions: dict[tuple[str, ...], Any] = {}  # with what Hydra has read, by search path
        self.groups: dict[str, dict[str, type | Path]] = {
            kind: dict(registry.classes[kind]) for kind in KINDS
        }
        for folder in dict.fromkeys(folder.resolve() for folder in self.folders):
            self._add_files(folder)

    @property
    def folders(self) -> list[Path]:
        return [BUNDLED, *self.registry.config_dirs, *self.config_dirs]

    def _add_files(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UserError(f"The configuration folder {folder} does not exist.")
        for path in sorted(folder.glob("*/*.yaml")):
            if path.parent.name == "hydra" or path.name.startswith(("_", ".")):
                continue
            rival = self.groups.setdefault(path.parent.name, {}).setdefault(path.stem, path)
            if rival != path:  # Hydra would silently take one of the two
                owner = rival if isinstance(rival, Path) else self.registry.owners[rival]
                raise UserError(f"{path} has the name of an option of {owner}. Rename it.")


def plugin_files(overrides: Sequence[str]) -> list[Path]:
    split = (text.lstrip("+").partition("=") for text in overrides)
    listed = {key: value for key, _, value in split}.get("plugins", "")
    names = (name.strip(" '\"") for name in listed.strip("[]").split(","))
    return [Path(name).expanduser() for name in names if name]


def load_options(
    config_dirs: list[Path], overrides: Sequence[str] = (), config_name: str = PRIMARY
) -> Options:
    """Options must exist before anything is composed, so `plugins=[...]` is read here."""
    registry = load_registry(plugin_files(overrides))
    return Options(registry, config_dirs, config_name.removesuffix(".yaml"))


def load_registry(plugins: list[Path]) -> Registry:
    registry = Registry.discover({path.name: load_file(path) for path in plugins})
    for name, reason in registry.broken.items():
        print(f"The plugin {name} could not be loaded, and is left out. {reason}", file=sys.stderr)
    return registry
