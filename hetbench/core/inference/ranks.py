"""Mean ranks of methods over independent cohorts, and their critical difference (Demšar 2006).

The usual formula assumes many cohorts and no ties: it calls four wins of four significant, which
luck gives one time in eight. So each cohort's ranks are shuffled instead. With many cohorts that
comes to Nemenyi's test.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

_SHUFFLES = 50_000


class Ranking(NamedTuple):
    """Mean ranks that differ by more than `critical_difference` do so at the 5% level, over all
    pairs together. `p` is for all methods being alike."""

    mean_ranks: ndarray
    critical_difference: float
    p: float

    def differ(self, first: int, second: int) -> bool:
        gap = abs(self.mean_ranks[first] - self.mean_ranks[second])
        return bool(gap > self.critical_difference + 1e-9)


def ranks_within(merits: ndarray) -> ndarray:
    """Within each row, 1 for the highest. Ties share their ranks, and NaN ranks last."""
    from scipy.stats import rankdata

    # Scores that differ only by rounding are tied.
    return rankdata(np.nan_to_num(-merits.astype(np.float32), nan=np.inf), axis=1)


def rank_methods(ranks: ndarray) -> Ranking:
    """`ranks` has the shape (cohorts, methods)."""
    rng = np.random.default_rng(0)
    sums = np.zeros((_SHUFFLES, ranks.shape[1]))
    for row in sorted(np.sort(ranks).tolist()):  # so that the order of the input changes nothing
        sums += rng.permuted(np.broadcast_to(row, sums.shape), axis=1)
    by_luck, observed = np.ptp(sums, axis=1), np.ptp(ranks.sum(axis=0))
    return Ranking(
        mean_ranks=ranks.mean(axis=0),
        critical_difference=float(np.quantile(by_luck, 0.95, method="higher")) / len(ranks),
        p=(1 + int(np.sum(by_luck >= observed))) / (1 + _SHUFFLES),
    )


def indistinguishable(ranking: Ranking) -> list[list[int]]:
    """The longest runs of methods, best first, within which no two differ."""
    order = np.argsort(ranking.mean_ranks, kind="stable").tolist()
    runs: list[list[int]] = []
    for start, best in enumerate(order):
        run = [method for method in order[start:] if not ranking.differ(best, method)]
        if len(run) > 1 and not (runs and run[-1] == runs[-1][-1]):
            runs.append(run)
    return runs
