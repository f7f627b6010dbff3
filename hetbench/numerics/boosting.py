"""Componentwise likelihood-based boosting of Cox models, as the R package CoxBoost does it.

Each step picks the column with the largest U² / (I + penalty), from its score U and information I.
The choice is exact, yet few columns are looked at: a column's score moves by no more than its
length times the distance that the residuals have moved. One float32 product for all fits renews
every column's score whenever that bound runs out. No Python library has this method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.numerics import cox
from hetbench.numerics.columns import Columns
from hetbench.numerics.cox_regression import Data, Work, newton_step
from hetbench.numerics.jit import jit, kernel
from hetbench.numerics.products import accumulate
from hetbench.numerics.timeline import Timeline

# Columns are watched between products if their score is at least this share of the leader's.
_WATCHED = 0.55
_MOST_STEPS_PER_PRODUCT = 32
# Resamples whose folds share each product. With fewer fits, a product only waits for memory.
_TUNED_TOGETHER = 7
# A float32 score errs by less than this share of the largest that the residuals allow.
_ROUNDING = 1e-5
# The `score` criterion's constant.
_SCORE_PENALTY = 9.0


class _Fits(NamedTuple):
    """The first axis runs over fits."""

    weights: ndarray
    censoring: ndarray
    stretch: ndarray  # from the shared columns to the fit's own standardized ones
    penalty: ndarray
    floor: ndarray  # added to the information when columns are compared
    eta: ndarray
    residuals: ndarray
    done: ndarray  # steps taken; -1 before the start
    chosen: ndarray
    moves: ndarray  # on the scale of the shared columns
    mandatory: ndarray  # coefficients after each step


class _Watch(NamedTuple):
    columns: ndarray
    scores: ndarray  # absolute, when last seen
    seen: ndarray  # row of `history`
    history: ndarray  # residuals since the last product
    rough: ndarray  # the columns in float32, which is all that most looks need
    drift: ndarray  # the most that a score can have moved since each row of `history`
    residual: ndarray  # the latest, in float32


@dataclass(frozen=True)
class Path:
    """One fit's steps. Coefficients are on the scale of the input."""

    chosen: ndarray
    moves: ndarray
    mandatory: ndarray  # (steps + 1, q)

    def coefficients(self, p: int, steps: int | None = None) -> ndarray:
        """The optional columns', then the mandatory ones'."""
        steps = len(self.chosen) if steps is None else steps
        optional = np.bincount(self.chosen[:steps], self.moves[:steps], p)
        return np.append(optional, self.mandatory[steps])


