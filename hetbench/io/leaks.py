"""Find, by their values, the columns that were made from the outcome.

A true marker, however strong, leaves much of the outcome to chance. A copy, recoding, transform or
threshold does not: once the samples are sorted by their outcome, it hardly changes from one to the
next. That is measured by Chatterjee's coefficient (JASA 2021), which is near 0 for noise and near 1
for any function. scipy's version takes one column at a time, and no gaps.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import gammaln

from hetbench.core.cohort import TIMED, Outcome, codes
from hetbench.core.memory import pieces

# A normal marker with a hazard ratio of 20 per standard deviation reaches about 0.6.
_FUNCTION = 0.75
# Limits of correlations
_TRACKS_STATUS, _TRACKS_CLASS, _TRACKS_CENSORING, _GAPS_TRACK_STATUS = 0.85, 0.95, 0.75, 0.5
_BEYOND_CHANCE = 10.0  # the logarithm of the odds against it
_WORTH_A_LOOK = 0.25
_ROWS_GLANCED_AT = 120
# A matrix within both limits is examined whole, without a glance first.
_MOST_EXAMINED, _MOST_VALUES_EXAMINED = 500, 1_000_000
_MOST_PAIRED = 1000


def ranks(x: ndarray) -> ndarray:
    """Within each column; ties share their mean rank, and gaps stay."""
    from pandas import DataFrame

    return DataFrame(x).rank().to_numpy()


def smoothness(x: ndarray) -> ndarray:
    """1 less each column's mean step from row to row, over that to expect in a random order."""
    known = ~np.isnan(x)
    count, places = known.sum(axis=0), np.arange(len(x))[:, None]
    if not known.all():  # step over the gaps
        filled = np.take_along_axis(x, np.maximum.accumulate(known * places), axis=0)
    else:
        filled = x
    with np.errstate(all="ignore"):
        step = np.nansum(np.abs(np.diff(filled, axis=0)), axis=0) / (count - 1)
        ordered = np.nan_to_num(np.sort(x - np.fmin.reduce(x), axis=0))
        weighted = 2 * (places.T @ ordered)[0] - (count - 1) * ordered.sum(axis=0)
        return np.nan_to_num(1 - step * count * (count - 1) / (2 * weighted), neginf=0)


def centered_columns(x: ndarray) -> ndarray:
    """Each column less its mean, with 0 for its gaps."""
    return np.nan_to_num(x - np.nansum(x, axis=0) / np.maximum(np.sum(~np.isnan(x), axis=0), 1))


def correlation(x: ndarray, y: ndarray) -> ndarray:
    """Of each column with `y`, over the rows where the column is known; 0 if it is constant."""
    known = ~np.isnan(x)
    with np.errstate(all="ignore"):
        count = known.sum(axis=0)
        centered = centered_columns(x)
        y = y - y.mean()
        spread = y**2 @ known - (y @ known) ** 2 / count
        found = y @ centered / np.sqrt(np.einsum("ij,ij->j", centered, centered) * spread)
    return np.where(np.isfinite(found), found, 0)


