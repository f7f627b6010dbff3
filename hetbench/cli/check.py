"""The command `check`: audit the data, and check the configuration, without fitting anything."""

from hetbench.cli.terminal import print_table
from hetbench.config.building import build_data
from hetbench.config.composition import compose_sweep
from hetbench.config.options import Options
from hetbench.core.cohort import Dataset
from hetbench.core.errors import NoOutcome, counted
from hetbench.reporting.audit import audit
from hetbench.running.workbench import Workbench


def check(overrides: list[str], options: Options) -> None:
    keys = {override.partition("=")[0] for override in overrides}
    if any(key.split(".")[0] == "data" for key in keys) and not keys & {"experiment", "generator"}:
        overrides = ["experiment=evaluate", *["data=files"] * ("data.path" in keys), *overrides]
    jobs, workbench = compose_sweep(overrides, options).jobs, Workbench(options.registry)
    data = build_data(jobs[0], options.registry)
    try:
        _show(workbench.sources.dataset(data)[0])
    except NoOutcome:
        _show(data.read_unlabelled())
        raise
    plan = workbench.plan(jobs)
    for line in plan.skipped:
        print(f"Skipped {line}")
    print(f"The configuration is sound: {counted(len(plan.jobs), 'job')}.")


def _show(dataset: Dataset | None) -> None:
    for part in audit(dataset) if dataset else ():
        if isinstance(part, str):
            print(part, flush=True)
        else:
            print()
            print_table(part, most=1000)
            print()
