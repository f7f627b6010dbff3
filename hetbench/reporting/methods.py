"""What was run: a paragraph for a paper, and tables of every setting and code name."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from string import Formatter
from typing import Any

import pandas as pd

from hetbench.core.component import KINDS
from hetbench.core.errors import counted
from hetbench.core.inference.means import ARM
from hetbench.core.job import OPTIONS, Job
from hetbench.core.registry import COMPONENT, OWN_STEPS, nodes_in
from hetbench.core.sweep import SCORECARD, Sweep
from hetbench.core.words import OWN_STEPS_LABEL, capitalized, glossary, label, listed

_MOST_LISTED = 8
# Labels that have sentences of their own. The last two are a scorecard's names for its models.
_TOLD_ELSEWHERE = (*OPTIONS, OWN_STEPS_LABEL, "data", "data.path", "seed", "side", "entry")
# Each value that a setting took, in order of appearance.
Settings = dict[str, dict[str, None]]


def methods_paragraphs(sweep: Sweep) -> list[str]:
    """One paragraph or, for a scorecard, one for each of its designs."""
    if sweep.manifest.name != SCORECARD:
        planned = [job for job in sweep.jobs if not job.purpose]
        return [_paragraph(sweep, planned or sweep.jobs, sweep.manifest.sources)]
    designs: dict[str, list[Job]] = {}
    for job in sweep.jobs:
        designs.setdefault(job.labels["design"], []).append(job)
    return [
        f"{capitalized(name.replace('_', ' '))} design. {_paragraph(sweep, jobs, sources=[])}"
        for name, jobs in designs.items()
    ]


def _paragraph(sweep: Sweep, jobs: list[Job], sources: list[str]) -> str:
    seeds = listed(dict.fromkeys(str(job.config["seed"]) for job in jobs))
    version = sweep.manifest.versions.get("hetbench", "")
    sentences = [
        _on_data(sweep, jobs, sources),
        *_on_recipes(sweep, jobs),
        *_on_validation(sweep, jobs),
        *_on_scores(sweep, jobs),
        f"The analysis used hetbench {version}, with random seed {seeds}.",
    ]
    return " ".join(sentences)


def _on_data(sweep: Sweep, jobs: list[Job], sources: list[str]) -> str:
    data = _some([f"{name} ({facts})" for name, facts in map(data_facts, sources)])
    if jobs[0].observed:
        return f"We analyzed {data or 'one cohort'}."
    basis = f", based on {data}" if data else ""
    return f"We generated {replicates_of(jobs)} of {_options(sweep, jobs, 'generator')}{basis}."


def replicates_of(jobs: list[Job]) -> str:
    counts = [job.config["replicates"] for job in jobs]
    most = counted(max(counts), "replicate")
    return most if min(counts) == max(counts) else f"{min(counts):,} to {most}"


def data_facts(source: str) -> tuple[str, str]:
    """A data set's name and size, from `Dataset.describe`."""
    name, _, rest = source.partition(": ")
    return name, rest.partition(". ")[0].rstrip(".")


def _on_recipes(sweep: Sweep, jobs: list[Job]) -> Iterator[str]:
    if {job.labels["preprocessor"] for job in jobs} != {"none"}:
        several = len({job.labels["preprocessor"] for job in jobs}) > 1
        lead = "The preprocessing methods compared were" if several else "Preprocessing was by"
        yield f"{lead} {_options(sweep, jobs, 'preprocessor')}."
    several = len({job.labels["model"] for job in jobs}) > 1
    lead = "We assessed these models" if several else "We assessed one model"
    yield f"{lead}: {_options(sweep, jobs, 'model')}."
    varied = []
    for key in sweep.varying:
        values = dict.fromkeys(job.labels[key] for job in jobs if job.labels[key] is not None)
        if key not in _TOLD_ELSEWHERE and len(values) > 1:
            levels = _some([sweep.words.value(key, value) for value in values])
            varied.append(f"{sweep.words.key(key)} ({levels})")
    if varied:
        yield f"We varied {'these settings' if varied[1:] else 'one setting'}: {listed(varied)}."


