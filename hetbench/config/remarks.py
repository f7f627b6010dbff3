"""Refuse the axes that fit no job, and report those that change nothing.

A remark names keys and never values, since it reaches MLflow.
"""

from omegaconf import OmegaConf

from hetbench.config.files import standard_keys, unused_keys
from hetbench.config.grid import Draft, Grid
from hetbench.config.options import PRIMARY
from hetbench.config.overrides import read_axis
from hetbench.config.resolving import names_mentioned
from hetbench.config.syntax import parse
from hetbench.core.errors import UserError
from hetbench.core.job import COMMAND_KEYS

# Commands restate these to be explicit.
_ROUTINE = (*COMMAND_KEYS, "seed", "replicates")
_HYDRA_KEYS_IN_USE = (
    "hydra.run.dir", "hydra.sweep.dir", "hydra.mode", "hydra.searchpath", "hydra.sweeper",
    "hydra.launcher", "hydra.job.name", "hydra.job.config", "hydra/launcher", "hydra/sweeper",
)  # fmt: skip


def refuse_unknown_keys(grid: Grid) -> None:
    """An experiment's axis may miss the options that the command chose, but not its own."""
    for key, effect in grid.effects.items():
        if effect.refusal is None or effect.applied or effect.yielded:
            continue
        if key in grid.given:
            raise effect.refusal
        as_designed = _as_designed(grid).effects.get(key)
        if as_designed and not (as_designed.applied or as_designed.yielded):
            raise UserError(f"In hydra.sweeper.params, {as_designed.refusal}")


def idle_keys(grid: Grid, drafts: list[Draft]) -> dict[str, str]:
    """The axes that change no job, and why."""
    standard, idle = standard_keys(drafts[0].selection), {}
    for key, effect in grid.effects.items():
        head = key.partition(".")[0]
        if not effect.applied:
            idle[key] = "the chosen options set it themselves, or have no such setting"
        elif head not in standard and not _is_referred_to(head, grid, drafts):
            idle[key] = "no setting of the chosen options refers to it"
        elif not (effect.changed or key in grid.designed or head in _ROUTINE):
            idle[key] = "it has that value already"
    return idle


def remarks_on(overrides: list[str], grid: Grid, first: Draft, idle: dict[str, str]) -> list[str]:
    remarks = [
        f"{'Setting' if key in grid.given else 'The sweep over'} {key} changes nothing: {reason}."
        for key, reason in idle.items()
    ]
    for text in overrides:
        key = parse(text).key_or_group
        if parse(text).is_hydra_override():
            if not key.startswith(_HYDRA_KEYS_IN_USE):
                remarks.append(f"Setting {key} changes nothing: hetbench does not use it.")
        elif (axis := read_axis(text, grid.session)) != grid.given[axis.key]:
            remarks.append(f"{key} is given more than once, and only the last counts.")
    remarks += [
        f"{key} in {path}.yaml changes nothing: no setting refers to it."
        for path, key in unused_keys(first.selection)
        if key not in idle
    ]
    if grid.files["plugins"] and "plugins" not in grid.given:
        remarks.append("plugins in a file changes nothing: name them on the command line.")
    remarks += [
        f"{PRIMARY}.yaml in {folder} is not read. Rename it, and choose it with --config-name."
        for folder in grid.session.options.config_dirs
        if (folder / f"{PRIMARY}.yaml").exists() and grid.session.options.config_name == PRIMARY
    ]
    return list(dict.fromkeys(remarks))


def _as_designed(grid: Grid) -> Grid:
    """The experiment alone, expanded."""
    experiment = grid.given.get("experiment")
    alone = Grid([experiment.line(experiment.values[0])] if experiment else [], grid.session)
    for _ in alone.drafts():
        pass
    return alone


def _is_referred_to(key: str, grid: Grid, drafts: list[Draft]) -> bool:
    folders = [OmegaConf.to_container(grid.hydra.hydra[mode]) for mode in ("run", "sweep")]
    trees = [*folders, *(draft.tree for draft in drafts)]
    return any(key in names_mentioned(tree) for tree in trees)