class Booster:
    """Boosts the columns of `x`, adjusting for those of `mandatory`, which are not penalized."""

    def __init__(self, timeline: Timeline, x: ndarray, mandatory: ndarray, criterion: str) -> None:
        self._timeline, self._criterion = timeline, criterion
        self._optional = Columns.shared(x, timeline.order)
        self._mandatory = Columns(mandatory, timeline.order)

    def run(self, weights: ndarray, penalties: ndarray, steps: int) -> list[Path]:
        """One path per row of `weights`, shape (fits, n), with its own penalty."""
        timeline, optional = self._timeline, self._optional
        weights = weights.take(timeline.order, axis=1) * 1.0
        (count, n), q, p = weights.shape, len(self._mandatory.values), len(optional.values)
        totals = weights.sum(axis=1, keepdims=True)
        variances = optional.moments(weights / totals)[1] * (totals / np.maximum(totals - 1, 1))
        fits = _Fits(
            weights=weights,
            censoring=np.array([timeline.censoring(w) for w in weights]),
            stretch=np.where(variances > 0, variances, np.inf) ** -0.5,
            penalty=penalties * 1.0,
            floor=penalties * 1.0
            if self._criterion == "pscore"
            else np.full(count, _SCORE_PENALTY),
            eta=np.zeros((count, n)),
            residuals=np.zeros((count, n), dtype=np.float32),
            done=np.full(count, -1),
            chosen=np.zeros((count, steps), dtype=np.int64),
            moves=np.zeros((count, steps)),
            mandatory=np.zeros((count, steps + 1, q)),
        )
        rows = _MOST_STEPS_PER_PRODUCT
        watch = _Watch(
            columns=np.empty(p, int),
            scores=np.empty(p),
            seen=np.empty(p, int),
            history=np.empty((rows, n)),
            rough=optional.rough,
            drift=np.empty(rows),
            residual=np.empty(n, np.float32),
        )
        shared = (
            timeline.sets,
            optional.values,
            self._mandatory.values,
            np.arange(q, dtype=np.uint32),
            np.zeros(q),
        )
        work, pending, scores = Work.sized(n, q), np.arange(count), np.empty((count, 0), np.float32)
        while len(pending):
            _advance(*shared, fits, pending, scores, watch, work)
            pending = np.flatnonzero(fits.done < steps)
            scores = fits.residuals[pending] @ optional.rough.T
        return [
            Path(chosen, moves / optional.scale[chosen], mandatory / self._mandatory.scale)
            for chosen, moves, mandatory in zip(
                fits.chosen, fits.moves, fits.mandatory, strict=True
            )
        ]

    def logliks(self, path: Path, weights: ndarray) -> ndarray:
        """The log partial likelihood under `weights` before the first step, and after each."""
        steps = (
            self._optional.values[path.chosen]
            * (path.moves * self._optional.scale[path.chosen])[:, None]
        )
        etas = path.mandatory * self._mandatory.scale @ self._mandatory.values
        etas[1:] += np.cumsum(steps, axis=0)
        return self._timeline.logliks(weights[self._timeline.order] * 1.0, etas)

    def cross_validate(
        self, weights: ndarray, folds: ndarray, penalties: ndarray, steps: int
    ) -> Iterator[tuple[Path, ndarray]]:
        """For each row of `weights` and `folds`: the path on all its samples, and each fold's
        added likelihood, shape (folds, steps + 1)."""
        for start in range(0, len(weights), _TUNED_TOGETHER):
            batch = slice(start, start + _TUNED_TOGETHER)
            sets = list(map(_whole_and_training_sets, weights[batch], folds[batch]))
            repeated = np.repeat(penalties[batch], list(map(len, sets)))
            paths = iter(self.run(np.vstack(sets), repeated, steps))
            for whole, *trainings in sets:
                path = next(paths)
                gains = [self._gain(next(paths), whole, training) for training in trainings]
                yield path, np.array(gains)

    def _gain(self, path: Path, whole: ndarray, training: ndarray) -> ndarray:
        return self.logliks(path, whole) - self.logliks(path, training)


def _whole_and_training_sets(weights: ndarray, folds: ndarray) -> ndarray:
    return np.vstack([weights, (folds != np.unique(folds[weights > 0])[:, None]) * weights])


@kernel
def _dot(a: ndarray, b: ndarray) -> float:
    """In the precision of the vectors."""
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _information(data: Data, column: ndarray, work: Work) -> float:
    return cox.curvature(data.sets, data.censoring, work.terms, column)


@kernel
def _update_mandatory(data: Data, model: ndarray, beta: ndarray, eta: ndarray, work: Work) -> None:
    """One joint Newton step from the point in `work.terms`, which then follows."""
    if len(model):
        newton_step(data, model, beta, work)
        for a in range(len(model)):
            beta[a] += work.vectors[0, a]
        accumulate(data.columns, model, len(model), work.vectors[0], eta)
        cox.evaluate(data.sets, data.weights, data.censoring, eta, work.terms)


@kernel
def _note_residuals(watch: _Watch, row: int, residual: ndarray, weights: ndarray) -> float:
    """Set the drift from every earlier row; return the largest score that any column can have."""
    total = size = 0.0
    for i in range(len(residual)):
        watch.history[row, i] = residual[i] / np.sqrt(weights[i]) if weights[i] > 0 else 0.0
        watch.residual[i] = residual[i]
        total += weights[i]
        size += watch.history[row, i] ** 2
    for earlier in range(row + 1):
        distance = 0.0
        for i in range(len(residual)):
            distance += (watch.history[row, i] - watch.history[earlier, i]) ** 2
        watch.drift[earlier] = np.sqrt(total * distance)
    return np.sqrt(total * size)


