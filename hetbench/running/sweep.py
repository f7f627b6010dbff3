"""One command from overrides to report: compose, check, run, collect, publish."""

import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import joblib

from hetbench.config.building import build_analyses
from hetbench.config.composition import Composition, compose_sweep
from hetbench.config.launchers import search
from hetbench.config.options import Options, load_registry
from hetbench.core.contracts import Analysis
from hetbench.core.errors import SettingError, UserError, suggest
from hetbench.core.inference.means import OPTIMISTIC
from hetbench.core.sweep import Manifest, Sweep
from hetbench.engine.execution import affordable_workers, replay
from hetbench.engine.plan import Plan, library_versions
from hetbench.engine.tasks import missing_tasks
from hetbench.running.describing import described
from hetbench.running.folders import new_folder, write_config, write_roles
from hetbench.running.forecast import Forecast, forecast
from hetbench.running.launching import fill_store_through_launcher
from hetbench.running.precision import check_precision
from hetbench.running.progress import Progress
from hetbench.running.provenance import keep_inputs
from hetbench.running.rounds import Rounds
from hetbench.running.workbench import Workbench, executor_for, output_of, store_for

if TYPE_CHECKING:
    from pandas import DataFrame

    from hetbench.reporting.mlflow.tracking import Tracked

_JOBS_CHECKED_QUICKLY = 50


@dataclass(frozen=True)
class Results:
    """A finished sweep. `tables` holds the analyses' tables by name, and `answer` their
    conclusions in words, if they draw any.

    `errors` lists what went wrong beyond single fits: jobs without any result, crashes, and
    failures of analyses or tracking.
    """

    sweep: Sweep = field(repr=False)
    summary: "DataFrame" = field(repr=False)
    tables: dict[str, "DataFrame"] = field(repr=False)
    errors: list[str]
    tracked: "Tracked | None"
    answer: list[str]

    @property
    def folder(self) -> Path:
        return self.sweep.folder

    @property
    def tracking_uri(self) -> str | None:
        return self.tracked.uri if self.tracked else None

    @cached_property
    def replicates(self) -> "DataFrame":
        return self.sweep.table("replicates")


@dataclass(frozen=True)
class Replay:
    """One replicate, run in the foreground: why fits failed, and the exception if code crashed."""

    failures: list[str]
    crash: BaseException | None = None


def run_sweep(
    overrides: list[str], options: Options, *, quiet: bool, may_launch: bool = True
) -> Results | Forecast | Replay:
    start = time.perf_counter()
    with Progress(quiet) as progress:
        progress.stage("Checking")
        composition = compose_sweep(overrides, options)
        launch = None
        if may_launch and composition.launcher != "basic":
            launch = partial(fill_store_through_launcher, overrides, options, composition.jobs)
        return run_composition(composition, Workbench(options.registry), progress, start, launch)


def run_composition(
    composition: Composition,
    workbench: Workbench,
    progress: Progress,
    start: float,
    launch: Callable[[], None] | None = None,
) -> Results | Forecast | Replay:
    """`start` is when the command began. `launch` fills the store elsewhere, after the checks."""
    config = composition.jobs[0].config
    if len(composition.jobs) > _JOBS_CHECKED_QUICKLY:
        progress.tell(f"Checking {len(composition.jobs):,} jobs.")
    plan = workbench.plan(composition.jobs)
    if config["replay"] is not None:
        return _replay(plan, config["replay"])
    wanted = config["workers"] or joblib.cpu_count()
    workers = affordable_workers(plan, wanted, chosen=config["workers"] is not None)
    if workers < wanted:
        progress.tell(f"There is memory for {workers} of {wanted} workers.")
    output, store = output_of(config), store_for(config)
    analyses = build_analyses(composition.jobs[0], workbench.registry)
    describe = partial(_manifest, composition)
    _check_sweep(describe(plan), analyses)
    if config["dry_run"]:
        for remark in composition.remarks:
            progress.tell(remark)
        progress.stage("Timing a few fits")
        return forecast(plan, missing_tasks(plan, store, workers), workers)
    try:
        store.create()
    except OSError as error:
        raise UserError(f"output={output}: {error.strerror}. Choose another folder.") from None
    for source in filter(lambda dataset: dataset.source, plan.datasets):
        progress.tell(source.describe())
    if launch is not None:
        launch()
        store = store_for(config | {"recompute": False})
    executor = executor_for(config, workers)
    rounds = Rounds(workbench, store, executor, progress, [*analyses.values()])

    def fill(draft: Path) -> None:
        manifest = rounds.run(plan, describe, draft)
        replace(manifest, seconds=time.perf_counter() - start).write(draft)
        write_config(manifest.jobs, draft)
        write_roles(plan.datasets, draft)
        keep_inputs(plan, composition.config_dirs, draft)

    folder = new_folder(output / composition.name, fill, composition.folder)
    return publish(Sweep.open(folder), workbench, progress)


