from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.generators.limits import check_size
from hetbench.components.generators.lookalike.estimation import Estimate
from hetbench.components.generators.lookalike.population import Population
from hetbench.components.generators.outcomes import STEEPEST, Margin, concordance_at, slope_for
from hetbench.components.models.linear import shortage
from hetbench.core.cohort import Cohort, Dataset, Draw, numbered, rows_by_label
from hetbench.core.component import Bounds, Count, Share, component
from hetbench.core.contracts import Generator
from hetbench.core.errors import Inapplicable, SettingError, note
from hetbench.core.streams import Streams


@dataclass(frozen=True, eq=False)
class _Known:
    """What has been worked out for a data set, which all sizes and seeds share."""

    estimate: Estimate
    populations: dict[Any, tuple[Population, list[str]]] = field(default_factory=dict)


# The middles of equally likely parts of a distribution.
_SHARES = (np.arange(101) + 0.5) / 101
_KNOWN: WeakKeyDictionary[Dataset, _Known] = WeakKeyDictionary()


@component("generator", "lookalike")
class Lookalike(Generator):
    """New patients who resemble the loaded cohort, none of whom is a copy of a real one.

    Each study is a center, and keeps its features' distributions, its outcome's distribution and
    its censoring. Features correlate through the cohort's leading factors. The outcome follows a
    linear score, whose strength makes a penalized regression predict as well as it does under
    cross-validation in the real cohort. That C is uncertain, so each replicate draws a strength
    from those that the cohort allows. Competing events keep their incidence. Covariates keep their
    distributions, and their associations with each other, the factors and the outcome. Batches
    within a study are not simulated.

    Training draws one `study`. Tests draw new patients of the `same_center` and, if there are
    several centers or an assumption about them is stated, of a `new_center`.

    n: patients; by default as many as in the cohort.
    centers: that many new centers of equal size, in place of the cohort's own.
    concordance: the C of a center's own true score of the features, in place of the estimate.
    center_effects: the share of the signal that is a center's own and does not transfer. With
        several centers it is estimated; with one it is an assumption.
    center_share: the share of a feature's variance that lies between centers; likewise.
    external_n: patients per external cohort.
    """

    n: Annotated[int, Bounds(10, 1_000_000)] | None = None
    centers: Count | None = None
    concordance: Annotated[float, Bounds(0.5, 0.99)] | None = None
    center_effects: Share | None = None
    center_share: Annotated[float, Bounds(0, 0.99)] | None = None
    external_n: Annotated[int, Bounds(10, 1_000_000)] = 1000

    needs = {"data"}
    imputes = True

    def setup(self, data: Dataset, rng: Rng) -> Population:
        cohort = data.cohort
        for name, size in (("n", self.n or len(cohort)), ("external_n", self.external_n)):
            check_size(size, len(cohort.features), name)
        if 2 * (self.centers or 1) > (self.n or len(cohort)):
            raise SettingError("centers", self.centers, "each needs two patients. Use fewer.")
        if (self.centers or 1) > 1 and not self._knows_of_centers(len(rows_by_label(cohort.study))):
            raise Inapplicable(
                "The data hold one center, so simulating several needs an assumption about them, "
                "such as generator.center_effects=0.3."
            )
        if data not in _KNOWN:
            _KNOWN[data] = _Known(Estimate.of(cohort))
        known, key = _KNOWN[data], (self.concordance, self.center_effects, self.center_share)
        if key not in known.populations:
            known.populations[key] = self._complete(known.estimate)
        population, remarks = known.populations[key]
        for remark in remarks:
            note(remark)
        return population

    def estimate_for(self, data: Dataset) -> Estimate:
        return _KNOWN[data].estimate

    def draw(self, setup: Population, streams: Streams) -> Draw:
        setup, rng = setup.plausible(streams("strength")), streams("centers")
        if self.centers is None:
            centers = setup.known_centers(rng)
        else:
            centers = [setup.new_center(name, rng) for name in numbered("center ", self.centers)]
        places = {"same_center": centers}
        if self._knows_of_centers(len(setup.centers)):
            places["new_center"] = [setup.new_center("new center", streams("new center"))]
        external = {
            name: [partial(_external, setup, own, self.external_n, streams, name)]
            for name, own in places.items()
        }
        n = self.n or sum(center.size for center in setup.centers)
        return Draw({"study": setup.draw(centers, n, streams("training"))}, external)

    def _knows_of_centers(self, seen: int) -> bool:
        return seen > 1 or self.center_effects is not None or self.center_share is not None

    def _complete(self, estimate: Estimate) -> tuple[Population, list[str]]:
        """The population with its signal and its centers' differences, and how they were set."""
        population = estimate.population
        own, on_centers = self._center_effects(estimate)
        margin = Margin.of(estimate.scores.outcome, None)
        state = np.random.default_rng(1).standard_normal(50_000)
        if self.concordance is None:
            slopes = estimate.matching_slopes(estimate.evidence.quantiles(_SHARES), own)
            population = replace(population, plausible_slopes=tuple(slopes))
            low, slope, high = np.quantile(slopes, [0.025, 0.5, 0.975]).tolist()
            weak, strong = (concordance_at(end, margin, state, state) for end in (low, high))
            on_signal = (
                f"A penalized regression has a {estimate.evidence} in your data. So the best "
                f"possible score could have a C of {weak:.2f} to {strong:.2f}, and each simulated "
                "study draws its own. To assume one, add generator.concordance=..."
            )
        else:
            found = slope_for(self.concordance, margin, state, state)
            slope, on_signal = STEEPEST if found is None else found, ""
        if self.center_share is not None:
            ratio = np.sqrt(self.center_share / (1 - self.center_share))
            spreads = [center.sd for center in population.centers]
            population = replace(population, shift_sd=ratio * np.mean(spreads, axis=0))
        remarks = [remark for remark in (on_signal, on_centers) if remark]
        for name, rows in rows_by_label(estimate.scores.study).items():
            if shortage(estimate.scores.outcome.take(rows), np.ones(len(estimate.scores))[rows]):
                remarks.append(
                    f"The study {name} has no events, or only one class. Nor has a new center "
                    "that imitates it, whose score is then undefined."
                )
        return replace(population, slope=slope, center_effects=own), remarks

    def _center_effects(self, estimate: Estimate) -> tuple[float, str]:
        if self.center_effects is not None:
            return self.center_effects, ""
        several = len(estimate.population.centers) > 1
        if not (several and estimate.evidence.shows_signal):
            return 0.0, (
                f"Your data hold {'no clear signal' if several else 'one center'}, so they cannot "
                "show how centers differ, and the signal is taken to be the same everywhere. To "
                "assume that 30% of it is a center's own, add generator.center_effects=0.3."
            )
        within, across = estimate.transfer()
        own = float(np.clip(1 - (across - 0.5) / (within - 0.5), 0, 1)) if within > 0.5 else 0.0
        return own, (
            f"Models from one center have a C of {within:.2f} there and {across:.2f} in the "
            f"others, so {own:.0%} of the signal is taken to be a center's own. That estimate is "
            "uncertain; try others with generator.center_effects=..."
        )


def _external(population: Population, centers: Any, n: int, streams: Streams, name: str) -> Cohort:
    return population.draw(centers, n, streams(name))
