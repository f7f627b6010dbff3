"""Say what went wrong in a sweep, and how to replay it."""

import shlex

from hetbench.core.errors import counted
from hetbench.core.plotting import label
from hetbench.core.sweep import OPTIONS, Sweep

_MOST_REPORTED_JOBS = 20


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
            line = f"{job_name(sweep, index)}: {counted(worst['fits'], 'fit')} {worst['state']}: "
            replay = f"\n  Replay it: {replay_command(sweep, index, worst['first_replicate'])}"
            # Joined sweeps have no one command.
            lines.append(line + worst["reason"] + replay * (sweep.manifest.name != "comparison"))
    if len(lines) > _MOST_REPORTED_JOBS:
        rest = len(lines) - _MOST_REPORTED_JOBS
        lines[_MOST_REPORTED_JOBS:] = [f"{rest} more jobs failed; problems.csv lists them all."]
    return lines
