from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.limits import check_informative, check_size
from hetbench.core.cohort import Cohort, Draw, Outcome, Truth, numbered
from hetbench.core.component import Bounds, Count, NonNegative, Size, component
from hetbench.core.errors import SettingError
from hetbench.core.streams import Streams

_POPULATION_CHUNK = 1000


@dataclass(frozen=True, eq=False)
class _Design:
    features: ndarray
    samples: ndarray
    effects: ndarray
    truth: Truth


@component("generator", "latent_batch")
class LatentBatch:
    """Single- and multi-center cohorts with center shifts, latent factors and noise scales.

    Feature g of sample i in center j is α_g + β_g a_ij + γ_jg + Σ_l b_jgl Z_ijl + δ_jg ε_ijg, and
    the outcome is the state a_ij plus noise. All random terms are standard normal (Hornung et
    al. 2016). A replicate has a `single_center` and a `multi_center` cohort for training and new
    ones for external validation. They share α and β; every center has its own γ, b and δ.

    n: samples per cohort.
    features: all features.
    informative: features with β > 0.
    signal: their mean β; it rises linearly from the first to the last.
    centers: of a multi-center cohort.
    min_per_center: the other samples go to centers at random.
    factors: latent factors per center.
    noise: the standard deviation of the outcome around the state.
    external_cohorts: of each kind.
    population: size of one more external cohort, in which every sample has its own center.
    """

    n: Annotated[int, Bounds(4, 1_000_000)] = 100
    features: Count = 1000
    informative: Size = 300
    signal: NonNegative = 0.25
    centers: Count = 8
    min_per_center: Count = 10
    factors: Annotated[int, Bounds(0, 1000)] = 5
    noise: NonNegative = 0.1
    external_cohorts: Annotated[int, Bounds(1, 10_000)] = 1
    population: Size = 0

    def __post_init__(self) -> None:
        check_size(self.n, self.features)
        if self.n < (needed := self.centers * self.min_per_center):
            raise SettingError(
                "n",
                self.n,
                f"{self.centers} centers of at least {self.min_per_center} need {needed} samples. "
                "Raise it, or lower generator.centers or generator.min_per_center.",
            )
        check_informative(self.informative, self.features)

    def setup(self, data: None, rng: Rng) -> _Design:
        features, effects = numbered("gene", self.features), np.zeros(self.features)
        ranks = np.arange(1, self.informative + 1)
        effects[: self.informative] = 2 * self.signal * ranks / (self.informative + 1)
        samples = numbered("sample", max(self.n, _POPULATION_CHUNK))
        return _Design(features, samples, effects, Truth(frozenset(features[effects > 0].tolist())))

    def draw(self, setup: _Design, streams: Streams) -> Draw:
        basal = streams("basal").standard_normal(self.features)

        def cohort(kind: str, role: str) -> Cohort:
            centers = 1 if kind == "single_center" else self.centers
            return self._cohort(setup, basal, centers, f"{role} {kind}", streams(kind, role))

        def population(start: int) -> Cohort:
            size = min(_POPULATION_CHUNK, self.population - start)
            return self._population(setup, basal, size, streams("population", start))

        kinds = ("single_center", "multi_center")
        external = {
            kind: [partial(cohort, kind, f"external{k}") for k in range(self.external_cohorts)]
            for kind in kinds
        }
        if starts := range(0, self.population, _POPULATION_CHUNK):
            external["population"] = [partial(population, start) for start in starts]
        return Draw({kind: cohort(kind, "training") for kind in kinds}, external)

    def _cohort(self, design: _Design, basal: ndarray, centers: int, name: str, rng: Rng) -> Cohort:
        spare = self.n - centers * self.min_per_center
        sizes = self.min_per_center + rng.multinomial(spare, np.full(centers, 1 / centers))
        state, x = rng.standard_normal(self.n), rng.standard_normal((self.n, self.features))
        drivers = np.column_stack(
            [np.ones(self.n), rng.standard_normal((self.n, self.factors)), state]
        )
        for size, stop in zip(sizes, np.cumsum(sizes), strict=True):
            # Rows: the center's shift, its loadings, and its noise scale.
            pattern, rows = (
                rng.standard_normal((self.factors + 2, self.features)),
                slice(stop - size, stop),
            )
            x[rows] *= pattern[-1]
            pattern[0] += basal
            pattern[-1] = design.effects
            x[rows] += drivers[rows] @ pattern
        batch = np.repeat(numbered(f"{name} ", centers), sizes)
        return self._assemble(design, x, state, batch, rng)

    def _population(self, design: _Design, basal: ndarray, size: int, rng: Rng) -> Cohort:
        """Given Z and ε, the terms of a center that has one sample add up to a single normal."""
        state, x = rng.standard_normal(size), rng.standard_normal((size, self.features)) ** 2
        x += 1 + np.sum(rng.standard_normal((size, self.factors)) ** 2, axis=1, keepdims=True)
        x = np.sqrt(x) * rng.standard_normal(x.shape) + basal + np.outer(state, design.effects)
        return self._assemble(design, x, state, design.samples[:size], rng)

    def _assemble(
        self, design: _Design, x: ndarray, state: ndarray, batch: ndarray, rng: Rng
    ) -> Cohort:
        outcome = Outcome.continuous(state + self.noise * rng.standard_normal(len(x)))
        samples = design.samples[: len(x)]
        return Cohort(x, design.features, samples, outcome, batch=batch, truth=design.truth)
