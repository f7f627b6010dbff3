"""The cross-validated loss along a grid of λ, and the choice that it leads to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

# The fewest grid points that are followed beyond the best one.
PATIENCE = 12
# Concordance curves are flat and noisy, and recover from larger dips.
_CLEARLY_WORSE = {"deviance": 1.5, "concordance": 3.0}
# A signal that latent factors hide pays only once the model can cancel them, so the curve first
# climbs a hump. These rises are above the humps that tests.benchmarks.stopping meets. Those of
# a squared error have no such bound, so its curve is never stopped.
_HIGHEST_HUMP = {"deviance": 0.25, "concordance": 0.1}


@dataclass(frozen=True)
class Curve:
    """Lower is better, so concordance enters negated."""

    penalties: ndarray
    losses: ndarray  # (folds, penalties); NaN where a fold cannot be scored
    fold_weights: ndarray

    @cached_property
    def mean(self) -> ndarray:
        return self._average(self.losses)

    @cached_property
    def standard_error(self) -> ndarray:
        return self.error_of(self.losses)

    def choice(self, rule: str) -> int:
        """The index of the best λ (`min`), or of the largest within a standard error (`1se`)."""
        mean = self.mean
        best = int(np.argmin(mean))
        if rule == "min":
            return best
        return int(np.argmax(mean <= mean[best] + np.nan_to_num(self.standard_error[best])))

    def has_passed_its_best(self, measure: str, unit: float) -> bool:
        """Whether the end is clearly worse than the best, and higher than any hump."""
        mean = self.mean
        best = int(np.argmin(mean))
        if len(mean) - best <= PATIENCE or mean[-1] < mean[best:].max():
            return False
        error = self.error_of(self.losses[:, -1:] - self.losses[:, best : best + 1])[0]
        limit = max(_CLEARLY_WORSE[measure] * error, _HIGHEST_HUMP[measure] * unit)
        return bool(mean[-1] - mean[best] > limit)

    def error_of(self, values: ndarray) -> ndarray:
        """The standard error of each column's mean over the folds."""
        scored = np.sum(~np.isnan(values[:, 0]))
        return np.sqrt(self._average((values - self._average(values)) ** 2) / max(scored - 1, 1))

    def _average(self, values: ndarray) -> ndarray:
        scored = ~np.isnan(values[:, 0])
        weights = self.fold_weights[scored, None]
        # A plain sum treats every λ alike, so that equal losses stay exactly tied.
        return (weights * values[scored]).sum(axis=0) / (weights.sum() or np.nan)
