"""Table handling that several analyses need."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hetbench.core.cohort import Cohort
from hetbench.core.errors import SettingError, suggest
from hetbench.core.follow_up import PER_YEAR
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import OWN_STEPS_LABEL, Job, Manifest, Sweep
from hetbench.core.words import Words, capitalized

if TYPE_CHECKING:
    from pandas import DataFrame, Series

LEAK = "with tune=once the test patients have influenced the model"
ARM = ["train", "test", "estimator"]
_MOST_GROUPS = 3


def at_horizon(rows: "DataFrame", time: float | None) -> "DataFrame":
    """Scalar metrics, and each curve at its time nearest to `time`, or else at its last."""
    distance = -rows["time"] if time is None else (rows["time"] - time).abs()
    nearest = distance.groupby(rows["metric"]).transform("min")
    return rows[rows["time"].isna() | (distance == nearest)]


def add_labels(
    table: "DataFrame", sweep: Sweep, job: int, keys: list[str] | None = None
) -> "DataFrame":
    """Put the labels that vary in the sweep in front of one job's table."""
    table = table.copy()
    for position, key in enumerate(sweep.varying if keys is None else keys):
        table.insert(position, key, sweep.jobs[job].labels[key])
    return table


def method_names(rows: "DataFrame") -> "Series":
    """The validation, and its estimator and swept settings where these add anything."""
    validation = rows.get("validation", rows["estimator"])
    implied = list(map(str.startswith, validation, rows["estimator"]))
    names = validation.where(implied, validation + " " + rows["estimator"])
    for key in [key for key in rows if key.startswith("validation.")]:
        names += (f" {key.partition('.')[2]}=" + rows[key].astype(str)).where(rows[key].notna(), "")
    return names


def method_words(rows: "DataFrame", words: Words) -> list[str]:
    """`method_names` in words."""
    labels = rows[option_keys(list(rows), "validation")]
    return [option_name(words, own) for own in labels.to_dict("records")]


def option_keys(keys: list[str], kind: str) -> list[str]:
    """Those that tell options of this kind apart: `model` and `model.l1_ratio`, for example."""
    own = [key for key in keys if key == kind or key.startswith(f"{kind}.")]
    own.sort(key=lambda key: key != kind)
    return [*own, "estimator"] if kind == "validation" and "estimator" in keys else own


def option_name(words: Words, labels: Mapping[str, Any]) -> str:
    """In words, for a list of names: the first label, with the others in brackets."""
    if not (given := {k: v for k, v in labels.items() if v is not None and v == v}):
        return "the default"
    if given.get(OWN_STEPS_LABEL) == "none" and len(given) > 1:
        del given[OWN_STEPS_LABEL]
    if "estimator" in given and str(given.get("validation")).startswith(given["estimator"]):
        del given["estimator"]
    (key, value), *others = given.items()
    name = words.value(key, value) if key in ARM else words.term(key, value)
    return f"{name} ({words.arm(dict(others))})" if others else name


def metric_words(sweep: Sweep, metric: str, time: float | None = None) -> str:
    """With the time at which `at_horizon` reads it."""
    rows = at_horizon(sweep.summary[sweep.summary["metric"] == metric], time)
    return sweep.words.metric(metric, rows["time"].max())


def besides_validation(sweep: Sweep) -> list[str]:
    return [key for key in sweep.varying if not key.startswith("validation")]


def whole_cohort(sweep: Sweep, job: int) -> Cohort:
    """A job's first training cohort, without excluded samples."""
    cohort = next(iter(sweep.draw(job).train.values()))
    return cohort if cohort.excluded is None else cohort.take(~cohort.excluded)


def leading_metric(sweep: Sweep) -> str:
    """The first scalar metric of which more is better, or else the first of all."""
    curves = set(sweep.summary.loc[sweep.summary["time"].notna(), "metric"])
    metrics = sweep.manifest.metrics
    ranking = (
        name for name, info in metrics.items() if info.direction == "higher" and name not in curves
    )
    return next(ranking, next(iter(metrics)))


def check_metric(metric: str, manifest: Manifest) -> None:
    """The sweep must score this metric, and it must have a direction."""
    directed = [name for name, info in manifest.metrics.items() if info.direction]
    if metric not in directed:
        remedy = (
            f"{suggest(metric, directed)} Or, if it applies to these data, add it with metric=..."
        )
        raise SettingError("metric", metric, f"this sweep has no such score. {remedy}")


def job_words(sweep: Sweep, job: int, ignoring: str | None = None) -> str:
    """A job's name for readers, without the labels of the kind in `ignoring`."""
    keys = [key for key in sweep.varying if key.partition(".")[0] != ignoring]
    return sweep.words.job(sweep.jobs[job], keys)


