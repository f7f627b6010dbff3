"""Expand a command's and an experiment's axes into one tree of settings per job.

A setting takes its value from the last of these that gives one:

1. the default of the component's class;
2. the experiment's `presets`;
3. the files, in the order of Hydra's defaults list: a named option, and then the experiment;
4. the experiment's sweep, except where a named option has set it, as `lasso` sets `l1_ratio`;
5. the command line. A baseline takes from it only those model settings that no chosen model has,
   so that a penalty meant for the genes does not weaken the clinical model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

from omegaconf import DictConfig

from hetbench.config.assigning import Assigner, NoSuchKey
from hetbench.config.command_keys import baseline_names
from hetbench.config.files import check_files, is_named_option
from hetbench.config.names import label_of
from hetbench.config.nodes import Completer, merged
from hetbench.config.overrides import (
    Axis,
    known_option,
    lines_for_hydra,
    read_axis,
    require_few_enough,
)
from hetbench.config.resolving import resolved
from hetbench.config.session import Selection, Session
from hetbench.config.syntax import parse
from hetbench.config.trees import value_at
from hetbench.core.errors import UserError
from hetbench.core.job import COMMAND_KEYS
from hetbench.core.registry import COMPONENT

# Keys of the files that are not settings of a job.
BESIDE_JOBS = ("hydra", "presets", "published")
_UNSET = object()


@dataclass(frozen=True)
class Draft:
    """One job, before its interpolations are resolved."""

    tree: dict[str, Any]
    selection: Selection
    completer: Completer
    assigned: dict[str, Any] = field(default_factory=dict)  # the value that each axis gave it


@dataclass
class Effect:
    """What an axis has done, over all the jobs so far."""

    applied: bool = False
    changed: bool = False
    yielded: bool = False  # to a named option
    met_chosen: bool = False  # it has set something in a model that is no mere baseline
    refusal: NoSuchKey | None = None


class Grid:
    """`given` holds the command's axes by key, `designed` the experiment's, and `axes` those that
    are in force. `hydra` is Hydra's own configuration, and `files` what the files say."""

    def __init__(self, overrides: list[str], session: Session) -> None:
        self.session = session
        for_jobs = [text for text in overrides if not parse(text).is_hydra_override()]
        self.given = {axis.key: axis for axis in (read_axis(text, session) for text in for_jobs)}
        lines = lines_for_hydra(overrides, session)
        self._for_hydra = [line for line in lines if parse(line).is_hydra_override()]
        first = session.select(lines)
        check_files(first)
        self.files = merged(first.layers)
        self.hydra: DictConfig = session.configuration(lines, overrides)
        self.designed = self._designed_axes()
        self.axes = self.designed | self.given
        for key, axis in self.axes.items():
            if key.partition(".")[0] in (*COMMAND_KEYS, "title") and len(axis.values) > 1:
                raise UserError(f"{key} cannot be swept. Give it one value per command.")
        self._added_baselines: list[str] = []
        self._add_baselines(first)
        require_few_enough(prod(len(axis.values) for axis in self.axes.values()))
        self.effects = {key: Effect() for key, axis in self.axes.items() if not axis.is_group}

    def drafts(self) -> Iterator[Draft]:
        groups = [axis for axis in self.axes.values() if axis.is_group]
        for names in product(*(axis.values for axis in groups)):
            lines = [axis.line(name) for axis, name in zip(groups, names, strict=True)]
            selection = self.session.select([*self._for_hydra, *lines])
            check_files(selection)
            yield from self._drafts_of(selection)

    def resolved(self, draft: Draft) -> dict[str, Any]:
        self.session.announce(self.hydra, draft.selection)
        tree = resolved(draft.tree)
        # An interpolation may have given the name of a component.
        return tree if tree is draft.tree else draft.completer.complete_all(tree)

    def _designed_axes(self) -> dict[str, Axis]:
        axes = {}
        for key, values in (self.hydra.hydra.sweeper.get("params") or {}).items():
            name = key.lstrip("+~")
            axes[name] = self.given.get(name) or read_axis(f"{key}={values}", self.session)
        return axes

    def _add_baselines(self, first: Selection) -> None:
        axis = self.axes.get("baselines")
        names = baseline_names(axis.values[0] if axis else self.files["baselines"])
        if names:
            chosen = self.axes["model"].values if "model" in self.axes else [first.names["model"]]
            models = {label_of(str(name)): name for name in chosen}
            self._added_baselines = [name for name in names if name not in models]
            for name in names:
                models.setdefault(name, known_option("model", name, self.session, "baselines"))
            self.axes["model"] = Axis("model", list(models.values()), is_group=True)

    def _drafts_of(self, selection: Selection) -> list[Draft]:
        files = merged(selection.layers)
        completer = Completer(self.session, files["presets"])
        tree = {key: node for key, node in files.items() if key not in BESIDE_JOBS}
        drafts = [Draft(completer.complete_all(tree), selection, completer)]
        named = merged(filter(is_named_option, selection.layers))
        assigner = Assigner(completer, selection.choices)
        is_baseline = label_of(str(selection.names["model"])) in self._added_baselines
        for key, effect in self.effects.items():
            if is_baseline and effect.met_chosen and key in self.given and key.startswith("model."):
                continue
            if key not in self.given and _sets(named, drafts[0].tree, key):
                effect.yielded = True
            else:
                axis = self.axes[key]
                drafts = [new for old in drafts for new in _along(axis, old, assigner, effect)]
                if key in drafts[0].assigned and not is_baseline:
                    effect.met_chosen = True
        return drafts


def _along(axis: Axis, draft: Draft, assigner: Assigner, effect: Effect) -> list[Draft]:
    """A draft for each of the axis's values; or the same one, if it has no such key."""
    try:
        trees = [assigner.assign(draft.tree, axis, value) for value in axis.values]
    except NoSuchKey as refusal:
        effect.refusal = effect.refusal or refusal
        return [draft]
    effect.applied = True
    effect.changed = effect.changed or any(tree != draft.tree for tree in trees)
    return [
        replace(draft, tree=tree, assigned=draft.assigned | {axis.key: value})
        for tree, value in zip(trees, axis.values, strict=True)
    ]


def _sets(options: dict[str, Any], tree: dict[str, Any], key: str) -> bool:
    """Whether the named options set this key of a component. What a scikit-learn object's file
    sets are only its defaults."""
    owner = value_at(tree, key.rpartition(".")[0])
    is_setting = isinstance(owner, dict) and COMPONENT in owner
    return is_setting and value_at(options, key, _UNSET) is not _UNSET
