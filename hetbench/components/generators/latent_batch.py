from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.limits import check_informative, check_size
from hetbench.components.generators.outcomes import (
    STEEPEST,
    Margin,
    concordance_at,
    own_effects,
    slope_for,
)
from hetbench.core.cohort import Cohort, Draw, Outcome, Truth, numbered
from hetbench.core.component import Bounds, Count, Fraction, NonNegative, Share, Size, component
from hetbench.core.contracts import Generator, computed
from hetbench.core.errors import SettingError, note
from hetbench.core.streams import Streams
from hetbench.numerics.normals import standard_normal

_POPULATION_CHUNK = 1000

CenterShare = Annotated[float, Bounds(0, 0.99)]
Normals = Callable[[Rng, tuple[int, ...]], ndarray]


@dataclass(frozen=True, eq=False)
class _Design:
    features: ndarray
    samples: ndarray
    effects: ndarray
    truth: Truth
    margin: Margin | None
    slope: float


@component("generator", "latent_batch")
class LatentBatch(Generator):
    """Single- and multi-center cohorts with center shifts, latent factors and noise scales.

    Feature g of sample i in center j is α_g + β_g a_ij + γ_jg + Σ_l b_jgl Z_ijl + δ_jg ε_ijg, and
    the outcome follows the state a_ij. All random terms are standard normal (Hornung et al.
    2016). A replicate's cohorts share α and β; every center has its own γ, b and δ.

    n: samples per training cohort.
    features: all features.
    informative: features with β > 0.
    signal: their mean β; it rises linearly from the first to the last.
    centers: of a multi-center cohort.
    min_per_center: the other samples go to centers at random.
    factors: latent factors per center.
    outcome: the state plus noise; or a class or a survival time, in years, whose risk it sets.
        With `competing` it sets the subdistribution hazard, and some have a competing event first.
    noise: the standard deviation of a continuous outcome around the state.
    concordance: for the other outcomes, the C that the true model reaches within a new center.
        The true model is the best weighted sum of the features.
    event_fraction: the share of cases, or of patients with an event in 3 to 6 years' follow-up.
    competing_fraction: with `outcome=competing`, the share who have a competing event instead;
        by default a third of the others.
    center_share: if given, this share of a feature's variance lies between centers, and the
        same share of the rest comes from loadings and noise scales that are the center's own.
    case_mix: the share of the state's variance that lies between centers.
    center_effects: the share of each β's square that is a center's own.
    cohorts: `contrast` trains on a `single_center` and on a `multi_center` cohort, and tests on
        new ones of both kinds. `study` trains on one cohort from `centers` centers, tests on new
        patients of the `same_center` and of a `new_center`, and compares scores within center.
    external_n: samples per external cohort; by default `n`.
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
    outcome: Literal["continuous", "binary", "survival", "competing"] = "continuous"
    noise: NonNegative = 0.1
    concordance: Annotated[float, Bounds(0.5, 0.99)] = 0.7
    event_fraction: Fraction = 0.4
    competing_fraction: Fraction | None = None
    center_share: CenterShare | None = None
    case_mix: CenterShare = 0.0
    center_effects: Share = 0.0
    cohorts: Literal["contrast", "study"] = "contrast"
    external_n: Count | None = None
    external_cohorts: Annotated[int, Bounds(1, 10_000)] = 1
    population: Size = 0

    time_unit = "years"

    def __post_init__(self) -> None:
        for field, size in (("n", self.n), ("external_n", self.external_n or self.n)):
            check_size(size, self.features, field)
            if size < (needed := self.centers * self.min_per_center):
                raise SettingError(
                    field,
                    size,
                    f"{self.centers} centers of at least {self.min_per_center} need {needed} "
                    "samples. Raise it, or lower generator.centers or generator.min_per_center.",
                )
        check_informative(self.informative, self.features)
        if self.competing_fraction is not None and self.outcome != "competing":
            problem = "needs generator.outcome=competing. Add that, or leave this out."
            raise SettingError("competing_fraction", self.competing_fraction, problem)
        if self.event_fraction + self._competing_share >= 1:
            problem = (
                f"and an event_fraction of {self.event_fraction:g} leave nobody. Lower either."
            )
            raise SettingError("competing_fraction", self.competing_fraction, problem)
        switched = self.center_share is not None or self.case_mix or self.center_effects
        if self.population and switched:
            problem = "cannot be combined with center_share, case_mix or center_effects. Use 0."
            raise SettingError("population", self.population, problem)

    @computed
    def caveat(self) -> str:
        if self.cohorts == "contrast" or self.outcome == "continuous" or not self._transfers:
            return ""
        share = 1 / (self.factors + 2) if self.center_share is None else self.center_share
        rivals = (
            f" and {self._competing_share:.0%} a competing one" if self._competing_share else ""
        )
        return (
            f"Assumed: {self.informative:,} of {self.features:,} features carry signal; the true "
            f"model has a C of {self.concordance:g}; {self.event_fraction:.0%} of the patients "
            f"have the event{rivals}; {share:.0%} of a feature's variance is due to center."
        )

    def setup(self, data: None, rng: Rng) -> _Design:
        features, effects = numbered("gene", self.features), np.zeros(self.features)
        ranks = np.arange(1, self.informative + 1)
        effects[: self.informative] = 2 * self.signal * ranks / (self.informative + 1)
        samples = numbered("sample", max(self.n, self.external_n or 0, _POPULATION_CHUNK))
        # Features only measure the state, so their coefficients are known only without signal.
        is_null = not (effects.any() or self.case_mix)
        parameters = dict.fromkeys(features.tolist(), 0.0) if is_null else {}
        truth = Truth(frozenset(features[effects > 0].tolist()), parameters=parameters)
        if self.outcome == "continuous":
            return _Design(features, samples, effects, truth, None, 1)
        margin = Margin.assumed(self.outcome, self.event_fraction, self._competing_share)
        return _Design(features, samples, effects, truth, margin, self._slope(effects, margin))

    def draw(self, setup: _Design, streams: Streams) -> Draw:
        def cohort(kind: str, centers: int, role: str) -> Cohort:
            size = self.n if role == "training" else self.external_n or self.n
            name, patients = f"{role} {kind}", streams(kind, role)
            # Checking a sweep draws its training cohorts, and should not wait for compiled code.
            normals = Rng.standard_normal if role == "training" else standard_normal
            make = partial(self._cohort, setup, streams, normals, size, centers)
            if kind in ("study", "same_center"):
                return make("center", patients, streams(""))
            return make(name, patients, patients)

        def population(start: int) -> Cohort:
            size = min(_POPULATION_CHUNK, self.population - start)
            return self._population(setup, streams, size, streams("population", start))

        training = tests = {"single_center": 1, "multi_center": self.centers}
        if self.cohorts == "study":
            training = {"study": self.centers}
            tests = {"same_center": self.centers, "new_center": 1}
        external = {
            kind: [
                partial(cohort, kind, count, f"external{k}") for k in range(self.external_cohorts)
            ]
            for kind, count in tests.items()
        }
        if starts := range(0, self.population, _POPULATION_CHUNK):
            external["population"] = [partial(population, start) for start in starts]
        return Draw({k: cohort(k, count, "training") for k, count in training.items()}, external)

    def _cohort(
        self,
        design: _Design,
        streams: Streams,
        normals: Normals,
        n: int,
        centers: int,
        name: str,
        rng: Rng,
        center_rng: Rng,
    ) -> Cohort:
        """Equal `center_rng`s give the same centers; `rng` draws their patients."""
        spare = n - centers * self.min_per_center
        sizes = self.min_per_center + rng.multinomial(spare, np.full(centers, 1 / centers))
        state, x = rng.standard_normal(n), normals(rng, (n, self.features))
        drivers = np.column_stack([np.ones(n), rng.standard_normal((n, self.factors)), state])
        basal = streams("basal").standard_normal(self.features)
        for size, stop in zip(sizes, np.cumsum(sizes), strict=True):
            rows, pattern = slice(stop - size, stop), self._pattern(streams, normals, center_rng)
            x[rows] *= pattern[-1]
            pattern[0] += basal
            pattern[-1] = own_effects(design.effects, self.center_effects, center_rng)
            if self.case_mix:
                drivers[rows, -1] += center_rng.normal(0, np.sqrt(self._state_variance - 1))
            x[rows] += drivers[rows] @ pattern
        batch = np.repeat(numbered(f"{name} ", centers), sizes)
        return self._assemble(design, x, drivers[:, -1], batch, rng)

    def _pattern(self, streams: Streams, normals: Normals, rng: Rng) -> ndarray:
        """Rows: a center's shift, its loadings, and its noise scale."""
        pattern, own = normals(rng, (self.factors + 2, self.features)), self.center_share
        if own is not None:
            common = streams("loadings").standard_normal((self.factors, self.features))
            pattern[0] *= np.sqrt((self.factors + 1) * own / (1 - own))
            pattern[1:-1] = np.sqrt(own) * pattern[1:-1] + np.sqrt(1 - own) * common
            pattern[-1] = np.sqrt(own * pattern[-1] ** 2 + 1 - own)
        return pattern

    def _population(self, design: _Design, streams: Streams, size: int, rng: Rng) -> Cohort:
        """Given Z and ε, the terms of a center that has one sample add up to a single normal."""
        state, x = rng.standard_normal(size), standard_normal(rng, (size, self.features)) ** 2
        x += 1 + np.sum(rng.standard_normal((size, self.factors)) ** 2, axis=1, keepdims=True)
        basal = streams("basal").standard_normal(self.features)
        np.sqrt(x, out=x)
        x *= standard_normal(rng, x.shape)
        x += np.column_stack([np.ones(size), state]) @ [basal, design.effects]
        return self._assemble(design, x, state, design.samples[:size], rng)

    def _assemble(
        self, design: _Design, x: ndarray, state: ndarray, batch: ndarray, rng: Rng
    ) -> Cohort:
        if design.margin is None:
            outcome = Outcome.continuous(state + self.noise * rng.standard_normal(len(x)))
        else:
            spread = design.slope * np.sqrt(self._state_variance)
            outcome = design.margin.draw(design.slope * state, spread, rng)
        samples, study = design.samples[: len(x)], batch if self.cohorts == "study" else None
        return Cohort(x, design.features, samples, outcome, {}, batch, study, truth=design.truth)

    @property
    def _transfers(self) -> bool:
        return bool(self.signal and self.informative and self.center_effects < 1)

    @property
    def _competing_share(self) -> float:
        if self.outcome != "competing":
            return 0.0
        return self.competing_fraction or (1 - self.event_fraction) / 3

    @property
    def _state_variance(self) -> float:
        return 1 / (1 - self.case_mix)

    def _slope(self, effects: ndarray, margin: Margin) -> float:
        """Of the risk on the state, such that the true model has the stated concordance."""
        if not self._transfers:
            note("No signal is common to all centers, so no model's C in a new center exceeds 0.5.")
            return float(effects.any())
        population = self._true_scores(effects[effects > 0])
        if (slope := slope_for(self.concordance, margin, *population)) is None:
            raise SettingError(
                "concordance",
                self.concordance,
                "these features allow at most "
                f"{concordance_at(STEEPEST, margin, *population):.2f}. "
                "Lower it, or raise generator.signal or generator.informative.",
            )
        return slope

    def _true_scores(self, effects: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """States, scores and centers of a large population, which is the same for every seed.

        The true model weighs features by β, and cancels the factors that all centers share.
        """
        rng, shape = np.random.default_rng(1), (400, 250)
        own = 1 if self.center_share is None else self.center_share
        weights = effects / np.linalg.norm(effects)
        gain = [[weights @ own_effects(effects, self.center_effects, rng)] for _ in range(shape[0])]
        noise = 1 + own * np.sum(
            rng.standard_normal((shape[0], self.factors)) ** 2, 1, keepdims=True
        )
        state = rng.standard_normal(shape)
        state += rng.normal(0, np.sqrt(self._state_variance - 1), (shape[0], 1))
        score = gain * state + np.sqrt(noise) * rng.standard_normal(shape)
        return state.ravel(), score.ravel(), np.repeat(np.arange(shape[0]), shape[1])
