"""Say what went wrong in a sweep, and how to replay it."""

import re
import shlex
from typing import Any

import pandas as pd

from hetbench.core.errors import counted
from hetbench.core.job import OPTIONS
from hetbench.core.plotting import label
from hetbench.core.sweep import SCORECARD, Sweep
from hetbench.core.words import OWN_STEPS_LABEL

# The text of an exception or of a Python warning may quote a sample.
QUOTING = ("crashed", "warning")
_MOST_REPORTED_JOBS = 20


def job_name(sweep: Sweep, index: int) -> str:
    labels = sweep.jobs[index].labels
    if sweep.manifest.name == SCORECARD:
        return f"{labels['entry']} in {labels['design']} ({labels['condition']})"
    return " ".join(f"{key}={label(labels[key])}" for key in sweep.varying or ["model"])


def replay_command(sweep: Sweep, index: int, replicate: int) -> str:
    if re.search(r"[=,\[]<", sweep.manifest.command):  # as in model=<mine>, a Python object
        return f"add replay={replicate} to the call of hetbench.run, and raise its result's .crash"
    labels = sweep.jobs[index].labels
    if sweep.manifest.name == SCORECARD:
        return f"{sweep.manifest.command} design={labels['design']} replay={replicate}"
    keys = [key for key in sweep.varying if key != OWN_STEPS_LABEL and labels[key] is not None]
    words = [_override(key, labels[key]) for key in keys]
    if sweep.config["baselines"]:
        words.append("baselines=[]")
    return f"{sweep.manifest.command} {shlex.join([*words, f'replay={replicate}'])}"


def _override(key: str, value: Any) -> str:
    """A chain's label, a+b, is written [a,b]."""
    if key in OPTIONS and "+" in value:
        return f"{key}=[{value.replace('+', ',')}]"
    return f"{key}={value}"


def problems_of(sweep: Sweep) -> list[str]:
    """One line per job in which code crashed, or which has no result at all."""
    problems, scored = sweep.table("problems"), sweep.summary.groupby("job")["n"].sum()
    lines = []
    for index, own in problems[problems["state"].isin(["failed", "crashed"])].groupby("job"):
        crashes = own[own["state"] == "crashed"]
        if len(crashes) or not scored.get(index, 0):
            worst = (crashes if len(crashes) else own).sort_values("fits").iloc[-1]
            line = f"{job_name(sweep, index)}: {counted(worst['fits'], 'fit')} {worst['state']}: "
            line += worst["reason"]
            if sweep.manifest.name != "comparison":  # joined sweeps have no one command
                line += f"\n  Replay it: {replay_command(sweep, index, worst['first_replicate'])}"
            lines.append(line)
    if len(lines) > _MOST_REPORTED_JOBS:
        rest = len(lines) - _MOST_REPORTED_JOBS
        lines[_MOST_REPORTED_JOBS:] = [f"{rest} more jobs failed; problems.csv lists them all."]
    return lines


def problem_table(sweep: Sweep, problems: pd.DataFrame) -> pd.DataFrame:
    """A row for each reason why a fit failed or a score is undefined."""
    rows = []
    for (state, metric, reason), own in problems.groupby(["state", "metric", "reason"], sort=False):
        first, *others = own["job"].unique()
        keys = ["design", "model"] if sweep.manifest.name == SCORECARD else sweep.varying
        where = sweep.words.job(sweep.jobs[first], keys)
        where += f", and {counted(len(others), 'other setting')}" if others else ""
        rows.append((state, metric, reason, int(own["fits"].sum()), where))
    return pd.DataFrame(rows, columns=["kind", "metric", "reason", "fits", "setting"])
