"""The command `check`: audit the data, and check the configuration, without fitting anything."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress

from hetbench.cli.terminal import print_table
from hetbench.config.building import build_data
from hetbench.config.composition import compose_sweep
from hetbench.config.options import Options
from hetbench.core.cohort import Assignment, Dataset
from hetbench.core.errors import NoOutcome, UserError, counted, some
from hetbench.reporting.audit import audit
from hetbench.running.workbench import Workbench

_MOST_NAMES, _NAMES_OF_MANY = 500, 20


def check(overrides: list[str], options: Options) -> None:
    keys = {override.partition("=")[0] for override in overrides}
    if any(key.split(".")[0] == "data" for key in keys) and not keys & {"experiment", "generator"}:
        implied = ["data=files"] if "data.path" in keys else []
        overrides = ["experiment=evaluate", *implied, *overrides]
    composition, workbench = compose_sweep(overrides, options), Workbench(options.registry)
    data = build_data(composition.jobs[0], options.registry)
    try:
        _show(workbench.sources.dataset(data)[0])
    except NoOutcome:
        with suppress(UserError):  # the missing outcome is the mistake to report
            _show(data.read_unlabelled())
        raise
    plan = workbench.plan(composition.jobs)
    for remark in composition.remarks:
        print(remark)
    for line in plan.skipped:
        print(f"Skipped {line}")
    print(f"The configuration is sound: {counted(len(plan.jobs), 'job')}.")


def _show(dataset: Dataset | None) -> None:
    if dataset is None:
        return
    for part in audit(dataset):
        if isinstance(part, str):
            print(part, flush=True)
        else:
            print()
            print_table(part, most=1000)
            print()
    for line in _role_lines(dataset.roles):
        print(line, flush=True)


def _role_lines(roles: tuple[Assignment, ...]) -> Iterator[str]:
    """By table, the columns that share a role and a reason."""
    tables: dict[str, dict[tuple[str, str], list[str]]] = {}
    for table, column, role, reason in roles:
        tables.setdefault(table, {}).setdefault((role, reason), []).append(column)
    for table, groups in tables.items():
        whole = [f"{role}: {reason}" for (role, reason), names in groups.items() if names == [""]]
        yield f"\n{table} ({'; '.join(whole)})" if whole else f"\n{table}"
        for (role, reason), names in groups.items():
            if names != [""]:
                listed = some(names, _MOST_NAMES if len(names) <= _MOST_NAMES else _NAMES_OF_MANY)
                yield textwrap.fill(
                    f"{listed} ({reason})",
                    100,
                    initial_indent=f"  {role:<11}",
                    subsequent_indent=" " * 13,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
    if roles:
        yield "\ndata.ignore=[NAME] and data.keep=[NAME] overrule these roles."
