"""Find, by their values, the columns that were made from the outcome.

A true marker, however strong, leaves much of the outcome to chance. A copy, recoding, transform or
threshold does not: once the samples are sorted by their outcome, it hardly changes from one to the
next. That is measured by Chatterjee's coefficient (JASA 2021), which is near 0 for noise and near 1
for any function. scipy's version takes one column at a time, and no gaps.
"""

import numpy as np
from numpy import ndarray
from scipy.special import gammaln

from hetbench.core.cohort import TIMED, Outcome, codes

# A normal marker with a hazard ratio of 20 per standard deviation reaches about 0.6.
_FUNCTION = 0.75
_TRACKS_STATUS, _TRACKS_CLASS, _TRACKS_FOLLOW_UP, _GAPS_TRACK_STATUS = 0.9, 0.95, 0.9, 0.5
_WORTH_A_LOOK = 0.25
_ROWS_GLANCED_AT = 120
_COLUMNS_AT_ONCE = 2000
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


def correlation(x: ndarray, y: ndarray) -> ndarray:
    """Of each column with `y`, over the rows where the column is known; 0 if it is constant."""
    known = ~np.isnan(x)
    with np.errstate(all="ignore"):
        count = known.sum(axis=0)
        centered = np.nan_to_num(x - np.nansum(x, axis=0) / count)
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
    # A rare mutation may fall on the earliest deaths by chance, the more so among many columns.
    needed = min(10.0, np.log(100 * max(x.shape[1], 1)))
    suspects, found = _suspects(x, outcome), {}
    for start in range(0, len(suspects), _COLUMNS_AT_ONCE):
        columns = suspects[start : start + _COLUMNS_AT_ONCE]
        values = _finite(x[:, columns])
        for strengths, limit, rows, against, reason in _tests(values, outcome):
            for index in np.flatnonzero(strengths > limit).tolist():
                known = rows & ~np.isnan(values[:, index])
                surprise = min(_surprise(values[known, index]), _surprise(against[known]))
                if strengths[index] * surprise >= needed:
                    found.setdefault(int(columns[index]), reason)
    return found


def _finite(x: ndarray) -> ndarray:
    return np.where(np.isfinite(x), x, np.nan)


def _suspects(x: ndarray, outcome: Outcome) -> ndarray:
    """The columns that a glance at some of the rows does not clear."""
    if x.shape[1] <= _COLUMNS_AT_ONCE // 4:
        return np.arange(x.shape[1])
    order = _orders(outcome)[-1]
    step = -(-len(order) // _ROWS_GLANCED_AT)
    by_value = _orders(outcome)[0]
    rows = np.unique(np.concatenate([order[::step], order[-6:], by_value[:6], by_value[-6:]]))
    glanced, suspect = outcome.take(rows), []
    for start in range(0, x.shape[1], _COLUMNS_AT_ONCE):
        values = _finite(x[rows, start : start + _COLUMNS_AT_ONCE])
        smooth = np.max([smoothness(values[own]) for own in _orders(glanced)], axis=0)
        equal = np.mean(values == glanced.value[:, None], axis=0)
        suspect.append((smooth > _WORTH_A_LOOK) | (equal > 0.15))
    return np.flatnonzero(np.concatenate(suspect))


def _tests(x: ndarray, outcome: Outcome) -> list[tuple[ndarray, float, ndarray, ndarray, str]]:
    """Each test's strengths and limit, the rows and values that it uses, and its finding."""
    every, value, status = np.ones(len(x), dtype=bool), outcome.value, 1.0 * outcome.status
    if outcome.kind == "binary":  # a gene may well tell cases from controls, but not by two values
        copied = np.abs(correlation(x, status))
        return [(copied, _TRACKS_CLASS, every, status, "it repeats the outcome")]
    ranked, orders = ranks(x), _orders(outcome)
    if outcome.kind == "continuous":
        return [(smoothness(ranked[orders[0]]), _FUNCTION, every, value, "it follows the outcome")]
    events = (1.0 * outcome.event, 1.0 * (status > 0))
    tracks_status = np.max([np.abs(correlation(x, own)) for own in events], axis=0)
    censored = status == 0
    tracks_follow_up = np.zeros(x.shape[1])
    if censored.sum() >= 12:
        follow_up = ranks(value[censored])[:, 0]
        tracks_follow_up = np.abs(correlation(ranks(x[censored]), follow_up))
    equal = x == np.where(value > 12, value, np.nan)[:, None]  # small numbers are equal by chance
    return [
        (tracks_status, _TRACKS_STATUS, every, status, "it repeats the status"),
        (smoothness(ranked[orders[0]]), _FUNCTION, every, value, "it is a function of the time"),
        (
            smoothness(ranked[orders[1]]),
            _FUNCTION,
            every,
            value,
            "it is a function of time and status",
        ),
        (tracks_follow_up, _TRACKS_FOLLOW_UP, censored, value, "it tracks the censoring time"),
        (equal.mean(axis=0), 0.3, every, value, "it equals the time for many samples"),
    ]


def find_telling_gaps(gaps: ndarray, outcome: Outcome, study: ndarray | None) -> dict[int, str]:
    """The columns whose gaps follow the status, or a cut in the time, within studies."""
    reason = "its gaps follow the outcome"
    group = codes(study, len(gaps))
    members = group[:, None] == np.arange(group.max() + 1)
    shares = members / members.sum(axis=0)
    target = 1.0 * (outcome.status > 0) if outcome.kind != "continuous" else outcome.value
    target = target - (target @ shares)[group]
    found = {}
    for start in range(0, gaps.shape[1], _COLUMNS_AT_ONCE):
        block = 1.0 * gaps[:, start : start + _COLUMNS_AT_ONCE]
        within = block - (shares.T @ block)[group]
        strength = np.abs(correlation(within, target))
        telling = (strength > _GAPS_TRACK_STATUS) & (strength * np.sqrt(len(gaps)) > 4.5)
        varies = within.any(axis=0)
        cut = [index for index in find_leaks(block, outcome) if varies[index]]
        found |= {start + index: reason for index in (*np.flatnonzero(telling).tolist(), *cut)}
    return found


def find_date_pairs(x: ndarray, time: ndarray) -> list[tuple[int, int]]:
    """Pairs of columns, the later first, whose difference is the time in some unit."""
    if len(x) < 15 or x.shape[1] < 2 or np.ptp(time) == 0:
        return []
    rows = slice(None, None, -(-len(x) // 300))
    values, time = _finite(x[rows]), time[rows]
    known = ~np.isnan(values)
    centered = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1))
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
