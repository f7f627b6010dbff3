"""A job's fits, made again for its analyses. Equal training sets give equal fits."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hetbench.core.attempt import Attempt, Guard
from hetbench.core.errors import FitFailed
from hetbench.core.pipeline import PipelineFit, for_test_samples
from hetbench.core.resampling import all_splits
from hetbench.core.saved_model import SavedModel
from hetbench.core.training import Trainer
from hetbench.core.workflow import Fitted
from hetbench.engine.execution import Executor
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.supply import Source
from hetbench.engine.workers import Errand

Work = Callable[[list[Fitted]], Any]


def final_fit(plan: Plan, executor: Executor) -> SavedModel | str:
    """The fitted recipe of a plan's only job, or the reason why there is none.

    It is fitted to the whole first cohort or, in a frozen validation, is the very fit validated.
    """
    (planned,) = plan.jobs
    if any(step.at_test == "refit" for step in planned.recipe.steps):
        return "a step with at_test=refit is not frozen"
    task = partial(_revisit, _save_frozen) if planned.job.frozen else _fit_whole
    attempt = _run(task, plan, executor)
    return attempt.value if attempt.ok else attempt.reason


def revisit(plan: Plan, executor: Executor, work: Work) -> Any:
    """What `work` makes of the first replicate's fits. It runs wherever the job's code may run."""
    attempt = _run(partial(_revisit, work), plan, executor)
    if not attempt.ok:
        raise (RuntimeError if attempt.state == "crashed" else FitFailed)(attempt.reason)
    return attempt.value


def _run(task: Callable[..., Attempt], plan: Plan, executor: Executor) -> Attempt:
    (planned,) = plan.jobs
    errand = Errand(partial(task, planned), frozenset({planned.source_key}))
    ((_, attempt),) = executor.run([errand], plan.sources, plan.jobs)
    return attempt


def _fit_whole(planned: Planned, sources: Mapping[str, Source], guard: Guard) -> Attempt:
    source, recipe, workflow = sources[planned.source_key], planned.recipe, planned.workflow
    name, cohort = next(iter(source.draw(0).train.items()))
    trained = Trainer(name, cohort, source.streams(0), guard).fit_whole(recipe)
    if not trained.attempt.ok:
        return trained.attempt
    horizons = [metric.horizon for metric in workflow.metrics.values()]
    horizons += [recorder.horizon for recorder in workflow.recorders.values()]
    transforms = for_test_samples(recipe.steps, trained.transforms)
    horizon = next(filter(None, horizons), None)
    return Attempt(SavedModel.of(transforms, trained.attempt.value, cohort, horizon))


def _revisit(work: Work, planned: Planned, sources: Mapping[str, Source], guard: Guard) -> Attempt:
    source, recipe, workflow = sources[planned.source_key], planned.recipe, planned.workflow
    draw, streams = source.draw(0), source.streams(0)
    name, cohort = next(iter(draw.train.items()))
    every = all_splits(workflow.validation.splits, draw, streams)
    splits = [split for owner, split in every if owner == name]
    results = Trainer(name, cohort, streams, guard).train([recipe], [s.weights for s in splits])
    fits = []
    for split, (trained,) in zip(splits, results, strict=True):
        if trained.attempt.ok:
            transforms = for_test_samples(recipe.steps, trained.transforms)
            fit = PipelineFit(transforms, trained.attempt.value)
            fits.append(Fitted(workflow, cohort, split, fit))
    return guard.run(work, fits) if fits else trained.attempt


def _save_frozen(fits: list[Fitted]) -> SavedModel:
    """Even its default horizon is the training patients', so it holds nothing of the others."""
    (fitted,) = fits
    return SavedModel.of(fitted.fit.transforms, fitted.fit.fit, fitted.training, None)
