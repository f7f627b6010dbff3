"""From the score of a Cox-type model to the chance of the event by each time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from hetbench.components.models.linear import LinearFit, NoEvents, Strata, strata_of
from hetbench.core.cohort import Cohort, Outcome
from hetbench.core.errors import FitFailed, Inapplicable
from hetbench.core.portable import portable
from hetbench.numerics.curves import Steps, incidence_from_hazards
from hetbench.numerics.timeline import Baseline, Timeline

Hazard = Literal["subdistribution", "cause_specific"]


portable("baseline")(Baseline)
portable("steps")(Steps)


@portable("hazard_link")
@dataclass(frozen=True, eq=False)
class HazardLink:
    """The chance of the event by each time, from the baseline hazard of the training rows."""

    baseline: Baseline
    strata: Strata = "none"
    labels: ndarray | None = None  # of the strata, in the baseline's order

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        return -np.expm1(-self.cumulative_hazard(score, samples, times))

    def at_events(self, score: ndarray, samples: Cohort) -> Steps:
        """The cumulative hazard at each training event; its values have shape (times + 1, n)."""
        times = np.unique(np.concatenate([steps.times for steps in self.baseline.hazards.values()]))
        return Steps(times, self.cumulative_hazard(score, samples, np.append(-1, times)).T)

    def cumulative_hazard(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        if self.labels is None:
            return self.baseline.cumulative_hazard(score, times)
        hazard, own = np.full((len(score), len(times)), np.nan), getattr(samples, self.strata)
        for code, label in enumerate(self.labels):
            if code in self.baseline.hazards:
                rows = own == label
                hazard[rows] = self.baseline.cumulative_hazard(score[rows], times, code)
        # A stratum that training never saw has no baseline, and so no probability.
        return hazard


def with_baseline(
    fit: LinearFit, cohort: Cohort, timeline: Timeline, weights: ndarray, strata: Strata = "none"
) -> LinearFit:
    """The fit, able to predict probabilities."""
    baseline = timeline.baseline(weights[timeline.order], fit.score(cohort)[timeline.order])
    labels = strata_of(cohort, strata)
    return replace(
        fit, link=HazardLink(baseline, strata, None if labels is None else np.unique(labels))
    )


def check_hazard(cohort: Cohort, hazard: Hazard) -> None:
    if hazard == "cause_specific" and cohort.outcome.kind != "competing":
        raise Inapplicable("with hazard=cause_specific needs competing events. Leave hazard out.")


def cause_alone(cohort: Cohort, competing: bool = False) -> Cohort:
    """The cohort with the event, or the competing events, as its only cause."""
    outcome = cohort.outcome
    status = outcome.status > 1 if competing else outcome.status == 1
    return replace(cohort, labels=Outcome("survival", outcome.value, status, outcome.horizon))


def fit_hazards(
    cohort: Cohort, hazard: Hazard, fit_all: Callable[[Cohort], list[Any]]
) -> list[Any]:
    """Apply `fit_all`, which gives a fit or a failure per training set, to the chosen hazard.

    The cause-specific score and signature are the event's own. Its incidence also needs the
    hazard of the competing events, which is fitted only if a probability is asked for.
    """
    if hazard == "subdistribution" or cohort.outcome.kind != "competing":
        return fit_all(cohort)
    rivals = _Rivals(cause_alone(cohort, competing=True), fit_all)
    return [
        fit
        if isinstance(fit, FitFailed)
        else replace(fit, link=_PendingIncidence(fit.link, rivals, index))
        for index, fit in enumerate(fit_all(cause_alone(cohort)))
    ]


@dataclass(frozen=True, eq=False)
class _Rivals:
    cohort: Cohort
    fit_all: Callable[[Cohort], list[Any]]

    @cached_property
    def fits(self) -> list[Any]:
        return self.fit_all(self.cohort)


@portable("incidence")
@dataclass(frozen=True, eq=False)
class Incidence:
    own: HazardLink
    rival: Any  # the fit to the competing events

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        competing = self.rival.link.at_events(self.rival.score(samples), samples)
        return incidence_from_hazards(self.own.at_events(score, samples), competing, times)


@dataclass(frozen=True, eq=False)
class _PendingIncidence:
    own: HazardLink
    rivals: _Rivals
    index: int

    def for_export(self) -> HazardLink | Incidence:
        rival = self.rivals.fits[self.index]
        if isinstance(rival, NoEvents):
            return self.own
        if isinstance(rival, FitFailed):
            raise FitFailed(f"for the competing events, {rival}")
        return Incidence(self.own, rival)

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        return self.for_export()(score, samples, times)
