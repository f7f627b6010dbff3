from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import component
from hetbench.core.contracts import BatchedModel
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature
from hetbench.numerics.curves import LifeTable, Steps


@component("model", "no_covariates")
class NoCovariates(BatchedModel):
    """The same prediction for all: the mean, the share of cases, Kaplan-Meier or Aalen-Johansen."""

    provides = {"signature", "probability"}
    tunes = False

    def fit_many(self, cohort: Cohort, weights: ndarray, rngs: Sequence[Rng]) -> list["Marginal"]:
        outcome = cohort.outcome
        if outcome.kind in TIMED:
            return [
                Marginal(0, LifeTable(outcome.value, outcome.status, w).incidence())
                for w in weights
            ]
        return [Marginal(float(np.average(outcome.value, weights=w))) for w in weights]


@portable("marginal")
@dataclass(frozen=True, eq=False)
class Marginal:
    mean: float
    incidence: Steps | None = None

    signature: ClassVar = Signature(np.empty(0, dtype=str), np.empty(0))

    def score(self, samples: Cohort) -> ndarray:
        return np.full(len(samples), float(self.mean))

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        if self.incidence is None or times is None:
            return self.score(samples)
        return np.tile(self.incidence.at(times), (len(samples), 1))
