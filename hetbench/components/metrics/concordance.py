"""Rank agreement of scores and outcomes."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy import ndarray

from hetbench.components.metrics.follow_up import censoring_by_study
from hetbench.core.cohort import TIMED, Cohort, Outcome
from hetbench.core.component import Positive, component
from hetbench.core.contracts import Metric
from hetbench.core.errors import Inapplicable, Undefined
from hetbench.core.follow_up import supported_horizon
from hetbench.core.prediction import Prediction
from hetbench.numerics.concordance import concordance_index, count_pairs
from hetbench.numerics.influence import concordance_influence, delong_influence, pair_counts


class Ranking(Metric):
    direction = "higher"
    bounds = (0, 1)

    def no_information(self, prediction: Prediction) -> float | ndarray:
        return np.full(len(self.times) or 1, 0.5)

    def study_weight(self, prediction: Prediction) -> float | ndarray:
        """The number of comparable pairs."""
        order, event, score = _order(prediction.outcome), prediction.outcome.event, prediction.score
        groups = prediction.groups()
        return float(sum(count_pairs(order[k], event[k], score[k]).sum() for k in groups))


def _order(outcome: Outcome) -> ndarray:
    """Low for the samples that should score high."""
    if outcome.kind not in TIMED:
        return -outcome.value
    # After a competing event the event never comes (Wolbers et al. 2009).
    return np.where(outcome.status > 1, np.inf, outcome.value)


def _index(counts: ndarray) -> float:
    if not counts.any():
        raise Undefined("the test samples hold no comparable pair")
    return float(concordance_index(counts))


@component("metric", "concordance")
class Concordance(Ranking):
    """Concordance (Harrell's C)

    The share of comparable pairs in which the sample with the earlier event, or the higher
    outcome, has the higher score. For a binary outcome this is the AUC.

    within_study: compare only samples of the same study, so that telling studies apart earns
        nothing. If the audit finds batch associated with the outcome, also of the same batch.
    tied_times: whether an event is comparable with a censoring at the same time.
    tied_scores: count them half, or drop the pair. The R package survcomp uses `incomparable`
        and `drop`.
    """

    within_study: bool = True
    tied_times: Literal["comparable", "incomparable"] = "comparable"
    tied_scores: Literal["half", "drop"] = "half"

    def score(self, prediction: Prediction) -> float:
        order, event, counts = _order(prediction.outcome), prediction.outcome.event, np.zeros(3)
        strict = self.tied_times == "incomparable"
        for rows in prediction.groups(self.within_study):
            counts += count_pairs(
                order[rows], event[rows], prediction.score[rows], strictly_later=strict
            )
        counts[2] *= self.tied_scores == "half"
        return _index(counts)

    def influence(self, prediction: Prediction) -> ndarray:
        outcome, strict = prediction.outcome, self.tied_times == "incomparable"
        order, counts = _order(outcome), np.zeros((len(outcome.value), 3))
        groups = prediction.groups(self.within_study)
        for rows in groups:
            counts[rows] = pair_counts(
                order[rows], outcome.event[rows], prediction.score[rows], strict
            )
        counts[:, 2] *= self.tied_scores == "half"
        if outcome.kind == "binary" and len(groups) == 1:
            return delong_influence(counts, outcome.event)
        return concordance_influence(counts, outcome.event)


@component("metric", "naive_concordance")
class NaiveConcordance(Ranking):
    """Naive concordance, across batches

    What the concordance would be if patients of different batches were compared. It is given only
    where batch is associated with the outcome, and batch effects alone can lift it.
    """

    def check(self, cohort: Cohort) -> None:
        if not cohort.batch_confounded:
            raise Inapplicable("needs batches that differ in outcome. Use metric=concordance.")

    def score(self, prediction: Prediction) -> float:
        return Concordance().score(replace(prediction, samples=None))

    def influence(self, prediction: Prediction) -> ndarray:
        return Concordance().influence(replace(prediction, samples=None))


@component("metric", "auc")
class Auc(Ranking):
    """Area under the ROC curve

    within_study: compare only cases and controls of the same study.
    """

    within_study: bool = True

    outcomes = {"binary"}

    def score(self, prediction: Prediction) -> float:
        return Concordance(within_study=self.within_study).score(prediction)

    def influence(self, prediction: Prediction) -> ndarray:
        return Concordance(within_study=self.within_study).influence(prediction)


@component("metric", "uno_c")
class UnoConcordance(Ranking):
    """Concordance (Uno's C)

    Harrell's pairs, within study, weighted so that censoring does not affect the result.

    horizon: only events up to this time count. By default, the latest well-supported time.
    """

    horizon: Positive | None = None

    outcomes = {"survival"}

    def resolve(self, cohort: Cohort) -> "UnoConcordance":
        return replace(self, horizon=self.horizon or supported_horizon(cohort))

    def score(self, prediction: Prediction) -> float:
        counts = np.zeros(3)
        for rows, censoring in censoring_by_study(prediction, for_pairs=True):
            time = prediction.outcome.value[rows]
            cases = prediction.outcome.event[rows] & (time <= (self.horizon or np.inf))
            weights = np.zeros(len(time))
            weights[cases] = censoring.before(time[cases]) ** -2
            counts += count_pairs(time, weights, prediction.score[rows])
        return _index(counts)
