"""Where a rising chance of success, known from trials at a few sizes, reaches a level."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray


def crossing(sizes: ndarray, successes: ndarray, trials: ndarray, level: float) -> float:
    """0 if the first size is already above the level, and infinite if none reaches it.

    Up to their peak the chances are made monotone, and their probits joined by straight lines in
    log size. Beyond it they may fall: a lasso's false discoveries rise again in large studies.
    """
    from scipy.optimize import isotonic_regression
    from scipy.special import ndtri

    rising = slice(len(sizes) - np.argmax((successes / trials)[::-1]))
    chances = isotonic_regression((successes / trials)[rising], weights=trials[rising]).x
    if chances[-1] < level or chances[0] >= level:
        return np.inf if chances[-1] < level else 0.0
    above = int(np.argmax(chances >= level))
    pair = slice(above - 1, above + 1)
    margin = 0.5 / trials[pair]
    probits = ndtri(
        np.clip(chances[pair], np.minimum(margin, level), np.maximum(1 - margin, level))
    )
    return float(np.exp(np.interp(ndtri(level), probits, np.log(sizes[pair]))))


def crossing_interval(
    sizes: ndarray, outcomes: Sequence[ndarray], seeds: Sequence[int], level: float
) -> tuple[float, float]:
    """A 95% bootstrap interval. Runs with one seed share their luck, so they are resampled alike.

    `outcomes` holds each run's successes and failures; several runs may have the same size.
    """
    distinct, group = np.unique(sizes, return_inverse=True)
    successes = np.zeros((1000, len(distinct)))
    for column, outcome, seed in zip(group, outcomes, seeds, strict=True):
        picks = np.random.default_rng(seed).integers(len(outcome), size=(1000, len(outcome)))
        successes[:, column] += outcome[picks].sum(axis=1)
    trials = np.bincount(group, [len(outcome) for outcome in outcomes])
    found = np.sort([crossing(distinct, row, trials, level) for row in successes])
    return float(found[24]), float(found[974])


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """95%, for a proportion."""
    middle = (successes + 1.96**2 / 2) / (trials + 1.96**2)
    half = 1.96 * np.sqrt(successes * (1 - successes / trials) + 1.96**2 / 4) / (trials + 1.96**2)
    return float(middle - half), float(middle + half)