def axis_unit(unit: str | None, end: float) -> tuple[str | None, float]:
    """Years, if the unit is known and they are enough; and how many of the data's units that is."""
    if unit is not None and end > 3 * PER_YEAR[unit]:
        return "years", PER_YEAR[unit]
    return unit, 1.0


def panel_title(words: str, width: int = 38) -> str:
    return textwrap.fill(capitalized(words), width, break_on_hyphens=False)


def job_title(sweep: Sweep, job: int, ignoring: str | None = None) -> str:
    """The same in code names, for files."""
    keys = [key for key in sweep.varying if key.partition(".")[0] != ignoring]
    return ", ".join(_terms(sweep.jobs[job], keys)) or sweep.jobs[job].labels["model"]


def is_baseline(job: Job) -> bool:
    return job.labels["model"] in job.config["baselines"]


def is_refitted(job: Job) -> bool:
    """Whether it is fitted anew in each split of real patients."""
    return job.observed and not job.frozen


def constant_jobs(sweep: Sweep) -> list[int]:
    """Those whose model gives all patients the same prediction."""
    key = f"model.{COMPONENT}"
    return [index for index, job in enumerate(sweep.jobs) if job.setting(key) == "no_covariates"]


def chosen_jobs(sweep: Sweep) -> list[int]:
    """Those that are no baselines or, if there are none, the clinical model's."""
    chosen = [index for index, job in enumerate(sweep.jobs) if not is_baseline(job)]
    return chosen or [k for k, job in enumerate(sweep.jobs) if job.labels["model"] == "clinical"]


def with_the_same_patients(sweep: Sweep, jobs: list[int], *also: str) -> dict[str, list[int]]:
    """The jobs in groups that can be compared, by their titles: they differ only in their recipe
    or, unless `also` names it, their validation."""
    free = {"preprocessor", "model", "validation"} - {*also}
    keys = [key for key in _differing(sweep, jobs) if key.partition(".")[0] not in free]
    groups: dict[str, list[int]] = {}
    for job in jobs:
        title = sweep.words.arm({key: sweep.jobs[job].labels[key] for key in keys})
        groups.setdefault(title, []).append(job)
    return groups


def titled_answers(groups: Mapping[str, Any], table: str) -> list[str]:
    """The `answers()` of the first few groups, each under its title if it has one."""
    lines: list[str] = []
    for title, group in list(groups.items())[:_MOST_GROUPS]:
        lines += [f"{capitalized(title)}:", *group.answers()] if title else group.answers()
    if len(groups) > _MOST_GROUPS:
        lines.append(f"{table}.csv has the scores for {len(groups) - _MOST_GROUPS} more.")
    return lines


def recipe_names(sweep: Sweep, jobs: list[int]) -> dict[int, str]:
    """In words: each job's model or signature, and whatever else of its recipe differs."""
    keys = [key for key in _differing(sweep, jobs) if not key.startswith("validation")]
    names = {}
    for index in jobs:
        job = sweep.jobs[index]
        labels = {"model": job.labels["model"]} | {key: job.labels[key] for key in keys}
        if signature := job.setting("model.signature"):
            labels = {"signature": signature} | labels | {"model": None, "model.signature": None}
        name = option_name(sweep.words, labels)
        names[index] = f"the {name}" if name.endswith((" model", " signature")) else name
    return names


def _differing(sweep: Sweep, jobs: list[int]) -> list[str]:
    return [key for key in sweep.varying if len({sweep.jobs[j].labels[key] for j in jobs}) > 1]


def clinical_job(sweep: Sweep, job: int) -> int | None:
    """The clinical model's job on the same patients and splits."""
    own = sweep.jobs[job].labels
    shared = [key for key in sweep.varying if key.partition(".")[0] != "model"]
    for index, other in enumerate(sweep.jobs):
        alike = all(other.labels[key] == own[key] for key in shared)
        if alike and other.labels["model"] == "clinical":
            return index
    return None


def model_names(sweep: Sweep, jobs: list[int]) -> dict[int, str]:
    """Each job's model or signature, with whatever else tells these jobs apart."""
    named = ("model", "model.signature", "model.recalibrate")
    keys = [key for key in _differing(sweep, jobs) if key not in named]
    names = {}
    for index in jobs:
        job = sweep.jobs[index]
        name = str(job.setting("model.signature") or job.labels["model"])
        if job.setting("model.recalibrate"):
            name += " (recalibrated)"
        names[index] = ", ".join([name, *_terms(job, keys)])
    return names


def _terms(job: Job, keys: list[str]) -> list[str]:
    labels = {key: job.labels[key] for key in keys if job.labels[key] is not None}
    return [
        value if isinstance(value, str) else f"{key.split('.')[-1]}={value}"
        for key, value in labels.items()
    ]
