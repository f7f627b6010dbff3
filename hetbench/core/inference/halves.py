"""Validations in halves of the patients, which `interval_from_halves` turns into intervals."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort, Draw, codes
from hetbench.core.component import with_parts
from hetbench.core.contracts import Generator, Metric, Model
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import deal, patients
from hetbench.core.streams import Streams
from hetbench.core.workflow import Workflow

EMPTY_FIT = "empty fit"
# With the usual ten, half of a small cohort would have too few events to tune.
_TUNING_FOLDS = 3


def in_halves(workflow: Workflow) -> Workflow | None:
    """A checked workflow's companion, whose replicates are halves; None if it needs none.

    Its metrics keep the horizons that were resolved on the whole cohort.
    """
    metrics = workflow.metrics_of_predictions
    recorders = {name: r for name, r in workflow.recorders.items() if r.in_halves}
    if not workflow.interval_splits or not (metrics or recorders):
        return None
    if workflow.recipe.tunes is not False:
        metrics[EMPTY_FIT] = EmptyFit(selects="signature" in workflow.recipe.provides)
    return replace(
        workflow,
        generator=Halved(whole=workflow.generator),
        recipe=with_few_folds(workflow.recipe),
        validation=workflow.validation.for_halves(workflow.replicates),
        metrics=metrics,
        recorders=recorders,
        replicates=2 * workflow.interval_splits,
    )


def with_few_folds(method: Any) -> Any:
    method = with_parts(method, with_few_folds)
    return method.with_tuning_folds(_TUNING_FOLDS) if isinstance(method, Model) else method


def half_of(cohort: Cohort, seed: int, number: int) -> Cohort:
    """Halves 0 and 1 share no patient, nor do 2 and 3, and so on. Each has half of every study.

    Events are not balanced: their number is part of the luck, and moves a Brier score most of all.
    """
    rng = Streams(seed, number // 2)("halves")
    study = codes(cohort.study, len(cohort))
    first_rows = np.unique(study, return_index=True)[1]  # so that renaming a study changes nothing
    ranks = deal(patients(cohort), first_rows[study], rng)
    return cohort.take(np.flatnonzero(ranks % 2 == number % 2))


@dataclass(frozen=True, kw_only=True)
class Halved(Generator):
    """Replicate k holds half k of an observed generator's cohorts."""

    whole: Generator

    component_name = "halved"
    observed = True

    def setup(self, data: Any, rng: Rng) -> Any:
        return self.whole.setup(data, rng)

    def draw(self, setup: Any, streams: Streams) -> Draw:
        draw = self.whole.draw(setup, replace(streams, replicate=0))
        half = partial(half_of, seed=streams.seed, number=streams.replicate)
        train = {name: half(cohort) for name, cohort in draw.train.items()}
        external = {
            name: [partial(lambda make: half(make()), make) for make in makers]
            for name, makers in draw.external.items()
        }
        return Draw(train, external)


@dataclass(frozen=True, kw_only=True)
class EmptyFit(Metric):
    """1 if a fit found nothing, else 0. `selects` says that it has a signature."""

    selects: bool

    component_name = EMPTY_FIT

    def score(self, prediction: Prediction) -> float:
        if self.selects:
            return float(not len(prediction.fit.signature))
        return float(len(prediction.score) > 1 and np.ptp(prediction.score) == 0)
