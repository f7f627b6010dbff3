"""A job's recipe, fitted to its whole first cohort."""

from collections.abc import Mapping
from functools import partial

from hetbench.core.attempt import Guard
from hetbench.core.pipeline import for_test_samples
from hetbench.core.saved_model import SavedModel
from hetbench.core.training import Trainer
from hetbench.engine.execution import Executor
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.supply import Source
from hetbench.engine.workers import Errand


def final_fit(plan: Plan, executor: Executor) -> SavedModel | str:
    """The fitted recipe of a plan's only job, or the reason why there is none."""
    (planned,) = plan.jobs
    if any(step.at_test == "refit" for step in planned.recipe.steps):
        return "a step with at_test=refit is not frozen"
    errand = Errand(partial(_fit, planned), frozenset({planned.source_key}))
    ((_, fitted),) = executor.run([errand], plan.sources, plan.jobs)
    return fitted


def _fit(planned: Planned, sources: Mapping[str, Source], guard: Guard) -> SavedModel | str:
    source, recipe, workflow = sources[planned.source_key], planned.recipe, planned.workflow
    name, cohort = next(iter(source.draw(0).train.items()))
    trained = Trainer(name, cohort, source.streams(0), guard).fit_whole(recipe)
    if not trained.attempt.ok:
        return trained.attempt.reason
    horizons = [metric.horizon for metric in workflow.metrics.values()]
    horizons += [recorder.horizon for recorder in workflow.recorders.values()]
    transforms = for_test_samples(recipe.steps, trained.transforms)
    return SavedModel.of(
        transforms, trained.attempt.value, cohort, next(filter(None, horizons), None)
    )
