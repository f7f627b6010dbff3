"""What a sweep's record keeps of its components, so that a report can speak of them in words."""

import inspect
from dataclasses import replace

from hetbench.core.cohort import TIMED
from hetbench.core.contracts import Component
from hetbench.core.follow_up import PER_YEAR
from hetbench.core.sweep import Manifest
from hetbench.engine.plan import Plan


def described(manifest: Manifest, plan: Plan) -> Manifest:
    workflows = [planned.workflow for planned in plan.jobs]
    kinds = {type(part): part for workflow in workflows for part in workflow.components}
    metrics = {}
    for name, info in manifest.metrics.items():
        used = [workflow.metrics[name] for workflow in workflows if name in workflow.metrics]
        horizons = {None if metric.times else metric.horizon for metric in used}
        metrics[name] = replace(info, horizon=horizons.pop() if len(horizons) == 1 else None)
    observed = all(planned.job.observed for planned in plan.jobs)
    outcomes = {
        outcome.kind
        for data in plan.datasets
        for outcome in [data.cohort.labels, *data.endpoints.values()]
        if observed and outcome is not None
    }
    clinical = {data.cohort.clinical_covariates for data in plan.datasets}
    return replace(
        manifest,
        outcome=outcomes.pop() if len(outcomes) == 1 else None,
        clinical=list(clinical.pop()) if observed and len(clinical) == 1 else [],
        tunes=any(workflow.recipe.tunes for workflow in workflows),
        metrics=metrics,
        time_unit=_time_unit(plan),
        words={code: text for part in kinds.values() for code, text in part.report_words.items()},
        meanings={_name(part): _summary(kind) for kind, part in kinds.items()},
        foreign=[_name(part) for part in kinds.values() if part.is_foreign],
        data_notes=[plan.about(data, note) for data in plan.datasets for note in data.remarks],
    )


def _name(part: Component) -> str:
    return f"{part.component_kind}={part.component_name}"


def _summary(kind: type) -> str:
    return inspect.cleandoc(kind.__doc__ or "").partition("\n")[0]


def _time_unit(plan: Plan) -> str | None:
    units = {planned.workflow.generator.time_unit for planned in plan.jobs}
    if units == {None}:
        outcomes = [dataset.cohort.labels for dataset in plan.datasets]
        units = {own.unit for own in outcomes if own is not None and own.kind in TIMED}
    return units.pop() if len(units) == 1 and units <= PER_YEAR.keys() else None
