"""A job's fits, made again for its analyses. Equal training sets give equal fits."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hetbench.core.attempt import Attempt, Guard
from hetbench.core.errors import FitFailed
from hetbench.core.resampling import Split, all_splits
from hetbench.core.saved_model import SavedModel
from hetbench.core.training import Trainer
from hetbench.core.workflow import Fitted
from hetbench.engine.execution import Executor
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.supply import Source
from hetbench.engine.workers import Errand

Visit = Callable[[list[Fitted]], Any]


def final_fit(plan: Plan, executor: Executor) -> SavedModel | str:
    """The final fit of a plan's only job, ready to be saved; or the reason why there is none."""
    (planned,) = plan.jobs
    if any(step.at_test == "refit" for step in planned.recipe.steps):
        return "a step with at_test=refit is not frozen"
    attempt = _run(plan, executor, _saved, final=True)
    return attempt.value if attempt.ok else attempt.reason


def revisit(plan: Plan, executor: Executor, work: Visit, final: bool) -> Any:
    """What `work` makes of the first replicate's fits. It runs wherever the job's code may run.

    With `final` there is one fit: to the whole first cohort or, if the job is frozen, the very fit
    that it validated.
    """
    attempt = _run(plan, executor, work, final)
    if not attempt.ok:
        raise (RuntimeError if attempt.state == "crashed" else FitFailed)(attempt.reason)
    return attempt.value


def _run(plan: Plan, executor: Executor, work: Visit, final: bool) -> Attempt:
    (planned,) = plan.jobs
    errand = Errand(partial(_revisit, work, final, planned), frozenset({planned.source_key}))
    ((_, attempt),) = executor.run([errand], plan.sources, plan.jobs)
    return attempt


def _revisit(
    work: Visit, final: bool, planned: Planned, sources: Mapping[str, Source], guard: Guard
) -> Attempt:
    source, recipe, workflow = sources[planned.source_key], planned.recipe, planned.workflow
    draw, streams = source.draw(0), source.streams(0)
    name, cohort = next(iter(draw.train.items()))
    trainer = Trainer(name, cohort, streams, guard)
    if final and not planned.job.frozen:
        splits = [Split(trainer.everyone, ())]
    else:
        every = all_splits(workflow.validation.splits, draw, streams)
        splits = [split for owner, split in every if owner == name]
    results = trainer.train([recipe], [split.weights for split in splits])
    fits = []
    for split, (trained,) in zip(splits, results, strict=True):
        if trained.attempt.ok:
            fits.append(Fitted(workflow, cohort, split, trained.with_steps(recipe)))
    return guard.run(work, fits) if fits else trained.attempt


def _saved(fits: list[Fitted]) -> SavedModel:
    (fitted,) = fits
    return fitted.saved
