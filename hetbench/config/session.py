"""Hydra, set up for one command.

Hydra's public `compose` takes 0.1 s per job, forgets which file set what, and keeps its options in
a store that the calling application shares. So this file, and no other, uses Hydra's internals;
pyproject.toml caps its version.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml
from hydra import version
from hydra._internal import defaults_list
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import _create_interpolation_map, create_defaults_list
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.default_element import ConfigDefault, GroupDefault
from hydra.core.hydra_config import HydraConfig
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from hetbench.config.names import label_of, list_name, members_of, numbered
from hetbench.config.options import BUNDLED, OWN_GROUPS, PLURAL, Options
from hetbench.config.syntax import parse
from hetbench.core.component import KINDS
from hetbench.core.errors import UserError
from hetbench.core.registry import COMPONENT


@dataclass(frozen=True)
class Layer:
    """One entry of Hydra's defaults list: what `path` says about the key `package`."""

    path: str  # such as model/lasso
    package: str
    parent: str  # the path whose defaults named it
    content: Any


@dataclass(frozen=True)
class Selection:
    """What one option of each group comes to. Later layers win."""

    layers: list[Layer]
    names: dict[str, str | None]  # of the option chosen for each group

    @cached_property
    def choices(self) -> dict[str, str | None]:
        """The names as tables show them."""
        return {group: name and label_of(name) for group, name in self.names.items()}


@contextmanager
def hydra_session(options: Options, overrides: Sequence[str] = ()) -> Iterator["Session"]:
    """Within it, Hydra's errors become `UserError`s. The caller's own Hydra is left as it was."""
    state: tuple[type, ...] = (HydraConfig, JobRuntime, version.VersionBase)
    callers = {cls: Singleton._instances.pop(cls) for cls in state if cls in Singleton._instances}
    try:
        version.setbase("1.3")
        setup_globals()
        JobRuntime().set("name", "hetbench")
        defaults_list._create_interpolation_map = _interpolation_map_if_used
        search_path = tuple(text for text in overrides if text.startswith("hydra.searchpath="))
        if search_path not in options.sessions:
            options.sessions[search_path] = Session(options, list(search_path))
        yield options.sessions[search_path]
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_reason(error)) from None
    finally:
        defaults_list._create_interpolation_map = _create_interpolation_map
        for cls in state:
            Singleton._instances.pop(cls, None)
        Singleton._instances.update(callers)


def _interpolation_map_if_used(overrides: Any, defaults_list: list[Any], self_added: bool) -> Any:
    """Hydra spends three quarters of its time on this map, which only `${...}` defaults read."""
    if any(entry.is_interpolation() for entry in defaults_list):
        return _create_interpolation_map(overrides, defaults_list, self_added)
    return None


class Session:
    def __init__(self, options: Options, search_path: list[str]) -> None:
        self.options = options
        self._loader = _Loader(options)
        _, self._files = self._loader._parse_overrides_and_create_caching_repo(
            options.config_name, search_path
        )
        self._contents: dict[str, Any] = {}
        self._announced: Selection | None = None

    def is_group(self, key: str) -> bool:
        return self._files.group_exists(key)

    def options_of(self, group: str) -> list[str]:
        return self._files.get_group_options(group)

    def has_option(self, group: str, name: str) -> bool:
        return self._files.config_exists(f"{group}/{name}")

    def select(self, lines: Sequence[str], alone: bool = False) -> Selection:
        """`lines` choose options. `alone` leaves out the primary file, and so all other groups."""
        primary = None if alone else self.options.config_name
        parsed = list(map(parse, lines))
        found = create_defaults_list(self._files, primary, parsed, not alone, skip_missing=False)
        layers = [
            Layer(path, entry.package or "", entry.parent or "", content)
            for entry in found.defaults
            if (content := self._content(path := str(entry.config_path))) is not None
        ]
        return Selection(layers, found.overrides.known_choices)

    def _content(self, path: str) -> Any:
        """None for Hydra's own settings."""
        if path not in self._contents:
            loaded: Any = self._files.load_config(path)
            group, _, name = path.rpartition("/")
            if name in self.options.from_python:
                self._contents[path] = self.options.from_python[name]
            elif group.startswith("hydra") and not loaded.path.startswith("file:"):
                self._contents[path] = None
            else:
                self._contents[path] = OmegaConf.to_container(loaded.config)
        return self._contents[path]

    def configuration(self, lines: list[str], overrides: Sequence[str]) -> DictConfig:
        """Hydra's own settings, under the key `hydra`.

        `lines` are those of the `overrides` that Hydra itself applies: options, and its settings.
        """
        config = ConfigLoaderImpl.load_configuration(
            self._loader, self.options.config_name, lines, RunMode.RUN
        )
        for_jobs = [o for o in map(parse, overrides) if not o.is_hydra_override()]
        config.hydra.overrides.task = [o.input_line for o in for_jobs]
        config.hydra.job.override_dirname = _dirname(for_jobs, config)
        return config

    def announce(self, config: Any, selection: Selection) -> None:
        """Let `${hydra:runtime.choices.model}` and the like speak of this selection."""
        if selection is not self._announced:
            self._announced, HydraConfig.instance().cfg = selection, config
            choices = config.hydra.runtime.choices
            with open_dict(choices):
                choices.update(selection.choices)

    def application(
        self, lines_of: Callable[[list[str]], list[str]], compose: Callable[[list[str]], DictConfig]
    ) -> Hydra:
        loader = copy(self._loader)
        loader.lines_of, loader.compose = lines_of, compose
        return Hydra("hetbench", loader)


