"""Find the columns that were computed from other columns: stored risk scores, and totals.

A score fitted on these patients carries their outcomes into every test set. Nothing is lost with
it, since the columns that it was made from stay.
"""

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import TIMED, Outcome
from hetbench.core.memory import row_pieces
from hetbench.io.leaks import centered_columns, correlation, ranks, smoothness

_FEWEST_SAMPLES = 20
_MOST_ROWS, _MOST_TERMS, _SUSPECTS = 240, 50, 3
_MOST_INGREDIENTS, _MOST_DENSE_TERMS = 1000, 300
_EXACT = 0.04  # the typical error on held-out rows, over the interquartile range


def find_totals(x: ndarray) -> list[int]:
    """The columns that are the sum or the mean of all the others."""
    if len(x) < _FEWEST_SAMPLES or x.shape[1] < 4:
        return []
    glance = np.nan_to_num(x[:: len(x) // _FEWEST_SAMPLES], posinf=0, neginf=0)
    glance = glance - glance.mean(axis=0)
    rest = glance.sum(axis=1, keepdims=True) - glance
    with np.errstate(all="ignore"):
        agreement = (glance * rest).sum(axis=0) / np.sqrt((glance**2).sum(0) * (rest**2).sum(0))
    totals = np.flatnonzero(agreement > 0.99999)
    return totals.tolist() if len(totals) <= 2 else []


def _residuals(outcome: Outcome) -> ndarray:
    """What a marker of the outcome correlates with: for times, martingale residuals."""
    if outcome.kind not in TIMED:
        return outcome.value
    _, slot = np.unique(outcome.value, return_inverse=True)
    at_risk = np.cumsum(np.bincount(slot)[::-1])[::-1]
    return outcome.event - np.cumsum(np.bincount(slot, outcome.event) / at_risk)[slot]


def most_associated(x: ndarray, outcome: Outcome) -> ndarray:
    """Columns to search for scores. A score and its genes were chosen for their association."""
    if x.shape[1] <= _MOST_INGREDIENTS:
        return np.arange(x.shape[1])
    target = _residuals(outcome)
    with np.errstate(all="ignore"):  # in two passes and without a copy
        sums, products = np.array([np.ones(len(x)), target - target.mean()]) @ x
        strength = np.abs(products) / np.sqrt(np.einsum("ij,ij->j", x, x) - sums**2 / len(x))
    with_gaps = np.flatnonzero(np.isnan(sums))
    for own in row_pieces(with_gaps, len(x)):
        strength[own] = np.abs(correlation(x[:, own], target)) * target.std() * np.sqrt(len(x))
    return np.sort(np.argsort(-np.nan_to_num(strength, posinf=0))[:_MOST_INGREDIENTS])


def find_scores(x: ndarray, outcome: Outcome, features: int) -> dict[int, list[int]]:
    """Each of the first `features` columns that is a weighted sum of others, and those others.

    The sum may have been exponentiated or made a probability, and its terms logged.
    """
    if len(x) < _FEWEST_SAMPLES or x.shape[1] < 3:
        return {}
    x = np.where(np.isfinite(x), x, np.nan)
    ranked = ranks(x)
    association = np.abs(correlation(ranked, _residuals(outcome)))
    graded = np.sum(np.diff(np.sort(x[:, :features], axis=0), axis=0) > 0, axis=0) >= 10
    found: dict[int, list[int]] = {}
    for suspect in np.argsort(-association[:features] * graded)[:_SUSPECTS].tolist():
        if not graded[suspect] or suspect in found:
            continue
        rows = np.flatnonzero(~np.isnan(x[:, suspect]))
        if x.shape[1] > min(0.75 * len(rows), _MOST_DENSE_TERMS):  # only a sparse sum can be found
            rows = rows[:: -(-len(rows) // _MOST_ROWS)]
        # Its twins, such as its own logarithm, would explain it and show nothing.
        likeness = np.abs(correlation(ranked[rows], ranks(x[rows, suspect])[:, 0]))
        others = np.setdiff1d(np.flatnonzero(likeness < 0.998), list(found))
        if not (weights := _weights(x[rows, suspect], x[np.ix_(rows, others)])):
            continue
        # An equation holds for each of its terms. The score is the one that gathers their signal.
        terms = {int(others[k]): weight for k, weight in weights.items()} | {suspect: 1.0}
        if max(terms, key=lambda k: abs(terms[k]) * association[k]) == suspect:
            found[suspect] = [k for k in terms if k != suspect]
    return found


def _weights(target: ndarray, x: ndarray) -> dict[int, float]:
    """The standardized weights of the columns that reproduce `target`; none if they do not."""
    if len(target) < _FEWEST_SAMPLES or x.shape[1] < 2:
        return {}
    logged = [np.log1p(np.maximum(x, 0))] if np.nanmax(x) > 30 and np.nanmin(x) >= 0 else []
    for version in (x, *logged):
        centered = centered_columns(version)
        spreads = np.maximum(centered.std(axis=0), 1e-12)
        for form in _linear_forms(target):
            rows, spread = np.isfinite(form), np.nanstd(form)
            weights = _exact_fit(form[rows] / spread, centered[rows] / spreads)
            unscaled = [weight * spread / spreads[k] for k, weight in weights.items()]
            # Proportions, and centered or normalized samples, sum to a constant by their nature.
            if len(weights) > 1 and not np.allclose(unscaled, -1, atol=0.25):
                return weights
    return {}


def _linear_forms(score: ndarray) -> list[ndarray]:
    """The sum that a score may stand for; NaN where rounding has left too little of it."""
    forms = [score]
    if score.min() >= 0:
        forms.append(np.log(np.where(score > 0, score, np.nan)))
    if score.min() >= 0 and score.max() <= 1:
        p = np.where(np.abs(score - 0.5) < 0.498, score, np.nan)
        forms += [np.log(p / (1 - p)), np.log(-np.log(p)), np.log(-np.log1p(-p))]
    return [form for form in forms if np.isfinite(form).mean() >= 0.8]


def _exact_fit(target: ndarray, x: ndarray) -> dict[int, float]:
    """The weights of a fit, which counts only if it also predicts rows that it never saw."""
    held_out = np.arange(len(target)) % 5 == 2
    train = ~held_out
    few = x.shape[1] < train.sum() - 4
    chosen = list(range(x.shape[1])) if few else _pursuit(target[train], x[train])
    design = np.column_stack([x[:, chosen], np.ones(len(x))])
    weights = np.linalg.lstsq(design[train], target[train], rcond=1e-6)[0]
    error = np.quantile(np.abs(design[held_out] @ weights - target[held_out]), 0.75)
    # On a few rows, replicate probes may come close by luck.
    tolerance = _EXACT * min(held_out.sum() / 14, 1) ** 2
    if error >= tolerance * np.subtract(*np.quantile(target, [0.75, 0.25])):
        return {}
    return {k: float(w) for k, w in zip(chosen, weights, strict=False) if abs(w) > _EXACT / 4}


def _pursuit(target: ndarray, x: ndarray) -> list[int]:
    """The columns that orthogonal matching pursuit picks. scikit-learn's is slow to import."""
    x, residual = x - x.mean(axis=0), target - target.mean()
    steps = min(_MOST_TERMS, len(x) // 2)
    basis, chosen = np.zeros((steps, len(x))), list[int]()
    for step in range(steps):
        column = int(np.argmax(np.abs(residual @ x)))
        direction = x[:, column] - (basis @ x[:, column]) @ basis
        if (length := np.linalg.norm(direction)) < 1e-6 or residual.std() < _EXACT / 10:
            break
        basis[step] = direction / length
        residual = residual - basis[step] * (basis[step] @ residual)
        chosen.append(column)
    return chosen


def find_followers(x: ndarray, score: ndarray) -> list[int]:
    """The columns that are functions of a score, such as its logarithm or its risk groups."""
    rows = np.flatnonzero(np.isfinite(score))
    if len(np.unique(score[rows])) < _FEWEST_SAMPLES / 2 or len(rows) < _FEWEST_SAMPLES:
        return []
    ordered = x[rows[np.argsort(score[rows])]]
    ordered = np.where(np.isfinite(ordered), ordered, np.nan)
    # A rare value may lie at one end by chance.
    common = np.sum(ordered != ordered[len(ordered) // 2], axis=0) >= 6
    return np.flatnonzero(
        (smoothness(ranks(ordered)) > 1 - 8 / min(len(rows), 160)) & common
    ).tolist()
