"""Outcomes that follow a risk score, and whose overall distribution is given.

A patient's risk plus noise is turned into a rank in the population, and the rank into an outcome.
Gumbel noise gives proportional hazards, and logistic noise logistic regression. So the strength
of a signal can change while the survival curve or the prevalence stays as it is.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.competing import Curve, as_curve, competing_times, follow_up
from hetbench.components.metrics.concordance import Concordance
from hetbench.core.cohort import Outcome, OutcomeKind
from hetbench.core.prediction import Prediction
from hetbench.numerics.curves import LifeTable, Steps

STEEPEST = 30.0
_FOLLOW_UP_YEARS = (3.0, 6.0)


@dataclass(frozen=True, eq=False)
class Margin:
    """The distribution of an outcome when nothing is known of the patient."""

    kind: OutcomeKind
    by_rank: Curve  # from the riskiest patient on: the value, the class or the event time
    censoring: Curve | None = None
    horizon: float | None = None
    competing: Curve | None = None

    @classmethod
    def of(cls, outcome: Outcome, horizon: float | None) -> "Margin":
        """As observed; times of events and of censoring follow their estimated curves."""
        if outcome.kind == "binary":
            return cls.assumed("binary", float(outcome.value.mean()))
        if outcome.kind == "continuous":
            shares = np.linspace(0, 1, len(outcome.value))
            return cls("continuous", (shares, np.sort(outcome.value)[::-1]))
        table = LifeTable(outcome.value, outcome.status)
        event, censoring = (
            as_curve(Steps(times, 1 - left))
            for times, left in (table.survival(), table.censoring())
        )
        if outcome.kind == "competing":
            event = as_curve(table.incidence())
        return cls(outcome.kind, event, censoring, horizon, competing_times(outcome))

    @classmethod
    def assumed(
        cls, kind: OutcomeKind, event_fraction: float, competing_fraction: float = 0
    ) -> "Margin":
        """With this share of cases; or these of events, at constant rates over 3 to 6 years."""
        from scipy.optimize import brentq

        if kind == "binary":
            return cls(kind, (np.array([event_fraction] * 2), np.array([1.0, 0.0])))
        first, last = _FOLLOW_UP_YEARS
        ends, times = np.linspace(first, last, 200), np.linspace(0, last, 200)
        either = event_fraction + competing_fraction
        rate = brentq(lambda rate: -np.expm1(-rate * ends).mean() - either, 0, 100)
        censoring = np.array([0.0, 1.0]), np.array(_FOLLOW_UP_YEARS)
        any_event = -np.expm1(-rate * times)
        event = any_event * (event_fraction / either)
        competing = ((any_event - event) / (1 - event[-1]), times) if kind == "competing" else None
        return cls(kind, (event, times), censoring, first, competing)

    def draw(self, risk: ndarray, spread: float, rng: Rng) -> Outcome:
        """`risk` is normal in the population, with mean 0 and the standard deviation `spread`."""
        rank = _ranks(self.kind, risk, spread, rng)
        if self.censoring is None:
            value = np.interp(rank, *self.by_rank)
            return Outcome.binary(value) if self.kind == "binary" else Outcome.continuous(value)
        event = np.interp(rank, *self.by_rank, right=np.inf)
        end = np.interp(rng.random(len(risk)), *self.censoring)
        return Outcome(self.kind, *follow_up(event, end, self.competing, rng), self.horizon)


def _ranks(kind: OutcomeKind, risk: ndarray, spread: float, rng: Rng) -> ndarray:
    """The share of the population whose risk plus noise is higher."""
    from scipy.special import expit, ndtr

    if kind == "continuous":
        return ndtr(-(risk + rng.standard_normal(len(risk))) / np.hypot(spread, 1))
    noisy = risk + (rng.logistic if kind == "binary" else rng.gumbel)(size=len(risk))
    grid = np.linspace(noisy.min(), noisy.max(), 128)
    lead = spread * _normal_quantiles() - grid[:, None]
    higher = expit(lead) if kind == "binary" else -np.expm1(-np.exp(np.minimum(lead, 50)))
    return np.interp(noisy, grid, higher.mean(axis=1))


@cache
def _normal_quantiles() -> ndarray:
    from scipy.special import ndtri

    return ndtri((np.arange(256) + 0.5) / 256)


def concordance_at(
    slope: float, margin: Margin, state: ndarray, score: ndarray, center: ndarray | None = None
) -> float:
    """That of `score` within centers, in a population whose risk is `slope` times `state`."""
    outcome = margin.draw(slope * state, slope * state.std(), np.random.default_rng(0))
    return Concordance().score(Prediction(score, outcome, center))


def slope_for(
    concordance: float,
    margin: Margin,
    state: ndarray,
    score: ndarray,
    center: ndarray | None = None,
) -> float | None:
    """The inverse of `concordance_at`; None if no slope is steep enough."""
    from scipy.optimize import brentq

    def excess(slope: float) -> float:
        return concordance_at(slope, margin, state, score, center) - concordance

    if concordance <= 0.5 or excess(0) >= 0:
        return 0.0
    return None if excess(STEEPEST) < 0 else brentq(excess, 0, STEEPEST, xtol=1e-3)


def own_effects(effects: ndarray, share: float, rng: Rng) -> ndarray:
    """One center's version of the effects. Two centers' versions correlate by 1 − `share`."""
    if not share:
        return effects
    return effects * (np.sqrt(1 - share) + np.sqrt(share) * rng.standard_normal(len(effects)))
