"""Find cross-validation's choice of λ without solving the whole grid.

A survey solves every few points roughly. Each value of the curve then has a doubt, and the points
whose doubt could change the choice are solved exactly, until there are none.
"""

import numpy as np
from numpy import ndarray

from hetbench.numerics.elastic_net.candidates import EXACT, FINE, Accuracy
from hetbench.numerics.elastic_net.curve import Curve
from hetbench.numerics.elastic_net.fold_scorer import FoldScorer
from hetbench.numerics.elastic_net.jumps import Jumps
from hetbench.numerics.elastic_net.loss import GAUSSIAN

# The survey's steps, in grid points. They lengthen as the best point falls behind.
_SHORTEST_STRIDE, _LONGEST_STRIDE = 6, 24
# Doubts, as multiples of what the survey shows. tests.benchmarks.stopping tries them.
_BEND_DOUBT = 2.0
_NOISE_DOUBT = {"deviance": 0.5, "concordance": 1.5}
_ROUGH_DOUBT = 0.4
# Finding the very best point takes wider margins. A concordance also jitters, as pairs swap.
_CAUTION = {"deviance": 1.5, "concordance": 5.0}
# Where rough solutions run out of iterations, their errors add up from one point to the next.
_STALLED_CAUTION = 3.0


def search(paths: Jumps, scorer: FoldScorer, rule: str, resolution: float, whole: bool) -> Curve:
    """The first of the `paths` is the fit to all rows, and the others are its folds.

    Doubts below `resolution` standard errors are ignored. With `whole`, every point is solved.
    """
    points = _KnownPoints(paths, scorer, EXACT if whole else FINE)
    points.survey(stoppable=not whole and paths.problem.family != GAUSSIAN)
    places = points.places()
    spacing = _Spacing(points.curve(), places, scorer.measure)
    lagging = np.interp(
        np.arange(len(points.exact)), places, np.where(points.stalled[places], _STALLED_CAUTION, 1)
    )
    while True:
        curve = points.curve()
        exact = points.exact[: len(curve.mean)]
        doubts = spacing.doubts(points.places(), points.exact)[: len(exact)]
        if resolution:
            doubts[doubts < resolution * curve.standard_error[curve.choice("min")]] = 0
        else:
            doubts *= _CAUTION[scorer.measure] * lagging[: len(exact)]
        if whole:
            place = None if exact.all() else int(np.argmin(exact))
        else:
            place = _doubtful_1se(curve, doubts) if rule == "1se" else _doubtful_min(curve, doubts)
        if place is None and not resolution:
            # Doubts are only estimates, so the choice must also hold against its exact neighbors.
            near = np.abs(np.arange(len(exact)) - curve.choice(rule)) <= 1
            place = next(iter(np.flatnonzero(near & ~exact).tolist()), None)
        if place is None:
            return curve
        points.settle(place)


def _doubtful_min(curve: Curve, doubts: ndarray) -> int | None:
    """Of the points that may be the best, the one that could be lowest; None if that is settled."""
    low = curve.mean - doubts
    rivals = low <= (curve.mean + doubts).min()
    unsettled = np.flatnonzero(rivals & (doubts > 0))
    return int(unsettled[np.argmin(low[unsettled])]) if len(unsettled) else None


def _doubtful_1se(curve: Curve, doubts: ndarray) -> int | None:
    """The best point matters only through its threshold, so it need not always be found."""
    low, high = curve.mean - doubts, curve.mean + doubts
    rival = _doubtful_min(curve, doubts)
    rivals = [curve.choice("min")] if rival is None else np.flatnonzero(low <= high.min())
    errors = np.nan_to_num(curve.standard_error[rivals])
    lowest, highest = (low[rivals] + errors).min(), high.min() + errors.max()
    surely_within = np.argmax(np.append(high <= lowest, True))
    possible = np.flatnonzero(low[: surely_within + 1] <= highest)
    if len(possible) <= 1:
        return None
    vaguest = int(possible[np.argmax(doubts[possible])])
    return vaguest if doubts[vaguest] > (0 if rival is None else doubts[rival]) else rival