def _replay(plan: Plan, replicate: int) -> Replay:
    try:
        return Replay(replay(plan, replicate))
    except (Exception, SystemExit) as crash:
        return Replay([], crash)


def run_search(overrides: list[str], options: Options) -> None:
    """Let a sweeper such as Optuna choose jobs. Each of its trials is a sweep."""

    def trial(settings: list[str], objective: str) -> float:
        results = run_sweep([*settings, "baselines=[]"], options, quiet=True, may_launch=False)
        if not isinstance(results, Results):
            raise UserError("A sweeper needs results, so it cannot be used with dry_run or replay.")
        rows = results.summary[results.summary["metric"] == objective]
        if rows.empty:
            remedy = suggest(objective, results.summary["metric"].unique())
            raise UserError(f"objective={objective}: this job has no such metric. {remedy}")
        # Scores on the training samples would reward overfitting.
        return float(rows["mean"][~rows["estimator"].isin(OPTIMISTIC)].mean())

    search(overrides, options, trial)


def republish(folders: list[Path]) -> Results:
    """Publish a finished sweep again, with the plugins that it had. Several are joined first."""
    sweeps = [Sweep.open(folder) for folder in folders]
    sweep = sweeps[0] if len(sweeps) == 1 else join_sweeps(sweeps)
    plugins = [Path(name) for name in sweep.config["plugins"] if Path(name).is_file()]
    with Progress(quiet=False) as progress:
        return publish(sweep, Workbench(load_registry(plugins)), progress)


def join_sweeps(sweeps: list[Sweep]) -> Sweep:
    """A new sweep, in the first one's output folder, that holds the jobs of them all."""
    from hetbench.reporting.merging import merge

    return Sweep.open(new_folder(sweeps[0].output / "comparison", partial(merge, sweeps)))


def _check_sweep(manifest: Manifest, analyses: dict[str, Analysis]) -> None:
    check_precision(manifest)
    for key, analysis in analyses.items():
        try:
            analysis.check(manifest)
        except SettingError as error:
            raise error.under(key) from None


def publish(sweep: Sweep, workbench: Workbench, progress: Progress) -> Results:
    """Analyze, report and track a sweep whose tables are written. Safe to repeat."""
    from hetbench.reporting.findings import analyze
    from hetbench.reporting.mlflow.settings import without_passwords
    from hetbench.reporting.mlflow.tracking import track
    from hetbench.reporting.problems import problems_of
    from hetbench.reporting.report import write_report
    from hetbench.reporting.tables import public_summary

    progress.stage("Writing the report")
    sweep = workbench.attach(sweep)
    findings, errors = analyze(sweep, build_analyses(sweep.jobs[0], workbench.registry))
    errors = problems_of(sweep) + errors
    shareable = write_report(sweep, findings, errors)
    progress.stage("Logging to MLflow")
    tracked = None
    try:
        tracked = track(sweep, shareable)
    except Exception as error:
        reason = without_passwords(str(error)).partition("\n")[0][:300]
        errors.append(
            f"MLflow logging failed ({reason}). The results are safe; log them later with: "
            f"hetbench report {shlex.quote(str(sweep.folder))}"
        )
    tables = {finding.name: finding.table for finding in findings if finding.table is not None}
    answer = [line for finding in findings for line in finding.headline]
    return Results(sweep, public_summary(sweep), tables, errors, tracked, answer)


def _manifest(composition: Composition, plan: Plan) -> Manifest:
    output = output_of(composition.jobs[0].config)
    manifest = Manifest(
        name=composition.name,
        **composition.about,
        command=composition.command,
        output=str(output.resolve()) if composition.folder else "",
        changed=composition.changed,
        jobs=[planned.job for planned in plan.jobs],
        metrics=plan.metrics,
        caveats=composition.remarks + plan.caveats,
        alerts=plan.alerts,
        skipped=plan.skipped,
        sources=[dataset.describe() for dataset in plan.datasets],
        versions={"hetbench": version("hetbench"), **library_versions()},
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
    )
    return described(manifest, plan)