def _surprise(values: ndarray) -> float:
    """The logarithm of the number of distinct orders of these values."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _orders(outcome: Outcome) -> list[ndarray]:
    """By time; and by status, with time running down among the censored and then up."""
    by_value = np.argsort(outcome.value, kind="stable")
    if outcome.kind not in TIMED:
        return [by_value]
    signed = np.where(outcome.status % 2, outcome.value, -outcome.value)
    return [by_value, np.lexsort((signed, outcome.status))]


def find_leaks(x: ndarray, outcome: Outcome) -> dict[int, str]:
    """The columns that give the outcome away, each with the reason."""
    suspects = _suspects(x, outcome)
    found: dict[int, str] = {}
    flags = np.zeros(len(suspects), dtype=bool)
    for part in pieces(len(suspects), len(x)):
        flags[part] = _two_valued(_finite(x[:, suspects[part]]))
    # A rare mutation may fall on the earliest deaths by chance, the more so among many.
    rivals = np.where(flags, flags.sum(), x.shape[1])
    for part in pieces(len(suspects), len(x)):
        columns, needed = suspects[part], np.minimum(np.log(100.0 * rivals[part]), _BEYOND_CHANCE)
        values = _finite(x[:, columns])
        for test in _tests(values, flags[part], outcome):
            for index in np.flatnonzero(test.strengths > test.limit).tolist():
                known = ~np.isnan(values[:, index])
                surprise = min(_surprise(values[known, index]), _surprise(test.against[known]))
                if test.strengths[index] * surprise >= needed[index]:
                    found.setdefault(int(columns[index]), test.finding)
    return found


def _finite(x: ndarray) -> ndarray:
    return np.where(np.isfinite(x), x, np.nan)


def _two_valued(x: ndarray) -> ndarray:
    extreme = (x == np.fmin.reduce(x)) | (x == np.fmax.reduce(x))
    return (extreme | np.isnan(x)).all(axis=0)


def _suspects(x: ndarray, outcome: Outcome) -> ndarray:
    """The columns that a glance at some of the rows does not clear."""
    few_columns = x.shape[1] <= _MOST_EXAMINED
    if few_columns and x.size <= _MOST_VALUES_EXAMINED:
        return np.arange(x.shape[1])
    order = _orders(outcome)[-1]
    step = -(
        -len(order) // (_MOST_VALUES_EXAMINED // x.shape[1] if few_columns else _ROWS_GLANCED_AT)
    )
    by_value = _orders(outcome)[0]
    rows = np.unique(np.concatenate([order[::step], order[-6:], by_value[:6], by_value[-6:]]))
    glanced, suspect = outcome.take(rows), []
    for part in pieces(x.shape[1], len(rows)):
        values = _finite(x[rows, part])
        smooth = np.max([smoothness(values[own]) for own in _orders(glanced)], axis=0)
        equal = np.mean(values == glanced.value[:, None], axis=0)
        suspect.append((smooth > _WORTH_A_LOOK) | (equal > 0.15))
    return np.flatnonzero(np.concatenate(suspect))


class _Test(NamedTuple):
    """A column fails if its strength passes the limit, and chance cannot explain that."""

    strengths: ndarray
    limit: float
    against: ndarray  # the part of the outcome that the columns were compared with
    finding: str


def _tests(x: ndarray, flags: ndarray, outcome: Outcome) -> list[_Test]:
    value, status = outcome.value, 1.0 * outcome.status
    if outcome.kind == "binary":  # a gene may well tell cases from controls, but not by two values
        repeats = np.abs(correlation(x, status))
        return [_Test(repeats, _TRACKS_CLASS, status, "it repeats the outcome")]
    ranked = ranks(x)
    smooth = [smoothness(ranked[order]) for order in _orders(outcome)]
    # The carriers of a dire mutation may die first too, but only a threshold makes one clean cut.
    for cuts, order, own in zip((1, 2), _orders(outcome), smooth, strict=False):
        changes = np.sum(np.abs(np.diff(x[order], axis=0)) > 0, axis=0)
        own[flags & (changes > cuts) & (own < 0.9)] = 0
    if outcome.kind == "continuous":
        return [_Test(smooth[0], _FUNCTION, value, "it is a function of the outcome")]
    events = (1.0 * outcome.event, 1.0 * (status > 0))
    repeats = np.max([np.abs(correlation(x, own)) for own in events], axis=0)
    return [
        _Test(repeats, _TRACKS_STATUS, status, "it repeats the status"),
        _Test(smooth[0], _FUNCTION, value, "it is a function of the time"),
        _Test(smooth[1], _FUNCTION, value, "it is a function of the time and status"),
        _Test(_tracking(ranked, outcome), _TRACKS_CENSORING, value, "it tracks the follow-up time"),
        _Test(_share_equal(x, ranked, value), 0.3, value, "it equals the time for many samples"),
    ]


def _share_equal(x: ndarray, ranked: ndarray, time: ndarray) -> ndarray:
    """For what share of the distinct times a column is the time, in any unit. The time to a
    relapse, say, is the whole follow-up of those who had none."""
    rows = np.unique(time, return_index=True)[1][1:]
    if len(rows) < 15:
        return np.zeros(x.shape[1])
    ratios = np.nan_to_num(x[rows] / time[rows, None], nan=-1)
    units = np.quantile(ratios, [0.25, 0.5, 0.85], axis=0)[:, None]
    shares = np.mean(np.abs(ratios - units) < 0.01 * units, axis=1).max(axis=0)
    return np.where(correlation(ranked, ranks(time)[:, 0]) > 0.4, shares, 0)


def _tracking(ranked: ndarray, outcome: Outcome) -> ndarray:
    """The correlation with the censored samples' times, where it is beyond chance and about as
    strong as with the events' times. A marker knows when patients die, not when they were last
    seen; a gene that drifts with the date of enrolment knows only the latter."""
    censored = outcome.status == 0
    if censored.sum() < 8 or censored.all():
        return np.zeros(ranked.shape[1])
    seen, died = (
        np.abs(correlation(ranks(ranked[rows]), ranks(outcome.value[rows])[:, 0]))
        for rows in (censored, ~censored)
    )
    count = np.sum(~np.isnan(ranked[censored]), axis=0)
    beyond_chance = seen > np.tanh(6 / np.sqrt(np.maximum(count - 3, 1e-9)))
    alike = (seen > 0.9 * died) & (died > 0.85 * seen)
    return np.where(beyond_chance & (alike | (seen > 0.92)), seen, 0)


def find_telling_gaps(gaps: ndarray, outcome: Outcome, study: ndarray | None) -> dict[int, str]:
    """The columns whose gaps follow the status, or a cut in the time, within studies."""
    reason = "its gaps follow the outcome"
    group = codes(study, len(gaps))
    members = group[:, None] == np.arange(group.max() + 1)
    shares = members / members.sum(axis=0)
    target = 1.0 * (outcome.status > 0) if outcome.kind != "continuous" else outcome.value
    target = target - (target @ shares)[group]
    found: dict[int, str] = {}
    varies = np.zeros(gaps.shape[1], dtype=bool)
    for part in pieces(gaps.shape[1], len(gaps)):
        block = 1.0 * gaps[:, part]
        within = block - (shares.T @ block)[group]
        strength = np.abs(correlation(within, target))
        telling = (strength > _GAPS_TRACK_STATUS) & (strength * np.sqrt(len(gaps)) > 4.5)
        varies[part] = within.any(axis=0)
        found |= dict.fromkeys((part.start + np.flatnonzero(telling)).tolist(), reason)
    return found | {index: reason for index in find_leaks(gaps, outcome) if varies[index]}


def find_date_pairs(x: ndarray, time: ndarray) -> list[tuple[int, int]]:
    """Pairs of columns, the later first, whose difference is the time in some unit."""
    if len(x) < 15 or x.shape[1] < 2 or np.ptp(time) == 0:
        return []
    rows = slice(None, None, -(-len(x) // 300))
    values, time = _finite(x[rows]), time[rows]
    centered = centered_columns(values)
    products, along = centered.T @ centered, (time - time.mean()) @ centered
    squares = np.diag(products)
    with np.errstate(all="ignore"):
        spread = np.sqrt((squares[:, None] + squares - 2 * products) * time.var() * len(time))
        together = np.nan_to_num((along[:, None] - along) / spread, posinf=0, neginf=0)
    alone = correlation(values, time) ** 2
    needs_both = 1 - together**2 < 0.5 * (1 - np.maximum(alone[:, None], alone))
    pairs = np.argwhere((together > 0.7) & needs_both)
    pairs = pairs[np.argsort(-together[tuple(pairs.T)])[:200]]
    differences = values[:, pairs[:, 0]] - values[:, pairs[:, 1]]
    confirmed = correlation(ranks(differences), ranks(time)[:, 0]) > 0.92
    confirmed &= correlation(differences, time) > 0.95
    confirmed &= np.sum(~np.isnan(differences), axis=0) >= 15
    return [(int(later), int(earlier)) for later, earlier in pairs[confirmed]]


def date_like(x: ndarray) -> ndarray:
    """Columns to search for pairs: in a wide matrix, the largest and the steadiest."""
    if x.shape[1] <= _MOST_PAIRED:
        return np.arange(x.shape[1])
    glance = np.nan_to_num(_finite(x[:: -(-len(x) // 30)]))
    level = np.abs(glance.mean(axis=0))
    unsteadiness = glance.std(axis=0) / np.maximum(level, 1e-12)
    steadiest = np.argsort(np.where(unsteadiness > 0, unsteadiness, np.inf))
    return np.union1d(np.argsort(-level)[: _MOST_PAIRED // 2], steadiest[: _MOST_PAIRED // 2])
