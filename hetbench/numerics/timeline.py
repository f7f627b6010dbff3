"""A time-to-event outcome, sorted and indexed for the Cox kernel."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.curves import LifeTable, Steps


class Baseline(NamedTuple):
    """The cumulative hazard, per stratum, of a sample whose predictor is `reference`."""

    hazards: dict[int, Steps]
    reference: float

    def cumulative_hazard(self, eta: ndarray, times: ndarray, stratum: int = 0) -> ndarray:
        """Shape (samples, times)."""
        relative = np.exp(np.minimum(eta - self.reference, 500))
        return np.outer(relative, self.hazards[stratum].at(times))


class Timeline:
    """Methods take weights and predictors in sorted order: `values[..., timeline.order]`.

    Competing events (status above 1) count as censored unless `subdistribution`. Fine and Gray
    weigh them by left limits of the censoring curve; CoxBoost does without (`left_limits`).
    """

    def __init__(
        self,
        time: ndarray,
        status: ndarray,
        *,
        efron: bool = True,
        strata: ndarray | None = None,
        subdistribution: bool = False,
        left_limits: bool = True,
    ) -> None:
        strata = np.zeros(len(time), dtype=int) if strata is None else strata
        self.order = np.lexsort((time, strata))
        self.time, self.status = np.asarray(time, dtype=float)[self.order], status[self.order]
        self.strata, self._left_limits = strata[self.order], left_limits
        lingers = (self.status > 1) & subdistribution
        self.sets = _risk_sets(self.time, self.status == 1, self.strata, lingers, efron)

    def sorted(self, rows: ndarray | slice = slice(None)) -> "Timeline":
        """A timeline of these rows of the sorted order, for arrays that are sorted already."""
        return Timeline(
            self.time[rows],
            self.status[rows],
            efron=self.sets.efron,
            strata=self.strata[rows],
            subdistribution=self.sets.fine_gray,
            left_limits=self._left_limits,
        )

    def censoring(self, weights: ndarray) -> ndarray:
        """The censoring curve under `weights` at each row's time, if the risk sets need it."""
        if not self.sets.fine_gray:
            return np.ones(len(weights))
        curve = LifeTable(self.time, self.status, weights).censoring(events_first=False)
        return curve.before(self.time) if self._left_limits else curve.at(self.time)

    def logliks(self, weights: ndarray, etas: ndarray, *, breslow: bool = False) -> ndarray:
        """The log partial likelihoods at `etas`, shape (..., k, n), under `weights`, (..., n)."""
        sets = self.sets._replace(efron=False) if breslow else self.sets
        each = np.require(np.atleast_2d(weights), float, ["C", "W"])
        censoring = np.array([self.censoring(own) for own in each]) if sets.fine_gray else each
        stacked = np.require(etas, float, ["C", "W"]).reshape(len(each), *etas.shape[-2:])
        return cox.logliks(sets, each, censoring, stacked).reshape(etas.shape[:-1])

    def saturated_loglik(self, weights: ndarray, *, breslow: bool = False) -> float:
        return cox.saturated_loglik(
            self.sets._replace(efron=False) if breslow else self.sets, weights
        )

    def baseline(self, weights: ndarray, eta: ndarray) -> Baseline:
        """Breslow's estimator, or Efron's, as the ties are handled."""
        terms, firsts = self._evaluate(self.sets, weights, eta[None])[1], self.sets.starts[:-1]
        jumps, hazards = terms[cox.HAZARD, : len(firsts)], {}
        for stratum in np.unique(self.strata[weights > 0]).tolist():
            own = (self.strata[firsts] == stratum) & (jumps > 0)
            hazards[stratum] = Steps(self.time[firsts[own]], np.append(0, np.cumsum(jumps[own])))
        return Baseline(hazards, float(eta[weights > 0].max()))

    def derivatives(
        self, weights: ndarray, eta: ndarray, columns: ndarray
    ) -> tuple[ndarray, ndarray, ndarray]:
        """The gradient in `eta`, the expected events, and minus the Hessian times `columns`."""
        terms, curved = self._evaluate(self.sets, weights, eta[None])[1], np.empty(columns.shape)
        cox.curve_each(
            self.sets, self.censoring(weights), terms, np.array(columns, order="C"), curved
        )
        return terms[cox.RESIDUAL], terms[cox.EXPECTED], curved

    def _evaluate(
        self, sets: cox.RiskSets, weights: ndarray, etas: ndarray
    ) -> tuple[ndarray, ndarray]:
        terms, values = np.empty((cox.TERMS, len(weights))), np.empty(len(etas))
        etas = np.require(etas, float, ["C", "W"])
        cox.evaluate_each(sets, weights, self.censoring(weights), etas, terms, values)
        return values, terms


def _risk_sets(
    time: ndarray, event: ndarray, strata: ndarray, lingers: ndarray, efron: bool
) -> cox.RiskSets:
    opens = np.ones(len(time), dtype=bool)
    opens[1:] = strata[1:] != strata[:-1]
    new_time = opens.copy()
    new_time[1:] |= time[1:] != time[:-1]
    firsts = np.flatnonzero(new_time)
    events = np.bincount(np.cumsum(new_time) - 1, event, len(firsts))
    starts = firsts[(events > 0) | opens[firsts]]
    return cox.RiskSets(
        event=event,
        lingers=lingers,
        starts=np.append(starts, len(time)),
        opens=opens[starts],
        block=(np.searchsorted(starts, np.arange(len(time)), side="right") - 1).astype(np.uint32),
        efron=bool(efron and (events > 1).any()),
        fine_gray=bool(lingers.any()),
    )
