import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.limits import check_informative, check_size
from hetbench.components.models.linear import LinearFit
from hetbench.core.cohort import Cohort, Draw, Outcome, Truth, numbered
from hetbench.core.component import Bounds, Count, NonNegative, Size, component
from hetbench.core.contracts import Generator
from hetbench.core.prediction import Signature
from hetbench.core.streams import Streams

_CLINICAL = {"age": 0.02, "sex": -0.8, "stage": 0.3, "hpv": -0.5}
_STAGE_SHARES = (0.22, 0.13, 0.25, 0.40)
# The cumulative baseline hazard by year. Its last slope continues.
_YEARS = np.array([0, 0.5, 1, 2, 3, 4, 5, 1005])
_HAZARD = np.array([0, 0.027, 0.131, 0.296, 0.309, 0.357, 0.386, 29.386])
_SKEW = 2.0


@dataclass(frozen=True, eq=False)
class _Population:
    features: ndarray
    samples: ndarray
    means: ndarray
    deviations: ndarray
    truth: Truth


@component("generator", "transcriptome")
class Transcriptome(Generator):
    """Independent skewed transcripts, four clinical variables, and Cox survival times in years.

    It imitates a head and neck cancer cohort. The clinical variables
    are the first four features, and also covariates. About 40% of patients have an event.
    Its true parameters are the features' log hazard ratios.

    n: training samples.
    features: transcripts.
    informative: transcripts with an effect, half of them protective. They are drawn once.
    signal: multiplies their coefficients, which are uniform between 0.01 and 0.1 in size.
    clinical_signal: multiplies the clinical coefficients.
    follow_up: everyone is censored then.
    censoring_rate: of random, exponential censoring, per year.
    external_n: samples in the external cohort.
    """

    n: Annotated[int, Bounds(4, 1_000_000)] = 100
    features: Count = 15_000
    informative: Size = 200
    signal: NonNegative = 1.0
    clinical_signal: NonNegative = 1.0
    follow_up: Annotated[float, Bounds(0, 1000, exclusive=True)] = 5.0
    censoring_rate: NonNegative = 0.0
    external_n: Count = 1000

    time_unit = "years"

    def __post_init__(self) -> None:
        check_size(self.n, self.features)
        check_size(self.external_n, self.features, "external_n")
        check_informative(self.informative, self.features)

    def setup(self, data: None, rng: Rng) -> _Population:
        level = np.abs(rng.normal(2.3, 1.8, self.features))
        means = np.exp(level)
        deviations = np.exp(level / 1.3) * rng.lognormal(math.log(2.8), 0.4, self.features)
        genes = rng.choice(self.features, self.informative, replace=False)
        effects = rng.uniform(0.01, 0.1, self.informative) * (-1) ** np.arange(self.informative)
        columns = np.concatenate([np.arange(len(_CLINICAL)), len(_CLINICAL) + genes])
        clinical = np.array(list(_CLINICAL.values()))
        coefficients = np.append(clinical * self.clinical_signal, effects * self.signal)
        # The predictor is centered in the population, so that all cohorts share one true model.
        average = _values(10_000, means[genes], deviations[genes], rng).mean(axis=0)
        features = np.concatenate([list(_CLINICAL), numbered("gene", self.features)])
        parameters = dict.fromkeys(features.tolist(), 0.0)
        parameters.update(zip(features[columns].tolist(), coefficients.tolist(), strict=True))
        columns, effects = columns[coefficients != 0], coefficients[coefficients != 0]
        signature = Signature(features[columns], effects)
        model = LinearFit(signature, columns, -float(average @ coefficients), link=_true_risk)
        truth = Truth(frozenset(signature.features.tolist()), model, parameters)
        samples = numbered("sample", max(self.n, self.external_n))
        return _Population(features, samples, means, deviations, truth)

    def draw(self, setup: _Population, streams: Streams) -> Draw:
        def cohort(name: str, size: int) -> Cohort:
            return self._cohort(setup, size, streams(name))

        external = partial(cohort, "external", self.external_n)
        return Draw({"training": cohort("training", self.n)}, {"external": [external]})

    def _cohort(self, population: _Population, n: int, rng: Rng) -> Cohort:
        x, truth = _values(n, population.means, population.deviations, rng), population.truth
        covariates = {name: x[:, column].copy() for column, name in enumerate(_CLINICAL)}
        cohort = Cohort(
            x, population.features, population.samples[:n], None, covariates, truth=truth
        )
        assert truth.model is not None
        hazard = rng.standard_exponential(n) * np.exp(-truth.model.score(cohort))
        time, lost = np.interp(hazard, _HAZARD, _YEARS), rng.standard_exponential(n)
        end = np.minimum(
            self.follow_up, lost / self.censoring_rate if self.censoring_rate else np.inf
        )
        outcome = Outcome("survival", np.minimum(time, end), time < end, 0.6 * self.follow_up)
        return replace(cohort, labels=outcome)


def _true_risk(score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
    return -np.expm1(-np.outer(np.exp(score), np.interp(times, _YEARS, _HAZARD)))


def _values(n: int, means: ndarray, deviations: ndarray, rng: Rng) -> ndarray:
    """The clinical variables, then the logs of Fernández-Steel skew normal counts, floored at 1."""
    x = np.empty((n, len(_CLINICAL) + len(means)))
    x[:, 0], x[:, 2] = rng.normal(65, 10, n), rng.choice([1, 2, 3, 4], n, p=_STAGE_SHARES)
    x[:, [1, 3]] = rng.random((n, 2)) < 0.3
    center = math.sqrt(2 / math.pi) * (_SKEW - 1 / _SKEW)
    slope = (deviations / math.sqrt(_SKEW**2 + _SKEW**-2 - 1 - center**2)).astype(np.float32)
    offset = (means - center * slope).astype(np.float32)
    for start in range(0, n, 8):  # a few rows stay in the processor's cache
        block = x[start : start + 8, len(_CLINICAL) :]
        z = np.abs(rng.standard_normal(block.shape, dtype=np.float32))
        right = rng.random(block.shape, dtype=np.float32) < _SKEW**2 / (1 + _SKEW**2)
        z *= right * np.float32(_SKEW + 1 / _SKEW) - np.float32(1 / _SKEW)
        block[:] = np.log(np.maximum(z * slope + offset, 1))
    return x