def _on_validation(sweep: Sweep, jobs: list[Job]) -> Iterator[str]:
    yield f"Performance was estimated by {_options(sweep, jobs, 'validation')}."
    refitted = [job for job in jobs if job.observed and not job.frozen]
    if (most := max((job.config["replicates"] for job in refitted), default=1)) > 1:
        yield f"Estimates are means over {most} runs of the validation."
    if leaking := [sweep.words.value("validation", j.labels["validation"]) for j in jobs if j.leak]:
        yield (
            f"For {_some(leaking)}, tuning used all patients beforehand, which makes the "
            "estimates optimistic."
        )
    elif not all(job.frozen for job in jobs):
        steps = "Preprocessing, tuning" if sweep.manifest.tunes else "Preprocessing"
        yield f"{steps} and fitting were repeated in each training set."


def _on_scores(sweep: Sweep, jobs: list[Job]) -> Iterator[str]:
    keys, words = {job.key for job in jobs}, sweep.words
    own = [index for index, job in enumerate(sweep.jobs) if job.key in keys]
    summary = sweep.summary[sweep.summary["job"].isin(own)]
    metrics = []
    for name, times in summary[summary["n"] > 0].groupby("metric", sort=False)["time"]:
        when = words.times(times.dropna().unique())
        metrics.append(words.metric(name) + (f" (at {when})" if when else ""))
    if metrics:
        yield f"We report {listed(metrics)}."
    if not jobs[0].observed:
        yield "Results are means over the replicates, with Monte Carlo standard errors."
    with_interval = [sweep.jobs[job] for job in summary.loc[summary["ci_low"].notna(), "job"]]
    if splits := max(
        (j.config.get("interval_splits", 0) for j in with_interval if not j.frozen), default=0
    ):
        yield (
            "The 95% confidence intervals come from repeating the validation in "
            f"{counted(splits, 'pair')} of disjoint halves of the patients "
            "(Nadeau and Bengio 2003)."
        )
    if any(job.frozen for job in with_interval):
        yield (
            "For a model that was not refitted, 95% confidence intervals come from each "
            "patient's influence on the score."
        )
    if summary[["n_undefined", "n_failed"]].any(axis=None):
        yield "Failed fits and undefined scores were left out of the means."


def _options(sweep: Sweep, jobs: list[Job], kind: str) -> str:
    """Each option of a kind in words, with the settings that a reader needs."""
    by_option: dict[str, list[Job]] = {}
    for job in jobs:
        by_option.setdefault(job.labels[kind], []).append(job)
    texts = []
    for option, own in by_option.items():
        stated = [_stated(sweep, kind, name, used) for name, used in _used(own, kind).items()]
        if kind == "model" and (steps := _own_steps(own)):
            stated.append(f"after {listed(sweep.words.value('preprocessor', s) for s in steps)}")
        if kind == "validation" and (estimates := _estimates(sweep, option)):
            stated.append(f"estimates: {estimates}")
        details = "; ".join(filter(None, stated))
        texts.append(sweep.words.value(kind, option) + (f" ({details})" if details else ""))
    return _some(texts)


def _estimates(sweep: Sweep, validation: str) -> str:
    """What a validation gives, unless its name or its wording says so."""
    estimators = sweep.summary.loc[sweep.summary["validation"] == validation, "estimator"].unique()
    if len(estimators) == 1 and validation.startswith(estimators[0]):
        return ""
    if all(sweep.words.part(validation, estimator) for estimator in estimators):
        return ""
    return listed(sweep.words.value("estimator", estimator) for estimator in estimators)


def _stated(sweep: Sweep, kind: str, name: str, settings: Settings) -> str:
    """The glossary's first wording for which all settings are set. A plugin lists them all."""
    values = {setting: _some(list(own), "or") for setting, own in settings.items()}
    if f"{kind}={name}" in sweep.manifest.foreign:
        return ", ".join(f"{sweep.words.key(f'{kind}.{k}')}: {v}" for k, v in values.items())
    values["regression"] = _regression(sweep, settings)
    if name == "clinical":
        values.setdefault(
            "covariates", listed(sweep.manifest.clinical) or "the clinical covariates"
        )
    for wording in glossary()["methods"].get(f"{kind}={name}", []):
        if all(field in values for _, field, _, _ in Formatter().parse(wording) if field):
            return str(wording.format(**values))
    return ""