class _KnownPoints:
    """The folds' losses at some places of the first fit's grid, counted after its lead-in."""

    def __init__(self, paths: Jumps, scorer: FoldScorer, accuracy: Accuracy) -> None:
        self._paths, self._scorer, self._accuracy = paths, scorer, accuracy
        self._grid = paths.grid[0, paths.lead :]
        self._losses: dict[int, ndarray] = {}
        self.exact = np.zeros(len(self._grid), dtype=bool)
        self.stalled = np.zeros(len(self._grid), dtype=bool)

    def survey(self, stoppable: bool) -> None:
        paths, scorer = self._paths, self._scorer
        paths.lead_in()
        for place in range(paths.abrupt_places):
            self.settle(place)
        while paths.goes_beyond(paths.lead + place):
            curve = self.curve()
            if stoppable and curve.has_passed_its_best(scorer.measure, scorer.unit):
                return
            stride = min(_SHORTEST_STRIDE + (place - curve.choice("min")) // 2, _LONGEST_STRIDE)
            left = len(self._grid) - 1 - place
            place += stride if left > 1.3 * stride else left
            self.stalled[place] = not paths.sketch(paths.lead + place)
            self._score(place)

    def settle(self, place: int) -> None:
        self._paths.settle(self._paths.lead + place, self._accuracy)
        self._score(place)
        self.exact[place] = True

    def places(self) -> ndarray:
        return np.array(sorted(self._losses))

    def curve(self) -> Curve:
        """As far as the survey went, with straight lines between the known points."""
        places = self.places()
        losses = np.array([self._losses[place] for place in places])
        everywhere = np.arange(min(places[-1] + 1, self._paths.length[0] - self._paths.lead))
        after = np.searchsorted(places, everywhere)
        before = np.maximum(after - 1, 0)
        share = (places[after] - everywhere) / np.maximum(places[after] - places[before], 1)
        lines = losses[after] + share[:, None] * (losses[before] - losses[after])
        return Curve(self._grid[: len(lines)], lines.T, self._scorer.weights)

    def _score(self, place: int) -> None:
        folds = range(1, len(self._paths.grid))
        eta = np.array([self._paths.predictor(fold, self._grid[place]) for fold in folds])
        self._losses[place] = self._scorer.losses(eta[:, None])[:, 0]


class _Spacing:
    """How much the surveyed curve bends and wanders between its points."""

    def __init__(self, curve: Curve, places: ndarray, measure: str) -> None:
        self._everywhere = np.arange(places[-1] + 1)
        if len(places) < 3:
            self._bends = self._wandering = self._rough = np.full(len(self._everywhere), 1e100)
            return
        spans, rises = np.diff(places), np.diff(curve.mean[places])
        noises = np.nan_to_num(curve.error_of(np.diff(curve.losses[:, places], axis=1)))
        bends = np.abs(np.diff(rises / spans)) / (spans[1:] + spans[:-1])
        bends = np.maximum(np.append(bends[0], bends), np.append(bends, bends[-1]))
        span = np.maximum(np.searchsorted(places, self._everywhere) - 1, 0)
        self._bends = _BEND_DOUBT * bends[span]
        self._wandering = _NOISE_DOUBT[measure] * (noises / spans)[span]
        # A rough point errs by a part of the change that the stride to it brought.
        self._rough = _ROUGH_DOUBT * (noises + np.abs(rises) / 4)[span]

    def doubts(self, places: ndarray, exact: ndarray) -> ndarray:
        """How far each value may lie from the exact one, now that these `places` are known."""
        after = np.searchsorted(places, self._everywhere)
        gaps = (places[after] - self._everywhere) * (
            self._everywhere - places[np.maximum(after - 1, 0)]
        )
        inherited = np.interp(
            self._everywhere, places, np.where(exact[places], 0, self._rough[places])
        )
        return inherited + self._bends * gaps + self._wandering * np.sqrt(gaps)
