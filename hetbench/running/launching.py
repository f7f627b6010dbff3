"""Fill the store through one of Hydra's launchers, such as submitit on a cluster."""

from dataclasses import replace
from pathlib import Path

from hetbench.config.launchers import launch
from hetbench.config.options import Options, load_registry
from hetbench.core.errors import Inapplicable
from hetbench.core.job import Job
from hetbench.core.registry import Registry
from hetbench.engine.execution import execute
from hetbench.engine.tasks import missing_tasks
from hetbench.running.workbench import Workbench, executor_for, output_of, store_for


def fill_store_through_launcher(overrides: list[str], options: Options, jobs: list[Job]) -> None:
    """Jobs that meet the same cohorts form one Hydra job."""
    by_draws: dict[str, list[Job]] = {}
    for job in jobs:
        by_draws.setdefault(job.draws, []).append(job)
    groups, output = list(by_draws.values()), output_of(jobs[0].config)
    launch(overrides, options, output, len(groups), lambda part: _compute(groups[part], options))


def _compute(jobs: list[Job], options: Options) -> None:
    """In this process, unless `workers` says otherwise."""
    config = jobs[0].config
    try:
        plan = Workbench(_reloaded(options.registry, config["plugins"])).plan(jobs)
    except Inapplicable:
        return
    store, workers = store_for(config), config["workers"] or 1
    tasks = missing_tasks(plan, store, workers)
    execute(tasks, plan, store, executor_for(config, workers), lambda _: None)


def _reloaded(sent: Registry, plugins: list[str]) -> Registry:
    """A plugin's results are keyed by its file, which a pickled copy of its classes has lost.
    Only what came from Python is taken as it was sent."""
    loaded = load_registry([Path(name) for name in plugins])
    classes = {kind: sent.classes[kind] | loaded.classes[kind] for kind in sent.classes}
    return replace(sent, classes=classes)
