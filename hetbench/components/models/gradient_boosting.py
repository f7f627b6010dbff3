from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models import trees
from hetbench.components.models.hazards import HazardLink
from hetbench.components.models.linear import Link, logistic_link, shortage
from hetbench.components.models.trees import Amount, BinCount, Ensemble, TreeCount
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Share, component
from hetbench.core.contracts import Model
from hetbench.core.errors import SettingError
from hetbench.core.portable import portable
from hetbench.numerics.trees.bins import Bins
from hetbench.numerics.trees.boosted import boost
from hetbench.numerics.trees.growing import Rules


@component("model", "gradient_boosting")
class GradientBoosting(Model):
    """Gradient-boosted trees with the Cox, Fine-Gray or logistic likelihood.

    Its fits have importances, but no signature.

    n_estimators: the number of trees.
    learning_rate: each tree's predictions are multiplied by it.
    max_depth: the most splits on the way to a leaf; null for no limit.
    max_features: how many are tried at each node: sqrt, log2, a count, a share, or null for all.
    subsample: the share of the samples that each tree sees.
    min_samples_leaf: the fewest samples in a leaf.
    min_samples_split: the fewest in a node that is split.
    max_bins: each feature is cut into so many bins, and splits fall between bins.
    """

    n_estimators: TreeCount = 100
    learning_rate: Share = 0.05
    max_depth: Count | None = 2
    max_features: Amount = "sqrt"
    subsample: Share = 1.0
    min_samples_leaf: Count = 1
    min_samples_split: Count = 2
    max_bins: BinCount = 32

    outcomes = {"binary", *TIMED}
    provides = {"importances", "probability"}
    tunes = False

    def __post_init__(self) -> None:
        trees.check_amount("max_features", self.max_features, rules=True)
        if self.subsample == 0:
            raise SettingError("subsample", self.subsample, "must be above 0.")

    def fit(self, cohort: Cohort, rng: Rng) -> "BoostedFit":
        n, p = cohort.x.shape
        if failure := shortage(cohort.outcome, np.ones(n)):
            raise failure
        rules = Rules(
            trees=self.n_estimators,
            draws=trees.count_of(float(self.subsample), n),
            replace=False,
            features=trees.count_of(self.max_features, p),
            depth=self.max_depth or n,
            smallest_split=self.min_samples_split,
            smallest_leaf=self.min_samples_leaf,
        )
        timeline, cases = trees.tree_timeline(cohort), cohort.outcome.event.sum()
        bins = Bins.of(cohort.x, timeline.order, self.max_bins)
        log_odds = None if cohort.outcome.kind in TIMED else float(np.log(cases / (n - cases)))
        grown, score, gains = boost(
            bins, timeline, rules, rng, rate=self.learning_rate, log_odds=log_odds
        )
        ensemble = Ensemble.of(cohort, grown, gains)
        if log_odds is None:
            return BoostedFit(ensemble, 0.0, HazardLink(timeline.baseline(np.ones(n), score)))
        return BoostedFit(ensemble, log_odds, logistic_link)


@portable("boosted_fit")
@dataclass(frozen=True, eq=False)
class BoostedFit:
    """The score is a log hazard ratio, or the log odds of being a case."""

    ensemble: Ensemble
    intercept: float
    link: Link

    @property
    def importances(self) -> dict[str, float]:
        return self.ensemble.importances

    def score(self, samples: Cohort) -> ndarray:
        return self.intercept + self.ensemble.total(samples)

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        return self.link(self.score(samples), samples, times)