class _Loader(ConfigLoaderImpl):
    lines_of: Callable[[list[str]], list[str]]
    compose: Callable[[list[str]], DictConfig]

    def __init__(self, options: Options) -> None:
        search_path = create_config_search_path(f"file://{BUNDLED}")
        schema = search_path.get_path().pop()  # Hydra wants it last
        for folder in options.folders[1:]:
            search_path.append("config-dir", f"file://{folder.resolve()}")
        search_path.get_path().append(schema)
        self.config_search_path = search_path
        self.repository = _Repository(search_path, options)

    def load_configuration(self, config_name: Any, overrides: list[str], *_: Any, **__: Any) -> Any:
        return self.compose(overrides)

    def get_group_options(
        self, group_name: str, results_filter: Any = ObjectType.CONFIG, *_: Any, **__: Any
    ) -> list[str]:
        return self.repository.get_group_options(group_name, results_filter)

    def compute_defaults_list(self, config_name: Any, overrides: list[str], run_mode: Any) -> Any:
        return super().compute_defaults_list(config_name, self.lines_of(overrides), run_mode)


class _Repository(ConfigRepository):
    """The files, and the options that are not files: components, lists and Python objects."""

    def __init__(self, search_path: Any, options: Options) -> None:
        self._components = {kind: list(options.registry.classes[kind]) for kind in KINDS}
        self._from_python = set(options.from_python)
        super().__init__(search_path)

    def initialize_sources(self, config_search_path: Any) -> None:
        super().initialize_sources(config_search_path)
        self._is_group: dict[str, bool] = dict.fromkeys(KINDS, True)  # asking the disk is slow

    def group_exists(self, config_path: str) -> bool:
        if config_path not in self._is_group:
            self._is_group[config_path] = super().group_exists(config_path)
        return self._is_group[config_path]

    def config_exists(self, config_path: str) -> bool:
        return self._made_up(config_path) is not None or super().config_exists(config_path)

    def get_group_options(self, group_name: str, results_filter: Any = ObjectType.CONFIG) -> Any:
        names = set(super().get_group_options(group_name, results_filter))
        if results_filter != ObjectType.GROUP:
            names |= set(self._components.get(group_name, ()))
        if results_filter != ObjectType.CONFIG and not group_name:
            names |= set(KINDS)
        return sorted(name for name in names if not name.startswith(("_", ".")))

    def load_config(self, config_path: str) -> ConfigResult | None:
        try:
            loaded = self._made_up(config_path) or super().load_config(config_path)
        except (yaml.YAMLError, OmegaConfBaseException, ValueError, OSError) as error:
            raise UserError(f"Cannot read {config_path}.yaml: {_reason(error)}") from None
        if loaded is not None:
            loaded.is_schema_source = True  # or a caller's schema of the same name would apply
            for entry in loaded.defaults_list or ():
                if isinstance(entry, GroupDefault) and isinstance(entry.value, list):
                    entry.value = list_name(entry.value)
        return loaded

    def _made_up(self, path: str) -> ConfigResult | None:
        group, _, name = path.rpartition("/")
        content, defaults = {}, []
        if name in self._components.get(group, ()):
            content = {COMPONENT: name}
        elif (members := members_of(name)) is not None:
            defaults = _defaults_for(group, members)
        elif name not in self._from_python:
            return None
        return ConfigResult("hetbench", "", OmegaConf.create(content), {"package": None}, defaults)


def _defaults_for(group: str, members: list[str]) -> list[Any]:
    """In a chain or set each member gets its own key. Other groups' members merge, as in Hydra."""
    if group in PLURAL and all(members):
        keys = numbered(map(label_of, members))
        return [ConfigDefault(path=m, package=key) for m, key in zip(members, keys, strict=True)]
    if group in OWN_GROUPS:
        raise UserError(f"{group} takes one option. To compare options, write {group}=a,b.")
    return [ConfigDefault(path=member) for member in members if member]


def _dirname(overrides: list[Override], config: DictConfig) -> str:
    rules = config.hydra.job.config.override_dirname
    return get_overrides_dirname(overrides, rules.exclude_keys, rules.item_sep, rules.kv_sep)


def _reason(error: BaseException) -> str:
    """The message and its cause's, on one line, without what only concerns Hydra's developers."""
    text = str(error).partition("Config search path:")[0]
    lines = [line.strip() for line in text.replace("full_key:", "at").splitlines()]
    kept = [line for line in lines if not line.startswith(("object_type", "reference_type"))]
    cause = _reason(error.__cause__) if error.__cause__ else ""
    message = " ".join(filter(None, kept))
    return message if cause in message else f"{message} {cause}".strip()
