"""From overrides to jobs. `grid.py` states which value a setting takes."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from hetbench.config.command_keys import baseline_names, check_command_keys
from hetbench.config.files import standard_keys
from hetbench.config.grid import BESIDE_JOBS, Draft, Grid
from hetbench.config.labels import labels_of, with_own_steps
from hetbench.config.options import PRIMARY, Options
from hetbench.config.remarks import idle_keys, refuse_unknown_keys, remarks_on
from hetbench.config.resolving import require_values, typed
from hetbench.config.session import Layer, hydra_session
from hetbench.config.syntax import parse, written
from hetbench.config.trees import value_at
from hetbench.core.errors import UserError
from hetbench.core.job import COMMAND_KEYS, OPTIONS, Job
from hetbench.core.registry import nodes_in

_ABOUT = ("title", "description")
# Keys whose values leave a study's design as it is.
_INCIDENTAL = (*COMMAND_KEYS, *_ABOUT, "seed", "replicates", "metric", "data")
# Of the result tables, in which each swept key becomes a column too.
_COLUMNS = (
    "job", "replicate", "train", "test", "estimator", "time", "value", "n", "mean", "sd", "mcse",
    "state", "reason", "fits", "compared", "first", "second", "difference", "low", "high",
)  # fmt: skip


@dataclass(frozen=True)
class Composition:
    name: str
    about: dict[str, Any]  # the title, the description and the published figures
    command: str
    jobs: list[Job]
    config_dirs: list[Path]  # the user's own
    changed: list[str] = field(default_factory=list)  # keys that depart from the design
    remarks: list[str] = field(default_factory=list)  # on overrides that change nothing
    folder: Path | None = None  # for the sweep's files, if hydra.run.dir or hydra.sweep.dir is set
    launcher: str = "basic"  # of Hydra; `basic` leaves the work to hetbench


def compose_sweep(overrides: list[str], options: Options) -> Composition:
    with hydra_session(options, overrides) as session:
        grid = Grid(overrides, session)
        drafts = list(grid.drafts())
        refuse_unknown_keys(grid)
        jobs, first = with_own_steps(_jobs(grid, drafts)), grid.resolved(drafts[0])
        idle = idle_keys(grid, drafts)
        departures = [k for k in grid.given if k not in (*grid.designed, *OPTIONS, *idle)]
        default_name = "main" if options.config_name == PRIMARY else Path(options.config_name).name
        return Composition(
            name=Path(drafts[0].selection.choices.get("experiment") or default_name).name,
            about={key: str(first[key]) for key in _ABOUT} | {"published": grid.files["published"]},
            command=command_line(overrides, options),
            jobs=jobs,
            changed=[key for key in departures if key.partition(".")[0] not in _INCIDENTAL],
            remarks=remarks_on(overrides, grid, drafts[0], idle),
            folder=_folder(overrides, grid, drafts),
            launcher=str(drafts[0].selection.choices["hydra/launcher"]),
            config_dirs=options.config_dirs,
        )


def with_hydra(tree: dict[str, Any], grid: Grid) -> DictConfig:
    """A job's settings beside Hydra's own, as a Hydra application sees them."""
    return OmegaConf.create({"hydra": grid.hydra.hydra, **tree})


def _jobs(grid: Grid, drafts: list[Draft]) -> list[Job]:
    swept = [key for key, axis in grid.axes.items() if key in grid.designed or len(axis.values) > 1]
    keys = [key for key in [*OPTIONS, *swept] if key not in ("metric", "analysis")]
    for key in set(keys) & set(_COLUMNS):
        raise UserError(
            f"{key} cannot be swept: the results have a column of that name. Rename it."
        )
    needed = set(standard_keys(drafts[0].selection)) - set(BESIDE_JOBS)
    jobs = []
    for draft in drafts:
        for key in needed - draft.tree.keys():
            raise UserError(f"~{key}: this key cannot be removed. Give it a value instead.")
        tree = {key: node for key, node in grid.resolved(draft).items() if key not in _ABOUT}
        config = typed(tree, grid.session.options.registry)
        require_values(config)
        check_command_keys(config)
        config["baselines"] = baseline_names(config["baselines"])
        labels = labels_of(draft, config, keys)
        jobs.append(Job(labels, config, named_metrics=_named_metrics(draft, grid)))
    return jobs


def _named_metrics(draft: Draft, grid: Grid) -> list[str]:
    """The keys of the metrics that the user chose or configured, rather than a shipped set."""
    options = grid.session.options

    def is_shipped_set(layer: Layer) -> bool:
        shipped = [folder for folder in options.folders if folder not in options.config_dirs]
        file = options.groups["metric"].get(layer.parent.removeprefix("metric/"))
        return isinstance(file, Path) and any(file.is_relative_to(f.resolve()) for f in shipped)

    layers = [layer for layer in draft.selection.layers if layer.package.startswith("metric.")]
    from_sets = {layer.package for layer in layers if is_shipped_set(layer)}
    return [
        key
        for key, _ in nodes_in(draft.tree["metric"], "metric")
        if key not in from_sets or any(given.startswith(f"{key}.") for given in grid.given)
    ]


def _folder(overrides: list[str], grid: Grid, drafts: list[Draft]) -> Path | None:
    """If both keys are set, a sweep takes `hydra.sweep.dir` and a lone job `hydra.run.dir`."""
    keys = ["hydra.run.dir", "hydra.sweep.dir"]
    if len(drafts) > 1 or grid.hydra.hydra.mode == RunMode.MULTIRUN:
        keys.reverse()
    given = [parse(text).key_or_group for text in overrides]
    chosen = [key for key in keys if key in given] or [k for k in keys if value_at(grid.files, k)]
    if not chosen:
        return None
    return Path(OmegaConf.select(with_hydra(drafts[0].tree, grid), chosen[0])).expanduser()


def command_line(overrides: list[str], options: Options) -> str:
    flags = [f"--config-dir={folder}" for folder in options.config_dirs]
    if options.config_name != PRIMARY:
        flags.append(f"--config-name={options.config_name}")
    words = ["hetbench", *flags, *overrides]
    for name in options.from_python:  # no shell can give these, so they need no quotes
        words = [word.replace(written(name), name) for word in words]
    return shlex.join(words)
