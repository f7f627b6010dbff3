"""The population that a cohort seems to come from, and new patients drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.lookalike.clinical import Covariates
from hetbench.components.generators.outcomes import Margin, own_effects
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.numerics.copula import Factors, Quantiles


@dataclass(frozen=True, eq=False)
class Center:
    """`shift` moves the features of a new center away from those of the one that it imitates."""

    name: str
    size: int
    quantiles: Quantiles
    margin: Margin
    mean: ndarray
    sd: ndarray
    covariates: Covariates | None = None
    effects: ndarray | None = None
    shift: ndarray | None = None


@dataclass(frozen=True, eq=False)
class Population:
    """`effects` act on the copula's sources and have length 1; the risk is `slope` times that."""

    features: ndarray
    factors: Factors
    centers: tuple[Center, ...]
    effects: ndarray
    floor: float  # the smallest value seen
    shift_sd: ndarray  # of a new center's mean, per feature
    slope: float = 0.0
    center_effects: float = 0.0
    plausible_slopes: tuple[float, ...] = ()  # equally likely, if `slope` is an estimate
    clinical: tuple[str, ...] | None = None  # as in `Cohort`
    blocks: tuple[str, ...] = ()

    def plausible(self, rng: Rng) -> "Population":
        """One of the populations that the cohort could have come from."""
        return replace(self, slope=rng.choice(self.plausible_slopes or [self.slope]))

    def known_centers(self, rng: Rng) -> list[Center]:
        return [replace(center, effects=self._own_effects(rng)) for center in self.centers]

    def new_center(self, name: str, rng: Rng) -> Center:
        """Like a known center, but with effects and feature means of its own."""
        donor = self.centers[rng.integers(len(self.centers))]
        mean = np.mean([center.mean for center in self.centers], axis=0)
        shift = mean - donor.mean + self.shift_sd * rng.standard_normal(len(mean))
        return replace(donor, name=name, size=1, effects=self._own_effects(rng), shift=shift)

    def draw(self, centers: Sequence[Center], n: int, rng: Rng, as_scores: bool = False) -> Cohort:
        """Patients in proportion to the centers' sizes; `as_scores` keeps features normal,
        and leaves the covariates out."""
        ends = np.cumsum([0, *(center.size for center in centers)])
        stops = np.round(n * ends / ends[-1]).astype(int)
        x, outcomes, covariates = np.empty((n, len(self.features))), [], []
        clinical_rng = rng.spawn(1)[0]  # so that covariates move no other draw
        for center, start, stop in zip(centers, stops, stops[1:], strict=False):
            if start == stop:
                continue
            assert center.effects is not None
            rows, effects = x[start:stop], self.slope * center.effects
            scores, risk = self.factors.draw(len(rows), effects, rng)
            outcomes.append(center.margin.draw(risk, float(np.linalg.norm(effects)), rng))
            if as_scores:
                rows[:] = scores
                continue
            if center.covariates is not None:
                covariates.append(center.covariates.draw(scores, outcomes[-1], clinical_rng))
            center.quantiles.fill(scores, rows)
            if center.shift is not None:
                np.maximum(np.add(rows, center.shift, out=rows), self.floor, out=rows)
        values, statuses = (
            np.concatenate(c) for c in zip(*((o.value, o.status) for o in outcomes), strict=True)
        )
        outcome = Outcome(outcomes[0].kind, values, statuses, outcomes[0].horizon)
        study = np.repeat([center.name for center in centers], np.diff(stops))
        names = covariates[0] if covariates else ()
        return Cohort(
            x,
            self.features,
            numbered("patient", n),
            outcome,
            {name: np.concatenate([own[name] for own in covariates]) for name in names},
            batch=study,
            study=study,
            clinical=self.clinical,
            blocks=self.blocks,
        )

    def _own_effects(self, rng: Rng) -> ndarray:
        own = own_effects(self.effects, self.center_effects, rng)
        return own / np.linalg.norm(own)
