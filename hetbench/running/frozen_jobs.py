"""Adapt a sweep's jobs to models that need no fitting, and to validations that fit only once."""

from dataclasses import replace

from hetbench.config.building import Builder
from hetbench.core.errors import SettingError
from hetbench.core.job import Job
from hetbench.core.registry import COMPONENT, Registry

_WITHOUT_FOLDS = "external"


def adapted(jobs: list[Job], registry: Registry) -> list[Job]:
    """A file of many signatures gives a job for each. On real patients, a model that learns
    nothing is scored on them all, without folds, and a single fit has a single replicate."""
    found = [variant for job in jobs for variant in _variants(job, registry)]
    if found == jobs:
        return jobs
    keys = list(dict.fromkeys(key for job in found for key in job.labels))
    labelled = (job.labelled_by(keys) for job in found)
    return list({repr(job.labels): job for job in labelled}.values())


def _variants(job: Job, registry: Registry) -> list[Job]:
    builder = Builder(registry, job.labels)
    generator, model, validation = (
        builder.build(kind, job.config[kind], kind) for kind in ("generator", "model", "validation")
    )
    if generator.observed and not model.learns and not validation.frozen:
        labels = {k: v for k, v in job.labels.items() if not k.startswith("validation")}
        job = replace(
            job,
            labels={key: labels.get(key) for key in job.labels} | {"validation": _WITHOUT_FOLDS},
            config=job.config | {"validation": {COMPONENT: _WITHOUT_FOLDS}},
        )
    if generator.observed and (validation.frozen or not model.learns):
        job = job.with_settings({"replicates": 1})
    try:
        variants = model.variants()
    except SettingError as error:
        raise error.under("model") from None
    keyed = ({f"model.{name}": value for name, value in own.items()} for own in variants)
    return [job.with_settings(settings) for settings in keyed] or [job]
