"""`precision=...`: more replicates for the jobs whose Monte Carlo errors are still too large.

Jobs that meet the same draws grow together, so that they stay paired. Each step depends only on
the results so far, and so not on the workers or the store.
"""

import math

from hetbench.core.errors import UserError, counted, suggest
from hetbench.core.sweep import Job, Manifest, Sweep

# With fewer, a standard error that is small by luck would stop the run, and intervals cover less.
_FEWEST = 50
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 10


def check_precision(manifest: Manifest) -> None:
    for job in manifest.jobs:
        objective = job.config["objective"]
        if job.config["precision"] and objective not in (None, *manifest.metrics):
            remedy = suggest(objective, manifest.metrics)
            raise UserError(f"objective={objective}: this sweep has no such metric. {remedy}")


def topped_up(sweep: Sweep) -> list[Job]:
    """The sweep's jobs, with the replicates that they seem to need."""
    wanted: dict[str, int] = {}
    for index, excess in _excesses(sweep).items():
        job = sweep.jobs[index]
        growth = min(max(excess**2, _LEAST_GROWTH), _MOST_GROWTH) if excess > 1 else 1
        done = job.config["replicates"]
        own = _FEWEST if done < _FEWEST else math.ceil(done * growth)
        own = min(own, job.config["max_replicates"])
        wanted[job.draws] = max(wanted.get(job.draws, 0), own)
    return [
        job.with_settings({"replicates": max(wanted.get(job.draws, 0), job.config["replicates"])})
        for job in sweep.jobs
    ]


def shortfalls(sweep: Sweep) -> list[str]:
    """A remark on the jobs that reached the cap first."""
    missed = [excess for excess in _excesses(sweep).values() if excess > 1]
    if not missed:
        return []
    return [
        f"{counted(len(missed), 'job')} stopped at max_replicates, with Monte Carlo errors of up "
        f"to {max(missed):.2g} times the precision. Raise max_replicates, or name the one metric "
        "that matters with objective=..."
    ]


def _excesses(sweep: Sweep) -> dict[int, float]:
    """Each job's largest standard error, over its target."""
    excesses = {}
    for index, rows in sweep.summary.groupby("job"):
        config, errors = sweep.jobs[index].config, [0.0]
        if not config["precision"]:
            continue
        for row in rows[rows["n"] > 0].itertuples():
            info = sweep.manifest.metrics[row.metric]
            if row.metric == config["objective"] or (info.direction and not config["objective"]):
                # All scores at one end of the range may only mean that the other end is rare.
                stuck = None not in (info.low, info.high) and row.mean in (info.low, info.high)
                errors.append(1 / row.n if stuck else row.mcse if row.n > 1 else math.inf)
        excesses[index] = max(errors) / config["precision"]
    return excesses
