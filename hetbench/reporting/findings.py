"""Run a sweep's analyses, and say what went wrong in it."""

import shlex
from typing import Any

import matplotlib as mpl

from hetbench.core.plotting import STYLE
from hetbench.core.sweep import OPTIONS, Finding, Sweep
from hetbench.reporting.differences import paired_differences
from hetbench.reporting.nested_loop import nested_loops
from hetbench.reporting.published import compare
from hetbench.reporting.tables import label

_MOST_REPORTED_JOBS = 20


def analyze(sweep: Sweep, analyses: dict[str, Any]) -> tuple[list[Finding], list[str]]:
    """The findings, and a message for each analysis that failed; the others still run."""
    findings: list[Finding] = []
    errors = []
    for key, analysis in analyses.items():
        try:
            with mpl.rc_context(STYLE):
                findings.extend(analysis.run(sweep))
        except Exception as error:
            errors.append(f"{key} failed: {type(error).__name__}: {error}")
    tables = {finding.name: finding.table for finding in findings if finding.table is not None}
    published = compare(sweep, tables | {"summary": sweep.summary})
    with mpl.rc_context(STYLE):
        general = [*nested_loops(sweep), paired_differences(sweep)]
    return [f for f in (published, *findings, *general) if f is not None], errors


def job_name(sweep: Sweep, index: int) -> str:
    labels = sweep.jobs[index].labels
    return " ".join(f"{key}={label(labels[key])}" for key in sweep.varying or ["model"])


def replay_command(sweep: Sweep, index: int, replicate: int) -> str:
    pinned = [(key, sweep.jobs[index].labels[key]) for key in sweep.varying]
    words = [
        f"{key}={f'[{value}]'.replace('+', ',') if key in OPTIONS and '+' in value else value}"
        for key, value in pinned
        if value is not None
    ]
    words += ["baselines=[]"] * bool(sweep.config["baselines"])
    return f"{sweep.manifest.command} {shlex.join([*words, f'replay={replicate}'])}"


def problems_of(sweep: Sweep) -> list[str]:
    """One line per job in which code crashed, or which has no result at all."""
    problems, scored = sweep.table("problems"), sweep.summary.groupby("job")["n"].sum()
    lines = []
    for index, own in problems[problems["state"].isin(["failed", "crashed"])].groupby("job"):
        crashes = own[own["state"] == "crashed"]
        if len(crashes) or not scored.get(index, 0):
            worst = (crashes if len(crashes) else own).sort_values("fits").iloc[-1]
            count = f"{worst['fits']} fit{'s' * int(worst['fits'] > 1)}"
            lines.append(
                f"{job_name(sweep, index)}: {count} {worst['state']}: "
                f"{worst['reason']}\n  Replay it: "
                f"{replay_command(sweep, index, worst['first_replicate'])}"
            )
    if len(lines) > _MOST_REPORTED_JOBS:
        rest = len(lines) - _MOST_REPORTED_JOBS
        lines[_MOST_REPORTED_JOBS:] = [f"{rest} more jobs failed; problems.csv lists them all."]
    return lines
