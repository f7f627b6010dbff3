from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy import ndarray

from hetbench.components.metrics.concordance import Ranking
from hetbench.components.metrics.follow_up import check_times, even_times, weighted_by_study
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import NonNegative, component
from hetbench.core.prediction import Prediction
from hetbench.numerics.censored_scores import auc_pairs


@component("metric", "dynamic_auc")
class DynamicAuc(Ranking):
    """Time-dependent AUC

    How well the score tells those with the event by a time from those without, within study and
    weighted for censoring.

    times: by default three, up to the latest well-supported time.
    inclusive: an event at the very time is a case. The R package timeROC leaves it out.
    competing_controls: those with a competing event are controls.
    """

    times: tuple[NonNegative, ...] = ()
    inclusive: bool = True
    competing_controls: bool = True

    outcomes: ClassVar = TIMED
    undefined_reason: ClassVar = "the test samples hold no cases or no controls at this time"

    def resolve(self, cohort: Cohort) -> "DynamicAuc":
        check_times(self.times)
        return replace(self, times=self.times or even_times(cohort, 3))

    def score(self, prediction: Prediction) -> ndarray:
        times, pairs = np.array(self.times, dtype=float), np.zeros((2, len(self.times)))
        for rows, samples in weighted_by_study(prediction, times):
            score = prediction.score[rows]
            own = auc_pairs(samples, score, self.competing_controls, self.inclusive)
            pairs += np.where(own[1] > 0, own, 0)
        return pairs[0] / np.where(pairs[1] > 0, pairs[1], np.nan)
