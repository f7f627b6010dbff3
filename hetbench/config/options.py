"""The Hydra options: one typed node per registered component, and the YAML files."""

import sys
from collections.abc import Sequence
from dataclasses import MISSING, field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from hetbench.core.component import KINDS, settings_of, without_none
from hetbench.core.errors import UserError
from hetbench.core.local_plugins import load_file
from hetbench.core.registry import COMPONENT, OWN_STEPS, Registry

# A wheel has conf inside the package; a checkout has it alongside.
_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
# Kinds whose option may hold several components.
PLURAL = ("preprocessor", "metric", "analysis")


class Options:
    """Every option of every group: a component's class, or a YAML file."""

    def __init__(self, registry: Registry, config_dirs: list[Path]) -> None:
        self.registry, self.extra_dirs = registry, [*registry.config_dirs, *config_dirs]
        self.groups: dict[str, dict[str, type | Path]] = {
            k: dict(registry.classes[k]) for k in KINDS
        }
        for folder in [BUNDLED, *self.extra_dirs]:
            if not folder.is_dir():
                raise UserError(f"The configuration folder {folder} does not exist.")
            for path in sorted(folder.glob("*/*.yaml")):
                if path.parent.name == "hydra" or path.name.startswith("_"):
                    continue
                rival = self.groups.setdefault(path.parent.name, {}).setdefault(path.stem, path)
                if rival != path:  # Hydra would silently take one of the two
                    owner = rival if isinstance(rival, Path) else registry.owners[rival]
                    raise UserError(f"{path} has the name of an option of {owner}. Rename it.")

    @property
    def search_path(self) -> str:
        folders = ",".join(f"'file://{folder.resolve()}'" for folder in self.extra_dirs)
        return f"hydra.searchpath=[{folders}]"

    def store_schemas(self) -> None:
        from hydra.core.config_store import ConfigStore

        for kind, classes in self.registry.classes.items():
            for name, cls in classes.items():
                ConfigStore.instance().store(name, _schema(name, cls), kind, provider="hetbench")

    def store_combination(self, kind: str, names: list[str]) -> str:
        """Make `kind=[a,b]` an option that holds both, in order, and return its name."""
        from hydra.core.config_store import ConfigStore

        name = "+".join(names)
        ConfigStore.instance().store(name, {"defaults": [f"{n}@{n}" for n in names]}, kind)
        return name


def plugin_files(overrides: Sequence[str]) -> list[Path]:
    listed = [text.partition("=")[2] for text in overrides if text.startswith("plugins=")][-1:]
    names = (name.strip(" '\"") for text in listed for name in text.strip("[]").split(","))
    return [Path(name).expanduser() for name in names if name]


def load_options(config_dirs: list[Path], overrides: Sequence[str] = ()) -> Options:
    """Options must exist before anything is composed, so `plugins=[...]` is read here."""
    registry = Registry.discover({path.name: load_file(path) for path in plugin_files(overrides)})
    for name, reason in registry.broken.items():
        print(f"The plugin {name} could not be loaded, and is left out. {reason}", file=sys.stderr)
    return Options(registry, config_dirs)


def _schema(name: str, cls: type) -> type:
    """A mutable twin of a component, in the types that OmegaConf knows."""
    entries: list[Any] = [(COMPONENT, str, name)]
    for declared in fields(cls):
        default: Any = declared.default
        if declared.default_factory is not MISSING:
            default = field(default_factory=declared.default_factory)
        elif isinstance(default, tuple):
            default = field(default_factory=lambda items=default: list(items))  # type: ignore[misc]
        annotation = _plain(settings_of(cls)[declared.name])
        entries.append((declared.name, annotation, "???" if default is MISSING else default))
    if getattr(cls, "component_kind", "") == "model":
        entries.append((OWN_STEPS, dict[str, Any], field(default_factory=dict)))
    return make_dataclass(name, entries)


def _plain(annotation: Any) -> Any:
    required = without_none(annotation)
    if required is not annotation:
        return Any if _plain(required) is Any else _plain(required) | None
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _plain(arguments[0])
    if origin is Literal:
        return str
    if origin is tuple:
        return list[_plain(arguments[0])]  # type: ignore[misc]
    if origin is dict:
        return dict[str, _plain(arguments[1])]  # type: ignore[misc]
    return annotation if annotation in (int, float, bool, str) else Any
