"""Compose every job of a sweep with Hydra.

Hydra takes 0.1 s per composition, so each option is composed once rather than each job; jobs are
assembled from the options, and values are then set as Hydra sets them.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import product
from math import prod
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import DictConfig, ListConfig, OmegaConf, flag_override, open_dict
from omegaconf.errors import OmegaConfBaseException, ValidationError

from hetbench.config.options import BUNDLED, Options
from hetbench.config.overrides import Axis, read_axis
from hetbench.core.component import KINDS
from hetbench.core.errors import UserError, suggest
from hetbench.core.registry import COMPONENT, OWN_STEPS
from hetbench.core.sweep import COMMAND_KEYS, OPTIONS, Job

MOST_JOBS = 20_000
# Keys whose values leave a study's design as it is.
_INCIDENTAL = (*COMMAND_KEYS, "seed", "replicates", "metric", "data", "hydra")
_ABOUT = ("title", "description", "published")
_INTEGERS = {
    "seed": (0, 2**63),
    "replicates": (1, 10_000_000),
    "max_replicates": (1, 10_000_000),
    "workers": (1, 4096),
    "replay": (0, 10_000_000),
    "interval_splits": (0, 100_000),
}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}

OmegaConf.register_new_resolver(
    "ratio", lambda top, bottom: top / max(bottom, 1e-300), replace=True
)
OmegaConf.register_new_resolver(
    "if_data", lambda data, given, without: without if data == "none" else given, replace=True
)


@dataclass(frozen=True)
class Composition:
    name: str
    about: dict[str, Any]
    jobs: list[Job]
    changed: list[str]


def compose_sweep(overrides: list[str], options: Options) -> Composition:
    options.store_schemas()
    given = {axis.key: axis for axis in (read_axis(text, options) for text in overrides)}
    for key, axis in given.items():
        if key.partition(".")[0] in COMMAND_KEYS and len(axis.choices) > 1:
            raise UserError(f"{key} cannot be swept. Give it one value per command.")
    # Hydra may be running already: under a sweeper, or in the caller's own application.
    with (
        patch.object(GlobalHydra.instance(), "hydra", None),
        hydra.initialize_config_dir(str(BUNDLED), version_base="1.3"),
    ):
        try:
            return _Composer(given, options).compose()
        except (HydraException, OmegaConfBaseException) as error:
            cause = error.__cause__ or error
            raise UserError(f"Cannot compose the configuration: {_first_line(cause)}") from None


class _Composer:
    def __init__(self, given: dict[str, Axis], options: Options) -> None:
        self._given, self._options = given, options
        self._fixed = [options.search_path]
        self._fixed += [str(a.choices[0].input_line) for a in given.values() if a.is_for_hydra]
        self._composed: dict[frozenset[str], tuple[DictConfig, DictConfig]] = {}

    def compose(self) -> Composition:
        first, runtime = self._compose([a.choices[0] for a in self._given.values() if a.is_group])
        params = runtime.sweeper.get("params") or {}
        designed = [read_axis(f"{key}={values}", self._options) for key, values in params.items()]
        axes = {axis.key: axis for axis in designed} | self._given
        baselines = (
            self._given["baselines"].choices[0].value()
            if "baselines" in self._given
            else first.baselines
        )
        if baselines and isinstance(baselines, int | float | dict):
            raise UserError(f"baselines={baselines}: must list models, or be [].")
        if baselines:
            models = (
                [str(c.value()) for c in axes["model"].choices]
                if "model" in axes
                else [runtime.runtime.choices.model]
            )
            axes["model"] = read_axis(
                f"model={','.join(dict.fromkeys([*models, *_listed(baselines)]))}", self._options
            )
        groups = [axis for axis in axes.values() if axis.is_group]
        values = [axis for axis in axes.values() if not (axis.is_group or axis.is_for_hydra)]
        if (count := prod(len(axis.choices) for axis in axes.values())) > MOST_JOBS:
            raise UserError(f"This sweep has {count:,} jobs; the limit is {MOST_JOBS:,}. Split it.")
        swept = [axis.key for axis in designed]
        swept += [key for key, axis in self._given.items() if len(axis.choices) > 1]

        jobs, about, unused = [], {}, {axis.key for axis in values if axis.key in self._given}
        for chosen in product(*(axis.choices for axis in groups)):
            template, names = self._assemble([axis.choices[0] for axis in groups], chosen)
            with open_dict(template):
                about = {key: _plain(template.pop(key)) for key in _ABOUT}
                self._apply_presets(template, _plain(template.pop("presets")))
            # A sweep over one option's setting leaves the other options alone.
            fitting = [a for a in values if self._applies(a, template, a.key in self._given)]
            unused -= {axis.key for axis in fitting}
            # Plain values overwrite the last job's, which saves copying the configuration.
            merging = any(
                c.is_delete() or isinstance(c.value(), dict) for a in fitting for c in a.choices
            )
            for settings in product(*(axis.choices for axis in fitting)):
                config = copy.deepcopy(template) if merging else template
                for setting in settings:
                    _apply(setting, config, names)
                jobs.append(_job(config, names, [*OPTIONS, *swept]))
        for key in unused:
            _apply(self._given[key].choices[0], template, names)  # raises, naming the remedy
        named = {axis.key for axis in designed} | set(OPTIONS)
        changed = [k for k in self._given if k not in named and k.split(".")[0] not in _INCIDENTAL]
        return Composition(runtime.runtime.choices.experiment or "main", about, jobs, changed)

    def _compose(self, choices: Any) -> tuple[DictConfig, DictConfig]:
        """The configuration and Hydra's own, for one option of each group."""
        lines = [str(choice.input_line) for choice in choices]
        if frozenset(lines) not in self._composed:
            config = hydra.compose("config", [*self._fixed, *lines], return_hydra_config=True)
            with open_dict(config):
                runtime = config["hydra"]
                del config["hydra"]
            self._composed[frozenset(lines)] = config, runtime
        return self._composed[frozenset(lines)]

    def _assemble(self, first: list[Override], chosen: Any) -> tuple[DictConfig, dict[str, str]]:
        """The first options' configuration, with each chosen option grafted on."""
        base, runtime = self._compose(first)
        config, names = copy.deepcopy(base), dict(runtime.runtime.choices)
        for position, choice in enumerate(chosen):
            if choice is first[position]:
                continue
            donor, _ = self._compose([*first[:position], choice, *first[position + 1 :]])
            group = choice.key_or_group
            rests = [
                OmegaConf.masked_copy(c, [str(k) for k in c if k != group]) for c in (base, donor)
            ]
            if OmegaConf.to_container(rests[0]) != OmegaConf.to_container(rests[1]):
                config, runtime = self._compose(chosen)  # this option reaches beyond its group
                return copy.deepcopy(config), dict(runtime.runtime.choices)
            with open_dict(config):
                del config[group]
                config[group] = copy.deepcopy(donor[group])
            names[group] = str(choice.value())
        return config, names

    def _applies(self, axis: Axis, config: DictConfig, by_user: bool) -> bool:
        """Whether the key exists; an experiment's also yields to what a named option has set."""
        parent, _, field = axis.key.rpartition(".")
        node = OmegaConf.select(config, parent, throw_on_missing=False) if parent else config
        if (
            axis.choices[0].is_add()
            or axis.choices[0].is_force_add()
            or isinstance(node, ListConfig)
        ):
            return True
        if by_user and isinstance(node, DictConfig) and "_target_" in node and field != "mandatory":
            return True
        if not isinstance(node, DictConfig) or field not in list(node):
            return False
        return (
            by_user or COMPONENT not in node or self._is_default(parent.split(".")[0], node, field)
        )

    def _is_default(self, kind: str, node: DictConfig, field: str) -> bool:
        cls = self._options.registry.classes[kind].get(node[COMPONENT])
        defaults = {declared.name: declared.default for declared in fields(cls)} if cls else {}
        return _plain(node.get(field)) in (defaults.get(field), [], {})

    def _apply_presets(self, config: DictConfig, presets: dict[str, dict[str, Any]]) -> None:
        """Give components the experiment's settings, where their options left the default."""
        for kind in KINDS if presets else ():
            for node in _component_nodes(config[kind]):
                for field, value in presets.get(node[COMPONENT], {}).items():
                    if self._is_default(kind, node, field):
                        with open_dict(node):
                            node[field] = value


