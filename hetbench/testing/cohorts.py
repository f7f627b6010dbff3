"""Checks of data sets and generators."""

from typing import Any

import cloudpickle
import numpy as np
from numpy.random import default_rng

from hetbench.components.association import z_scores
from hetbench.components.metrics.concordance import Concordance
from hetbench.core.cohort import TIMED, Cohort, Dataset, Draw
from hetbench.core.contracts import Data, Generator
from hetbench.core.errors import Undefined
from hetbench.core.prediction import Prediction
from hetbench.core.streams import Streams

_REPLICATES = 8


def values_of(cohort: Cohort) -> Any:
    assert cohort.x.shape == (len(cohort.samples), len(cohort.features)), (
        "its names do not match its matrix"
    )
    return cohort.x, cohort.labels and cohort.outcome.value


def concordance_of(score: np.ndarray, cohort: Cohort) -> float:
    try:
        return Concordance().score(Prediction(score, cohort.outcome, cohort.study))
    except Undefined:
        return 0.5


def exercise_data(data: Data, _: Cohort) -> Any:
    return (dataset := data.load()) and values_of(dataset.cohort)


def exercise_generator(generator: Generator, cohort: Cohort) -> Any:
    data = Dataset(cohort, "example") if "data" in generator.needs else None
    setup = cloudpickle.loads(cloudpickle.dumps(generator.setup(data, default_rng(0))))
    draws = [generator.draw(setup, Streams(0, replicate)) for replicate in range(_REPLICATES)]
    first, second = (next(iter(draw.train.values())) for draw in draws[:2])
    assert generator.observed or not np.array_equal(first.outcome.value, second.outcome.value), (
        "its replicates are all alike"
    )
    if draws[0].external:
        _require_shared_truth(draws)
    externals = [makers[0]() for makers in draws[0].external.values()]
    return [values_of(own) for own in (*draws[0].train.values(), *externals)]


def _require_shared_truth(draws: list[Draw]) -> None:
    """A score that works in the rest of its own cohort must work in the external one too."""
    own, external = np.array([_gains(draw) for draw in draws]).T
    lost = own - external
    is_clear = lost.mean() > 4 * lost.std(ddof=1) / np.sqrt(len(draws))
    assert not (is_clear and own.mean() > 0.05 and external.mean() < own.mean() / 3), (
        "its external cohort has another truth than its training cohort. Draw what they share, "
        "such as coefficients, from one stream: a function's second argument, as in f(rng, shared)"
    )


def _gains(draw: Draw) -> list[float]:
    """Over chance, of a simple score learned on half of the training cohort."""
    training = next(iter(draw.train.values()))
    half, rest = training.take(slice(0, None, 2)), training.take(slice(1, None, 2))
    assert half.outcome.kind not in TIMED or half.outcome.event.any(), "it draws no events"
    weights = np.nan_to_num(z_scores(half)) / np.maximum(half.x.std(axis=0), 1e-12)
    external = next(iter(draw.external.values()))[0]()
    return [concordance_of(cohort.x @ weights, cohort) - 0.5 for cohort in (rest, external)]
