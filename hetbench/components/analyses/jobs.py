"""Picking out jobs of a sweep, and their cohorts."""

from hetbench.core.cohort import Cohort
from hetbench.core.job import Job, varying_labels
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Sweep

LEAK = "with tune=once the test patients have influenced the model"


def is_baseline(job: Job) -> bool:
    return job.labels["model"] in job.config["baselines"]


def is_refitted(job: Job) -> bool:
    """Whether it is fitted anew in each split of real patients."""
    return job.observed and not job.frozen


def chosen_jobs(sweep: Sweep) -> list[int]:
    """Those that are no baselines or, if there are none, the clinical model's."""
    chosen = [index for index, job in enumerate(sweep.jobs) if not is_baseline(job)]
    return chosen or [k for k, job in enumerate(sweep.jobs) if job.labels["model"] == "clinical"]


def constant_jobs(sweep: Sweep) -> list[int]:
    """Those whose model gives all patients the same prediction."""
    key = f"model.{COMPONENT}"
    return [index for index, job in enumerate(sweep.jobs) if job.setting(key) == "no_covariates"]


def clinical_job(sweep: Sweep, job: int) -> int | None:
    """The clinical model's job on the same patients and splits."""
    own = sweep.jobs[job].labels
    shared = [key for key in sweep.varying if key.partition(".")[0] != "model"]
    for index, other in enumerate(sweep.jobs):
        alike = all(other.labels[key] == own[key] for key in shared)
        if alike and other.labels["model"] == "clinical":
            return index
    return None


def differing(sweep: Sweep, jobs: list[int]) -> list[str]:
    return varying_labels([sweep.jobs[job] for job in jobs]) if jobs else []


def besides_validation(sweep: Sweep) -> list[str]:
    return [key for key in sweep.varying if not key.startswith("validation")]


def with_the_same_patients(sweep: Sweep, jobs: list[int], *also: str) -> dict[str, list[int]]:
    """The jobs in groups that can be compared, by their titles: they differ only in their recipe
    or, unless `also` names it, their validation."""
    free = {"preprocessor", "model", "validation"} - {*also}
    keys = [key for key in differing(sweep, jobs) if key.partition(".")[0] not in free]
    groups: dict[str, list[int]] = {}
    for job in jobs:
        title = sweep.words.arm({key: sweep.jobs[job].labels[key] for key in keys})
        groups.setdefault(title, []).append(job)
    return groups


def whole_cohort(sweep: Sweep, job: int) -> Cohort:
    """A job's first training cohort, without excluded samples."""
    cohort = next(iter(sweep.draw(job).train.values()))
    return cohort if cohort.excluded is None else cohort.take(~cohort.excluded)
