from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models import trees
from hetbench.components.models.linear import shortage
from hetbench.components.models.trees import Amount, BinCount, Ensemble, TreeCount
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, component
from hetbench.core.contracts import Model
from hetbench.core.portable import portable
from hetbench.numerics.trees.bins import Bins
from hetbench.numerics.trees.forest import Curves, grow_forest
from hetbench.numerics.trees.growing import Rules

portable("leaf_curves")(Curves)


@component("model", "random_forest")
class RandomForest(Model):
    """A random forest, with log-rank splits for a time to an event and Gini splits for a class.

    Its fits have importances, but no signature. With competing events it predicts the incidence.

    n_estimators: the number of trees.
    min_samples_leaf: the fewest distinct samples in a leaf.
    min_samples_split: the fewest in a node that is split.
    max_depth: the most splits on the way to a leaf; null for no limit.
    max_features: how many are tried at each node: sqrt, log2, a count, a share, or null for all.
    bootstrap: draw each tree's samples with replacement, rather than without.
    max_samples: how many are drawn: a count, a share, or null for as many as there are.
    max_bins: each feature is cut into so many bins, and splits fall between bins.
    """

    n_estimators: TreeCount = 100
    min_samples_leaf: Count = 10
    min_samples_split: Count = 6
    max_depth: Count | None = None
    max_features: Amount = "sqrt"
    bootstrap: bool = True
    max_samples: Amount = None
    max_bins: BinCount = 32

    outcomes = {"binary", *TIMED}
    provides = {"importances", "probability"}
    tunes = False

    def __post_init__(self) -> None:
        trees.check_amount("max_features", self.max_features, rules=True)
        trees.check_amount("max_samples", self.max_samples)

    def fit(self, cohort: Cohort, rng: Rng) -> "ForestFit":
        n, p = cohort.x.shape
        if failure := shortage(cohort.outcome, np.ones(n)):
            raise failure
        rules = Rules(
            trees=self.n_estimators,
            draws=trees.count_of(self.max_samples, n),
            replace=self.bootstrap,
            features=trees.count_of(self.max_features, p),
            depth=self.max_depth or n,
            smallest_split=self.min_samples_split,
            smallest_leaf=self.min_samples_leaf,
        )
        timeline = trees.tree_timeline(cohort)
        bins = Bins.of(cohort.x, timeline.order, self.max_bins)
        grown, curves, gains = grow_forest(bins, timeline, rules, rng)
        ensemble = Ensemble.of(cohort, grown, gains)
        return ForestFit(ensemble, curves if cohort.outcome.kind in TIMED else None, 0.5 / (n + 1))


@portable("forest_fit")
@dataclass(frozen=True, eq=False)
class ForestFit:
    """The score is on a linear model's scale: the log odds of being a case, or log(−log(1 − risk)),
    where the risk is the predicted incidence, averaged over the times of the training events."""

    ensemble: Ensemble
    curves: Curves | None  # None for a binary outcome
    margin: float  # keeps a risk from 0 and 1, where the score would be infinite

    @property
    def importances(self) -> dict[str, float]:
        return self.ensemble.importances

    def score(self, samples: Cohort) -> ndarray:
        risk = self._risk(samples)
        return np.log(risk / (1 - risk) if self.curves is None else -np.log1p(-risk))

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        if self.curves is None or times is None:
            return self._risk(samples)
        return self.curves.mean_at(self.ensemble.leaves(samples), times)

    def _risk(self, samples: Cohort) -> ndarray:
        mean = self.ensemble.total(samples) / len(self.ensemble.trees.roots)
        return self.margin + (1 - 2 * self.margin) * mean
