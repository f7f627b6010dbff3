"""Influence functions of scores on patients to whom nothing was fitted, in O(n log n).

A patient's influence is how far the score moves with that patient's weight. The influences sum to
zero, and their squares to the score's variance; those of a difference between two models are the
differences of theirs. No Python library has them. Status 1 is the event, and more a competing one.
"""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from hetbench.numerics.curves import LifeTable
from hetbench.numerics.jit import jit

# With fewer cases or controls, how their ranks vary cannot be estimated.
FEWEST_TO_RANK = 5


def influence_on_mean(values: ndarray) -> ndarray:
    """For each column, scaled so that the standard error is the usual one."""
    return (values - values.mean(axis=0)) / np.sqrt(len(values) * max(len(values) - 1, 1))


def pair_counts(
    time: ndarray, event: ndarray, score: ndarray, strictly_later: bool = False
) -> ndarray:
    """Each patient's concordant, discordant and score-tied pairs, shape (n, 3).

    Pairs are those of `concordance.count_pairs`. Each is counted for both of its patients.
    """
    place = 2 * np.unique(time, return_inverse=True)[1]
    if not strictly_later:
        place += ~event
    rank = np.unique(score, return_inverse=True)[1]
    as_case = _later_ones(place, np.argsort(-place), rank, np.ones(len(time)))
    as_control = _later_ones(-place, np.argsort(place), rank.max() - rank, 1.0 * event)
    return as_case * event[:, None] + as_control


def concordance_influence(counts: ndarray, event: ndarray) -> ndarray:
    """From `pair_counts`: the infinitesimal jackknife, as in R's survival::concordance."""
    if event.sum() < FEWEST_TO_RANK or not counts.any():
        return np.full(len(event), np.nan)
    return _on_share(counts[:, 0] + counts[:, 2] / 2, counts.sum(axis=1))


def delong_influence(counts: ndarray, case: ndarray) -> ndarray:
    """The same for cases and controls, with DeLong's divisor: each group's size less one."""
    size = np.where(case, case.sum(), (~case).sum())
    if size.min() < FEWEST_TO_RANK:
        return np.full(len(case), np.nan)
    return concordance_influence(counts, case) * np.sqrt(size / (size - 1))


class Censored:
    """One study's follow-up, for scores that are weighted by its Kaplan-Meier censoring curve.

    Their influences allow for that curve being estimated, as in R's riskRegression::Score.
    """

    def __init__(self, time: ndarray, status: ndarray) -> None:
        self._time, self._status = time, status
        self._curve = LifeTable(time, status).censoring()
        self._slot = self._curve.times.searchsorted(time)
        self._at_risk = np.cumsum(np.bincount(self._slot)[::-1])[::-1]
        self._hazard = np.bincount(self._slot, status == 0) / self._at_risk
        self._unbiased = np.sqrt(len(time) / max(len(time) - 1, 1))

    def cases(self, horizon: float) -> ndarray:
        return (self._status == 1) & (self._time <= horizon)

    def mean_influence(self, values: ndarray, horizon: float) -> ndarray:
        """On the weighted mean of `values` that are known if the status at `horizon` is."""
        terms = self._weights(horizon) * values / len(values)
        return (self._with_censoring(terms, horizon) - terms.mean()) * self._unbiased

    def auc_influence(
        self,
        score: ndarray,
        horizon: float,
        groups: Sequence[ndarray | slice],
        competing_controls: bool,
        inclusive: bool,
    ) -> ndarray:
        """On the AUC at `horizon`, as in `censored_scores.auc_pairs`, with pairs only within each
        of the `groups` of rows. NaN if cases or controls are too few."""
        over = self._time <= horizon if inclusive else self._time < horizon
        rival = over & (self._status > 1) & competing_controls
        weights = self._weights(horizon)
        cases = weights * (over & (self._status == 1))
        controls = weights * ((self._time > horizon) | rival)
        agreeing, pairs = np.zeros((2, len(score)))
        for rows in groups:
            agreeing[rows], pairs[rows] = _weighted_pairs(score[rows], cases[rows], controls[rows])
        if min(np.sum(cases * pairs > 0), np.sum(controls * pairs > 0)) < FEWEST_TO_RANK:
            return np.full(len(score), np.nan)
        return self._with_censoring(_on_share(agreeing, pairs), horizon) * self._unbiased

    def _weights(self, horizon: float) -> ndarray:
        """NaN for all once nobody can be uncensored."""
        if (uncensored := self._curve.at(horizon)) <= 0:
            return np.full(len(self._time), np.nan)
        known = np.maximum(self._curve.before(self._time), uncensored)
        return ((self._status > 0) | (self._time > horizon)) / known

    def _with_censoring(self, terms: ndarray, horizon: float) -> ndarray:
        """Add what each patient does, through the censoring curve, to the others' terms."""
        outlasting = terms.sum() - np.cumsum(np.bincount(self._slot, terms))
        pull = outlasting * (self._curve.times <= horizon) / self._at_risk
        expected = np.cumsum(pull * self._hazard)
        return terms + (self._status == 0) * pull[self._slot] - expected[self._slot]


def _on_share(agreeing: ndarray, pairs: ndarray) -> ndarray:
    """Influences on the share of pairs that agree, from each patient's pairs."""
    return (agreeing - pairs * (agreeing.sum() / pairs.sum())) / (pairs.sum() / 2)


def _weighted_pairs(score: ndarray, cases: ndarray, controls: ndarray) -> tuple[ndarray, ndarray]:
    """The weight of each patient's concordant pairs, and of all their pairs."""
    rank = np.unique(score, return_inverse=True)[1]
    agreeing = cases * _below(rank, controls) + controls * (cases.sum() - _below(rank, cases))
    return agreeing, cases * controls.sum() + controls * cases.sum()


def _below(rank: ndarray, weights: ndarray) -> ndarray:
    """The weight of those who rank lower than each patient, with ties counting half."""
    at_rank = np.bincount(rank, weights)
    return (np.cumsum(at_rank) - at_rank / 2)[rank]


@jit
def _later_ones(place: ndarray, last_first: ndarray, rank: ndarray, weights: ndarray) -> ndarray:
    """The weights of those in a later place than each patient: of lower, higher and equal rank."""
    n = len(place)
    counts, tree, at_rank = np.zeros((n, 3)), np.zeros(n + 1), np.zeros(n)
    total, entered = 0.0, 0
    for i in last_first:
        while place[last_first[entered]] > place[i]:
            j = last_first[entered]
            at_rank[rank[j]] += weights[j]
            total += weights[j]
            node = rank[j] + 1
            while node <= n:
                tree[node] += weights[j]
                node += node & -node
            entered += 1
        node = rank[i]
        while node > 0:
            counts[i, 0] += tree[node]
            node -= node & -node
        counts[i, 2] = at_rank[rank[i]]
        counts[i, 1] = total - counts[i, 0] - counts[i, 2]
    return counts
