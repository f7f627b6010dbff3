"""A scorecard is one sweep: a method and the papers' own, in every design that the method fits."""

import time
from dataclasses import replace
from typing import Any

from hetbench.config.composition import Composition, command_line
from hetbench.config.designs import read_designs
from hetbench.config.options import Options
from hetbench.config.scorecard import Entries, Request, compose_entries, read_request
from hetbench.core.errors import UserError
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import SCORECARD
from hetbench.running.forecast import Forecast
from hetbench.running.progress import Progress
from hetbench.running.sweep import Replay, Results, run_composition
from hetbench.running.workbench import Workbench

_DESCRIPTION = (
    "In each design the method meets the same draws and splits as that paper's own methods, the "
    "baselines. A score is the mean over the design's conditions. This is the {size} size."
)


def run_scorecard(
    words: list[str], options: Options, *, quiet: bool
) -> Results | Forecast | Replay:
    start, request = time.perf_counter(), read_request(words)
    designs, workbench = read_designs(request.designs, options), Workbench(options.registry)
    fitting, unfit = list[Entries](), dict[str, str]()
    with Progress(quiet) as progress:
        for name, design in designs.items():
            progress.stage(f"Checking {name}")
            if not (reason := design.terms(request.kind).unfit):
                entries = compose_entries(name, design, request, options)
                reason = _why_unfit(entries, workbench)
            if reason:
                unfit[name] = reason
            else:
                fitting.append(entries)
        if not fitting:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in unfit.items())
            raise UserError(f"The method fits no design.{reasons}")
        if unfit:  # so that the report does not describe those designs' data
            workbench = Workbench(options.registry)
        estimators = {name: own.terms(request.kind).estimators for name, own in designs.items()}
        analysis = {
            COMPONENT: SCORECARD,
            "compared": request.kind,
            "estimators": {name: listed for name, listed in estimators.items() if listed},
            "unfit": unfit,
        }
        command = command_line([SCORECARD, *words], options)
        composition = _as_one_sweep(fitting, request, analysis, command, options)
        return run_composition(composition, workbench, progress, start)


def _why_unfit(entries: Entries, workbench: Workbench) -> str:
    try:
        workbench.plan(entries.method)
    except UserError as refusal:
        workbench.plan(entries.baselines)  # raises if the mistake is not the method's
        return str(refusal)
    return ""


def _as_one_sweep(
    designs: list[Entries],
    request: Request,
    analysis: dict[str, Any],
    command: str,
    options: Options,
) -> Composition:
    jobs = [job for entries in designs for job in (*entries.method, *entries.baselines)]
    names = dict.fromkeys(job.labels[request.kind] for job in designs[0].method)
    return Composition(
        name=SCORECARD,
        about={
            "title": f"Scorecard of {', '.join(names)}",
            "description": _DESCRIPTION.format(size=request.size),
            "published": [],
        },
        command=command,
        jobs=[replace(job, config=job.config | {"analysis": analysis}) for job in jobs],
        remarks=list(dict.fromkeys(remark for entries in designs for remark in entries.remarks)),
        config_dirs=options.config_dirs,
    )
