from typing import ClassVar

import numpy as np

from hetbench.core.cohort import TIMED
from hetbench.core.component import component
from hetbench.core.errors import Undefined
from hetbench.core.prediction import Prediction
from hetbench.numerics.concordance import concordance_index, count_pairs


@component("metric", "concordance")
class Concordance:
    """Concordance (Harrell's C)

    The share of comparable pairs in which the sample with the earlier event, or the higher
    outcome, has the higher score. Tied scores count half. An event is comparable with later times
    and with censorings at its own time. For a binary outcome this is the AUC.

    within_study: compare only samples of the same study, so that telling studies apart earns
        nothing.
    """

    within_study: bool = True

    direction: ClassVar = "higher"
    bounds: ClassVar = (0, 1)

    def score(self, prediction: Prediction) -> float:
        outcome = prediction.outcome
        time = -outcome.value
        if outcome.kind in TIMED:
            # After a competing event the event never comes (Wolbers et al. 2009).
            time = np.where(outcome.status > 1, np.inf, outcome.value)
        counts = np.zeros(3)
        for rows in prediction.groups(self.within_study):
            counts += count_pairs(time[rows], outcome.event[rows], prediction.score[rows])
        if not counts.any():
            raise Undefined("the test samples hold no comparable pair")
        return float(concordance_index(counts))
