"""What analyses call their jobs, options and metrics: in words for readers, and in code names."""

import re
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.jobs import differing
from hetbench.components.analyses.scores import at_horizon
from hetbench.core.follow_up import PER_YEAR
from hetbench.core.inference.means import ARM
from hetbench.core.job import Job
from hetbench.core.sweep import Sweep
from hetbench.core.words import OWN_STEPS_LABEL, Words, capitalized

if TYPE_CHECKING:
    from pandas import DataFrame, Series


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
    if part := words.part(given.get("validation"), given.get("estimator")):
        given["validation"] = part
        del given["estimator"]
    if "estimator" in given and str(given.get("validation")).startswith(given["estimator"]):
        del given["estimator"]
    (key, value), *others = given.items()
    name = words.value(key, value) if key in ARM else words.term(key, value)
    return f"{name} ({words.arm(dict(others))})" if others else name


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


def metric_words(sweep: Sweep, metric: str, time: float | None = None) -> str:
    """With the time at which `at_horizon` reads it."""
    rows = at_horizon(sweep.summary[sweep.summary["metric"] == metric], time)
    return sweep.words.metric(metric, rows["time"].max())


def job_words(sweep: Sweep, job: int, ignoring: str | None = None) -> str:
    """A job's name for readers, without the labels of the kind in `ignoring`."""
    keys = [key for key in sweep.varying if key.partition(".")[0] != ignoring]
    return sweep.words.job(sweep.jobs[job], keys)


def job_code(sweep: Sweep, job: int, ignoring: str | None = None) -> str:
    """`job_words` in code names."""
    keys = [key for key in sweep.varying if key.partition(".")[0] != ignoring]
    return ", ".join(_terms(sweep.jobs[job], keys)) or sweep.jobs[job].labels["model"]


def for_file_name(code: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "_", code)


def recipe_names(sweep: Sweep, jobs: list[int]) -> dict[int, str]:
    """In words: each job's model or signature, and whatever else of its recipe differs."""
    keys = [key for key in differing(sweep, jobs) if not key.startswith("validation")]
    names = {}
    for index in jobs:
        job = sweep.jobs[index]
        labels = {"model": job.labels["model"]} | {key: job.labels[key] for key in keys}
        if signature := job.setting("model.signature"):
            labels = {"signature": signature} | labels | {"model": None, "model.signature": None}
        name = option_name(sweep.words, labels)
        names[index] = f"the {name}" if name.endswith((" model", " signature")) else name
    return names


def model_names(sweep: Sweep, jobs: list[int]) -> dict[int, str]:
    """Each job's model or signature, with whatever else tells these jobs apart."""
    named = ("model", "model.signature", "model.recalibrate")
    keys = [key for key in differing(sweep, jobs) if key not in named]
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


def panel_title(words: str, width: int = 38) -> str:
    return textwrap.fill(capitalized(words), width, break_on_hyphens=False)


def axis_unit(unit: str | None, end: float) -> tuple[str | None, float]:
    """Years, if the unit is known and they are enough; and how many of the data's units that is."""
    if unit is not None and end > 3 * PER_YEAR[unit]:
        return "years", PER_YEAR[unit]
    return unit, 1.0
