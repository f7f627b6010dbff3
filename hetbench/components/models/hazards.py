"""From the score of a Cox-type model to the chance of the event by each time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from hetbench.components.models.linear import LinearFit, NoEvents, Strata, strata_of, timeline_of
from hetbench.core.cohort import Cohort, Outcome
from hetbench.core.errors import FitFailed, Inapplicable, note
from hetbench.core.follow_up import supported_horizon
from hetbench.core.memory import pieces
from hetbench.core.portable import portable
from hetbench.numerics.curves import Steps, incidence_from_hazards
from hetbench.numerics.timeline import Baseline, Timeline

Hazard = Literal["subdistribution", "cause_specific"]
_MOST_STEPS = 300
_SAME_FOR_ALL = (
    "The competing events were too few for a model of their own, so their hazard is taken to be "
    "the same for all patients."
)

portable("baseline")(Baseline)
portable("steps")(Steps)


@portable("hazard_link")
@dataclass(frozen=True, eq=False)
class HazardLink:
    """The chance of the event by each time, from the baseline hazard of the training rows."""

    baseline: Baseline
    strata: Strata = "none"
    labels: ndarray | None = None  # of the strata, in the baseline's order

    @property
    def learned_groups(self) -> dict[str, list[str]]:
        return {} if self.labels is None else {self.strata: self.labels.tolist()}

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        return -np.expm1(-self.cumulative_hazard(score, samples, times))

    @property
    def event_times(self) -> ndarray:
        return np.unique(np.concatenate([steps.times for steps in self.baseline.hazards.values()]))

    @property
    def pooled(self) -> "HazardLink":
        """With the mean of the strata's baselines, in few enough steps to score large cohorts."""
        times = self.event_times
        times = times[:: -(len(times) // _MOST_STEPS + 1)][::-1]
        hazards = [steps.at(np.append(-1, times)) for steps in self.baseline.hazards.values()]
        mean = Steps(times, np.mean(hazards, axis=0))
        return HazardLink(Baseline({0: mean}, self.baseline.reference))

    def at_events(self, score: ndarray, samples: Cohort) -> Steps:
        """The cumulative hazard at each training event; its values have shape (times + 1, n)."""
        times = self.event_times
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
    cohort: Cohort, weights: ndarray, hazard: Hazard, fit_all: Callable[[Cohort], list[Any]]
) -> list[Any]:
    """Apply `fit_all`, which gives a fit or a failure per row of `weights`, to the chosen hazard.

    A cause-specific signature is the event's own. Its score and its incidence also need the
    hazard of the competing events, which is fitted when one of them is first asked for.
    """
    if hazard == "subdistribution" or cohort.outcome.kind != "competing":
        return fit_all(cohort)
    outcomes = cohort.with_features(np.empty(0, dtype=int))
    rivals = _Rivals(cause_alone(cohort, competing=True), weights, fit_all)
    fits = fit_all(cause_alone(cohort))
    for index, fit in enumerate(fits):
        if not isinstance(fit, FitFailed):
            link = _PendingIncidence(fit.link, rivals, index)
            horizon = supported_horizon(outcomes.take(weights[index] > 0))
            fits[index] = CauseSpecificFit(**vars(fit) | {"link": link}, horizon=horizon)
    return fits


@portable("cause_specific_fit")
@dataclass(frozen=True, eq=False, kw_only=True)
class CauseSpecificFit(LinearFit):
    """score = log(−log(1 − the predicted risk of the event by `horizon`)).

    The event's own hazard does not rank patients: one whose hazard is high has a low risk if a
    competing event is likely to come first. The scale is that of a Fine-Gray model's score.
    """

    link: "Incidence | _PendingIncidence" = field()
    horizon: float

    def score(self, samples: Cohort) -> ndarray:
        predictor, horizon = self.predictor(samples), np.array([self.horizon])
        risk = self.link.for_ranking()(predictor, samples, horizon)[:, 0]
        return np.log(-np.log1p(-np.clip(risk, 1e-300, 1 - 1e-16)))


def ranked_by_risk(fit: Any, horizon: float | None) -> Any:
    """A saved model of format 1 scores the event's own hazard. Any other fit is returned as is."""
    if type(fit) is LinearFit and isinstance(fit.link, Incidence):
        return CauseSpecificFit(**vars(fit), horizon=horizon or fit.link.own.event_times[-1])
    return fit


@dataclass(frozen=True, eq=False)
class _Rivals:
    cohort: Cohort
    weights: ndarray
    fit_all: Callable[[Cohort], list[Any]]

    @cached_property
    def fits(self) -> list[LinearFit]:
        return [
            self._without_effects(weights, fit) if isinstance(fit, FitFailed) else fit
            for fit, weights in zip(self.fit_all(self.cohort), self.weights, strict=True)
        ]

    def _without_effects(self, weights: ndarray, failure: FitFailed) -> LinearFit:
        notes = () if isinstance(failure, NoEvents) else (_SAME_FOR_ALL,)
        fit = LinearFit.of(self.cohort, np.zeros(len(self.cohort.features)), notes=notes)
        return with_baseline(fit, self.cohort, timeline_of(self.cohort), weights)


@portable("incidence")
@dataclass(frozen=True, eq=False)
class Incidence:
    own: HazardLink
    rival: Any  # the fit to the competing events

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        rival_score, incidence = self.rival.score(samples), np.empty((len(score), len(times)))
        groups = samples.with_features(np.empty(0, dtype=int))
        # Each sample needs its hazards at all the training events.
        steps = len(self.own.event_times) + len(self.rival.link.event_times)
        for rows in pieces(len(score), steps):
            own = self.own.at_events(score[rows], groups.take(rows))
            competing = self.rival.link.at_events(rival_score[rows], groups.take(rows))
            incidence[rows] = incidence_from_hazards(own, competing, times)
        return incidence

    def for_ranking(self) -> "Incidence":
        """With one baseline for all strata, so that patients of a new study can be ranked."""
        return Incidence(self.own.pooled, replace(self.rival, link=self.rival.link.pooled))


@dataclass(frozen=True, eq=False)
class _PendingIncidence:
    own: HazardLink
    rivals: _Rivals
    index: int

    def for_export(self) -> Incidence:
        rival = self.rivals.fits[self.index]
        if _SAME_FOR_ALL in rival.notes:
            note(_SAME_FOR_ALL)
        return Incidence(self.own, rival)

    def for_ranking(self) -> Incidence:
        return self.for_export().for_ranking()

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray) -> ndarray:
        return self.for_export()(score, samples, times)