def _regression(sweep: Sweep, settings: Settings) -> str:
    """Such as `Cox regression`, if the kind of outcome is known."""
    usual = glossary()["regressions"].get(sweep.manifest.outcome, "regression")
    if sweep.manifest.outcome != "competing":
        return str(usual)
    by_hazard = {"subdistribution": usual, "cause_specific": "cause-specific Cox regression"}
    return listed((by_hazard[own] for own in settings.get("hazard", ["subdistribution"])), "or")


def _some(texts: list[str], last: str = "and") -> str:
    texts = list(dict.fromkeys(texts))
    if len(texts) > _MOST_LISTED:
        return f"{texts[0]}, {texts[1]}, …, {texts[-1]} ({len(texts)} in all)"
    return listed(texts, last)


def _used(jobs: list[Job], kind: str) -> dict[str, Settings]:
    """By component: every value that each of its settings took."""
    used: dict[str, Settings] = {}
    for job in jobs:
        for _, node in nodes_in(job.config[kind], kind):
            _add_settings(used, job, kind, node)
    return used


def _own_steps(jobs: list[Job]) -> dict[str, Settings]:
    used: dict[str, Settings] = {}
    for job in jobs:
        for _, node in nodes_in(job.config["model"][OWN_STEPS], "preprocessor"):
            _add_settings(used, job, "preprocessor", node)
    return used


def _add_settings(used: dict[str, Settings], job: Job, kind: str, node: Mapping[str, Any]) -> None:
    settings = used.setdefault(node[COMPONENT], {})
    for name, value in node.items():
        is_set = name not in (COMPONENT, OWN_STEPS) and value not in (None, [], {})
        if is_set and not job.is_private(f"{kind}.{name}"):
            settings.setdefault(name, {})[_setting_text(value)] = None


def _setting_text(value: Any) -> str:
    """Components that another holds go by their names. config.yaml has their settings."""
    if isinstance(value, dict) and COMPONENT in value:
        return str(value[COMPONENT])
    if isinstance(value, dict) and all(
        isinstance(v, dict) and COMPONENT in v for v in value.values()
    ):
        return ", ".join(value)
    if isinstance(value, list):
        return ", ".join(map(_setting_text, value))
    return f"{value:,}" if type(value) is int else label(value)


def settings_table(sweep: Sweep) -> pd.DataFrame:
    """Each component that was used, with every value that each of its settings took."""
    used = [(kind, _used(sweep.jobs, kind)) for kind in KINDS]
    used.insert(KINDS.index("model"), (OWN_STEPS_LABEL, _own_steps(sweep.jobs)))
    meanings, rows = sweep.manifest.meanings, []
    for kind, components in used:
        for name, settings in components.items():
            meaning = meanings.get(f"{kind.replace(OWN_STEPS_LABEL, 'preprocessor')}={name}", "")
            is_idle = kind == "metric" and meanings and not meaning  # it did not suit the outcome
            if name != "none" and not is_idle:
                texts = (f"{setting} = {_brief(own)}" for setting, own in settings.items())
                rows.append((sweep.words.key(kind), name, meaning, "; ".join(texts)))
    return pd.DataFrame(rows, columns=["kind", "component", "what it is", "settings"])


def _brief(values: Iterable[str]) -> str:
    """A setting may hold data, such as a signature's weights."""
    return textwrap.shorten(" | ".join(values), 300, placeholder=" … (config.yaml has the rest)")


def codes_table(sweep: Sweep) -> pd.DataFrame:
    """The code names that the page puts into words."""
    rows = [
        (capitalized(sweep.words.value(key, value)), f"{key} = {value}")
        for key in [*sweep.labels, *ARM, "metric"]
        for value in sweep.summary[key].dropna().unique()
        if isinstance(value, str) and sweep.words.value(key, value) != value
    ]
    table = pd.DataFrame(rows, columns=["in this report", "in commands and CSV files"])
    return table.drop_duplicates("in this report")
