"""A job's recipe, fitted to its whole first cohort."""

from threadpoolctl import threadpool_limits

from hetbench.core.registry import Registry
from hetbench.core.saved_model import SavedModel
from hetbench.core.streams import Streams
from hetbench.core.sweep import Job
from hetbench.engine.attempt import Guard
from hetbench.engine.recipe import build_recipe
from hetbench.engine.supply import Sources
from hetbench.engine.training import Trainer


def final_fit(registry: Registry, sources: Sources, job: Job) -> SavedModel | str:
    """The fitted recipe, or the reason why there is none."""
    source = sources.of(job)
    draw = source.draw(0)
    recipe, (name, cohort) = build_recipe(job, registry, draw), next(iter(draw.train.items()))
    if any(step.at_test == "refit" for step in recipe.steps):
        return "a step with at_test=refit is not frozen"
    with threadpool_limits(1), Guard() as guard:
        trained = Trainer(name, cohort, Streams(source.seed, 0), guard).fit_whole(recipe, {})
    if not trained.attempt.ok:
        return trained.attempt.reason
    pairs = zip(recipe.steps, trained.transforms, strict=True)
    transforms = tuple(transform for step, transform in pairs if step.at_test != "skip")
    horizons = (getattr(metric, "horizon", None) for metric in recipe.components)
    return SavedModel.of(
        transforms, trained.attempt.value, cohort, next(filter(None, horizons), None)
    )
