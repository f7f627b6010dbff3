"""`precision=...`: more replicates for the jobs whose Monte Carlo errors are still too large.

Jobs that meet the same draws grow together, so that they stay paired. Each step depends only on
the results so far, and so not on the workers or the store.
"""

import math

from hetbench.core.errors import UserError, counted, suggest
from hetbench.core.job import Job
from hetbench.core.sweep import Manifest, Sweep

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
    for index, (excess, _) in _excesses(sweep).items():
        job = sweep.jobs[index]
        growth = min(max(excess**2, _LEAST_GROWTH), _MOST_GROWTH) if excess > 1 else 1
        done = job.config["replicates"]
        own = _FEWEST if done < _FEWEST else math.ceil(done * growth)
        own = min(own, job.config["max_replicates"])
        wanted[job.draws] = max(wanted.get(job.draws, 0), own)
    return [
        job.with_settings({"replicates": max(wanted.get(job.draws, 0), job.config["replicates"])})
        if not job.frozen
        else job
        for job in sweep.jobs
    ]


def progress_toward(sweep: Sweep) -> list[str]:
    """A remark on whether the precision is met, and otherwise on what stands in the way."""
    if not (excesses := list(_excesses(sweep).values())):
        return []
    excess, metric = max(excesses)
    if excess <= 1:
        return ["The Monte Carlo errors are within the precision that was asked for."]
    missed = counted(sum(own > 1 for own, _ in excesses), "job")
    return [
        f"The precision is not met in {missed}: the Monte Carlo error of {metric} is up to "
        f"{excess:.2g} times too large. Replicates are added up to max_replicates; "
        "objective=METRIC watches only one metric."
    ]


def _excesses(sweep: Sweep) -> dict[int, tuple[float, str]]:
    """Each job's largest standard error over its target, and the metric that has it."""
    excesses = {}
    for index, rows in sweep.summary.groupby("job"):
        config, errors = sweep.jobs[index].config, [(0.0, "")]
        if not config["precision"] or sweep.jobs[index].frozen:
            continue
        for row in rows[rows["n"] > 0].itertuples():
            info = sweep.manifest.metrics[row.metric]
            if row.metric == config["objective"] or (info.direction and not config["objective"]):
                # All scores at one end of the range may only mean that the other end is rare.
                stuck = None not in (info.low, info.high) and row.mean in (info.low, info.high)
                error = 1 / row.n if stuck else row.mcse if row.n > 1 else math.inf
                errors.append((error / config["precision"], row.metric))
        excesses[index] = max(errors)
    return excesses
