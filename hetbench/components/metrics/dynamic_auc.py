from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.components.metrics.concordance import Ranking
from hetbench.components.metrics.follow_up import (
    censored,
    check_times,
    reporting_times,
    weighted_by_study,
)
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import predicts_risk
from hetbench.core.prediction import Prediction
from hetbench.numerics.censored_scores import Weighted, auc_pairs


@component("metric", "dynamic_auc")
class DynamicAuc(Ranking):
    """Time-dependent AUC

    How well the score tells those with the event by a time from those without, within study and
    weighted for censoring. With competing events, the score is the predicted risk by that time.

    times: by default up to three round ones, such as 1, 3 and 5 years.
    inclusive: an event at the very time is a case. The R package timeROC leaves it out.
    competing_controls: those with a competing event are controls.
    """

    times: tuple[NonNegative, ...] = ()
    inclusive: bool = True
    competing_controls: bool = True

    outcomes = TIMED
    undefined_reason = "the test samples hold no cases or no controls at this time"

    def resolve(self, cohort: Cohort) -> "DynamicAuc":
        check_times(self.times)
        return replace(self, times=self.times or reporting_times(cohort))

    def score(self, prediction: Prediction) -> ndarray:
        times, pairs = np.array(self.times, dtype=float), np.zeros((2, len(self.times)))
        ranking = rankings(prediction, times)
        for rows, samples in weighted_by_study(prediction, times, for_pairs=True):
            own = self._pairs(samples, ranking[rows])
            pairs += np.where(own[1] > 0, own, 0)
        return pairs[0] / np.where(pairs[1] > 0, pairs[1], np.nan)

    def influence(self, prediction: Prediction) -> ndarray:
        follow_up, ranking = censored(prediction), rankings(prediction, np.array(self.times, float))
        groups = prediction.groups()
        columns = [
            follow_up.auc_influence(score, time, groups, self.competing_controls, self.inclusive)
            for time, score in zip(self.times, ranking.T, strict=True)
        ]
        return np.column_stack(columns)

    def study_weight(self, prediction: Prediction) -> ndarray:
        """The weighted number of pairs of a case and a control, at each time."""
        studies = weighted_by_study(prediction, np.array(self.times, float), for_pairs=True)
        counts = [self._pairs(own, prediction.score[rows, None])[1] for rows, own in studies]
        return np.nansum(counts, axis=0)

    def _pairs(self, samples: Weighted, ranking: ndarray) -> ndarray:
        def count(samples: Weighted, score: ndarray) -> ndarray:
            return auc_pairs(samples, score, self.competing_controls, self.inclusive)

        if np.all(ranking == ranking[:, :1]):  # one sort serves all times
            return count(samples, ranking[:, 0])
        each = (
            samples._replace(times=samples.times[[k]], ongoing=samples.ongoing[[k]])
            for k in range(len(samples.times))
        )
        return np.hstack(list(map(count, each, ranking.T)))


def rankings(prediction: Prediction, times: ndarray) -> ndarray:
    """What orders the samples within a study at each time, shape (n, times).

    With competing events, two patients' risks can cross, so no one score serves all times. It
    stands in only where the fit predicts no risk for a study, or the same for all its patients.
    """
    ranking = np.repeat(prediction.score[:, None], len(times), axis=1)
    if prediction.outcome.kind == "competing" and predicts_risk(prediction.fit):
        risk = prediction.probability(times)
        for rows in prediction.groups():
            ranking[rows] = np.where(np.ptp(risk[rows], axis=0) > 0, risk[rows], ranking[rows])
    return ranking
