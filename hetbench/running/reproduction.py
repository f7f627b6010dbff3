"""Run the papers' experiments one after another, and keep one page about them all up to date."""

import json
import os
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from hetbench.config.composition import Composition, command_line, compose_sweep
from hetbench.config.designs import QUICK, Paper, key_of, read_papers
from hetbench.config.options import Options
from hetbench.config.reproduction import read_request
from hetbench.core.errors import UserError
from hetbench.engine.plan import Plan
from hetbench.engine.store import write_whole
from hetbench.engine.tasks import missing_tasks
from hetbench.reporting.published import count_figures
from hetbench.reporting.reproduction import Outcome, Overview, PaperOutcomes, write_overview
from hetbench.running.progress import Progress
from hetbench.running.sweep import Results, run_composition
from hetbench.running.timesheet import Sitting, Timesheet, cpu_seconds
from hetbench.running.workbench import Workbench, output_of, store_for

_NAME = "reproduce"


@dataclass(frozen=True)
class _Checked:
    """An experiment that is ready to run. Its sitting so far holds the time of the checks."""

    composition: Composition
    workbench: Workbench
    plan: Plan
    sitting: Sitting
    stand_in: str


def run_reproduction(words: list[str], options: Options, *, quiet: bool) -> Overview:
    """The page also shows the experiments that earlier commands ran at this size."""
    papers = read_papers(options)
    request = read_request(words, papers)
    command = command_line([_NAME, *words], options)
    stand_ins = {n: own.stand_in for p in papers.values() for n, own in p.experiments.items()}
    with Progress(quiet) as progress:
        waiting = []
        for name, overrides in request.commands.items():
            progress.stage(f"Checking {name}")
            waiting.append(_check(name, overrides, stand_ins[name], request.size, options))
        output = output_of(waiting[0].composition.jobs[0].config)
        folder, timesheet = output / _NAME / request.size, Timesheet(output / _NAME / "times")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"output={output}: {error.strerror}. Choose another folder.") from None
        while waiting:  # each is let go when done, since it holds its data
            outcome = _run(waiting.pop(0), folder, timesheet, progress)
            write_whole(_record(folder, outcome.experiment), json.dumps(asdict(outcome)).encode())
            recorded = _recorded(papers, folder)
            overview = write_overview(folder, recorded, request.size == QUICK, command)
    return overview


def _check(name: str, overrides: list[str], stand_in: str, size: str, options: Options) -> _Checked:
    wall, cpu, workbench = time.perf_counter(), cpu_seconds(), Workbench(options.registry)
    try:
        composition = compose_sweep(overrides, options)
        plan = workbench.plan(composition.jobs)
    except UserError as error:
        raise UserError(f"In the experiment {name}: {error}") from None
    keys = [planned.job.key for planned in plan.computations]
    sitting = Sitting(name, size, keys, time.perf_counter() - wall, cpu_seconds() - cpu)
    own_data = "data" not in map(key_of, overrides)
    return _Checked(composition, workbench, plan, sitting, stand_in if own_data else "")


def _run(checked: _Checked, folder: Path, timesheet: Timesheet, progress: Progress) -> Outcome:
    composition, sitting = checked.composition, checked.sitting
    store, earlier = store_for(composition.jobs[0].config), _leading_to(sitting, timesheet)
    timed_keys = {key for other in earlier for key in other.keys}
    untimed = set(sitting.keys) - timed_keys
    sitting.found_untimed = any(store.stored(key, 1).any() for key in untimed)
    own = [other for other in earlier if other.experiment == sitting.experiment]
    reported = any(other.finished and other.size == sitting.size for other in own)
    # Only writing a report again is no part of the reproduction's time.
    repeats = reported and not missing_tasks(checked.plan, store, 1)
    outcome = Outcome(sitting.experiment, composition.command, stand_in=checked.stand_in)
    try:
        with nullcontext() if repeats else timesheet.timing(sitting):
            start = time.perf_counter() - sitting.wall_seconds
            results = run_composition(composition, checked.workbench, progress, start)
        assert isinstance(results, Results)
        outcome = _with_results(outcome, results, folder)
    except Exception as error:
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        outcome = replace(outcome, errors=[f"{kind}{error}"])
        progress.tell(f"{sitting.experiment} failed: {outcome.errors[0]}")
    counted = own if repeats else [*own, sitting]
    return replace(
        outcome,
        sittings=len(counted),
        wall_seconds=sum(each.wall_seconds for each in counted),
        cpu_seconds=sum(each.cpu_seconds for each in counted),
        fully_timed=not any(each.found_untimed for each in counted),
    )


def _leading_to(sitting: Sitting, timesheet: Timesheet) -> list[Sitting]:
    """The earlier sittings whose results this one uses. The full size includes the quick one."""
    keys = set(sitting.keys)
    return [
        other
        for other in timesheet.sittings()
        if other.size in (QUICK, sitting.size) and not keys.isdisjoint(other.keys)
    ]


def _with_results(outcome: Outcome, results: Results, folder: Path) -> Outcome:
    manifest, compared = results.sweep.manifest, results.tables.get("published")
    return replace(
        outcome,
        report=Path(os.path.relpath(results.folder / "report.html", folder)).as_posix(),
        answer=results.answer,
        errors=results.errors,
        sources=manifest.sources,
        caveats=manifest.caveats,
        changed=manifest.changed,
        published=count_figures(manifest.published),
        compared=[] if compared is None else compared.to_dict("records"),
    )


def _record(folder: Path, experiment: str) -> Path:
    return folder / "experiments" / f"{experiment}.json"


def _recorded(papers: dict[str, Paper], folder: Path) -> list[PaperOutcomes]:
    def read(experiment: str) -> Outcome:
        if not (file := _record(folder, experiment)).is_file():
            return Outcome(experiment)
        return Outcome(**json.loads(file.read_text(encoding="utf-8")))

    return [
        PaperOutcomes(name, paper.citation, paper.found, list(map(read, paper.experiments)))
        for name, paper in papers.items()
    ]