def _component_nodes(node: Any) -> Iterator[DictConfig]:
    if isinstance(node, DictConfig) and COMPONENT in node:
        yield node
    elif isinstance(node, DictConfig):
        for key in node:
            yield from _component_nodes(node[key])


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _plain(node: Any) -> Any:
    return OmegaConf.to_container(node) if OmegaConf.is_config(node) else node


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def _apply(setting: Override, config: DictConfig, names: dict[str, str]) -> None:
    key, value, node = setting.key_or_group, setting.value(), config
    *parents, leaf = key.split(".")
    adding = setting.is_add() or setting.is_force_add()
    for depth, part in enumerate([*parents, leaf]):
        known = (
            [str(name) for name in node if name != COMPONENT]
            if isinstance(node, DictConfig)
            else []
        )
        adding |= (
            isinstance(node, DictConfig) and "_target_" in node
        )  # its own class checks the name
        if part not in known and not adding and not isinstance(node, ListConfig):
            raise UserError(f"{key}: {_unknown(part, parents[:depth], node, known, names)}")
        if depth < len(parents):
            node = OmegaConf.select(config, ".".join(parents[: depth + 1]))
    if setting.is_delete():
        with open_dict(node):
            del node[leaf]
        return
    try:
        with flag_override(config, "struct", not isinstance(value, dict)):
            OmegaConf.update(config, key, value, force_add=adding)
    except (ValidationError, TypeError, ValueError):
        current = node.get(leaf) if isinstance(node, DictConfig) else None
        wanted = _TYPE_NAMES.get(type(current), "of the type that `hetbench describe` shows")
        if isinstance(current, ListConfig):
            wanted = "a list in brackets" + f", such as [{value}]" * (not isinstance(value, list))
        raise UserError(f"{setting.input_line}: must be {wanted}.") from None