@kernel
def _best_watched(
    data: Data,
    columns: ndarray,
    stretch: ndarray,
    floor: float,
    rounding: float,
    watch: _Watch,
    count: int,
    row: int,
    work: Work,
) -> tuple[int, float, float, float]:
    """The best watched column, the score needed to beat it, and its score and information."""
    first = 0
    for w in range(count):
        if watch.scores[w] > watch.scores[first]:
            first = w
    best, merit, best_score, best_information, needed = 0, -1.0, 0.0, 0.0, -1.0
    for turn in range(-1, count):
        w = first if turn < 0 else turn
        if turn == first or watch.scores[w] + watch.drift[watch.seen[w]] < needed:
            continue
        j = watch.columns[w]
        rough = abs(_dot(watch.rough[j], watch.residual)) + rounding
        watch.scores[w], watch.seen[w] = rough * stretch[j], row
        if watch.scores[w] >= needed:
            score = _dot(columns[j], work.terms[cox.RESIDUAL]) * stretch[j]
            information = _information(data, columns[j], work) * stretch[j] ** 2
            criterion = score * score / (information + floor)
            if criterion > merit or (criterion == merit and j < best):
                best, merit, best_score, best_information = j, criterion, score, information
                needed = np.sqrt(merit * floor) * (1 - 1e-12)
    return best, needed, best_score, best_information


@jit
def _advance(
    sets: cox.RiskSets,
    columns: ndarray,
    mandatory: ndarray,
    model: ndarray,
    no_ridge: ndarray,
    fits: _Fits,
    pending: ndarray,
    rough_scores: ndarray,
    watch: _Watch,
    work: Work,
) -> None:
    """Take as many steps with each pending fit as its `rough_scores` can vouch for."""
    steps, residual = fits.chosen.shape[1], work.terms[cox.RESIDUAL]
    for position in range(len(pending)):
        b = pending[position]
        data = Data(sets, fits.weights[b], fits.censoring[b], mandatory, no_ridge)
        eta, stretch, floor, scores = (
            fits.eta[b],
            fits.stretch[b],
            fits.floor[b],
            rough_scores[position],
        )
        cox.evaluate(sets, data.weights, data.censoring, eta, work.terms)
        count, unwatched = 0, 0.0
        for row in range(len(watch.history) if fits.done[b] >= 0 else 0):
            rounding = _ROUNDING * _note_residuals(watch, row, residual, data.weights)
            if row == 0:
                leader, top = 0, 0.0
                for j in range(len(scores)):
                    if abs(scores[j]) * stretch[j] > top:
                        leader, top = j, abs(scores[j]) * stretch[j]
                information = _information(data, columns[leader], work) * stretch[leader] ** 2
                unwatched = _WATCHED * top * np.sqrt(floor / (information + floor))
                for j in range(len(scores)):
                    # Rounding grows with the stretch, since a column is centered over all rows.
                    most = (abs(scores[j]) + rounding) * stretch[j]
                    if most > unwatched or j == leader:
                        watch.columns[count], watch.scores[count], watch.seen[count] = j, most, 0
                        count += 1
            j, needed, score, information = _best_watched(
                data, columns, stretch, floor, rounding, watch, count, row, work
            )
            if row > 0 and not unwatched + watch.drift[0] < needed:
                break
            step, move = fits.done[b], score / (information + fits.penalty[b]) * stretch[j]
            fits.chosen[b, step], fits.moves[b, step], fits.done[b] = j, move, step + 1
            if step + 1 == steps:
                break
            for i in range(len(eta)):
                eta[i] += move * columns[j, i]
            cox.evaluate(sets, data.weights, data.censoring, eta, work.terms)
            for a in range(len(model)):
                fits.mandatory[b, step + 2, a] = fits.mandatory[b, step + 1, a]
            _update_mandatory(data, model, fits.mandatory[b, step + 2], eta, work)
        if fits.done[b] < 0:
            _update_mandatory(data, model, fits.mandatory[b, 0], eta, work)
            for a in range(len(model) * (steps > 0)):
                fits.mandatory[b, 1, a] = fits.mandatory[b, 0, a]
            fits.done[b] = 0
        for i in range(len(eta)):
            fits.residuals[b, i] = residual[i]