def _unknown(part: str, path: list[str], node: Any, known: list[str], names: dict[str, str]) -> str:
    if not path:
        return f"there is no such key. {suggest(part, [*known, 'experiment'])}"
    place = ".".join(path)
    owner = f"{place}={names[place]}" if place in names else place
    if isinstance(node, DictConfig) and COMPONENT not in node:
        holders = [
            name for name in known if isinstance(node[name], DictConfig) and part in node[name]
        ]
        if holders:
            return f"{owner} has several members. Did you mean {place}.{holders[-1]}.{part}?"
    if owner == "data=none" or (place, part) == ("data", "path"):
        return f"{owner} reads no files. Add data=files."
    return f"{owner} has no setting {part}. {suggest(part, known)}"


def _adapt_targets(node: dict[str, Any], kind: str) -> dict[str, Any]:
    """An option with a `_target_` is a scikit-learn object, for the component that adapts those."""
    if "_target_" in node:
        own = (
            {OWN_STEPS: _adapt_targets(node.pop(OWN_STEPS, {}), "preprocessor")}
            if kind == "model"
            else {}
        )
        return {COMPONENT: "scikit", "estimator": node} | own
    if COMPONENT in node:
        return node | (
            {OWN_STEPS: _adapt_targets(node[OWN_STEPS], "preprocessor")}
            if OWN_STEPS in node
            else {}
        )
    return {
        key: _adapt_targets(inner, kind) if isinstance(inner, dict) else inner
        for key, inner in node.items()
    }


def _job(config: DictConfig, names: dict[str, str], labels: list[str]) -> Job:
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    for key in (*_INTEGERS, "dry_run", "output", "baselines", "precision", "objective"):
        if key not in resolved:
            raise UserError(f"~{key}: this key cannot be removed. Give it a value instead.")
    resolved["baselines"] = resolved["baselines"] or []
    for key, (low, high) in _INTEGERS.items():
        value = resolved[key]
        if not (
            (type(value) is int and low <= value <= high)
            or (value is None and key in ("workers", "replay"))
        ):
            raise UserError(f"{key}={value}: must be a whole number from {low} to {high:,}.")
    if (precision := resolved["precision"]) is not None and not (
        type(precision) in (int, float) and precision > 0
    ):
        raise UserError(f"precision={precision}: must be a number above 0, such as 0.005.")
    if not isinstance(resolved["dry_run"], bool):
        raise UserError(f"dry_run={resolved['dry_run']}: must be true or false.")
    if not isinstance(resolved["output"], str) or not resolved["output"]:
        raise UserError(f"output={resolved['output']}: must name a folder.")
    found = Job(names, resolved).labelled_by(labels).labels
    for kind in ("preprocessor", "model"):
        resolved[kind] = _adapt_targets(resolved[kind], kind)
    return Job(found, resolved)
