import numpy as np

from hetbench.components.effects import regress
from hetbench.components.metrics.regression import sums_of_products
from hetbench.core.component import component
from hetbench.core.contracts import Metric
from hetbench.core.errors import Undefined
from hetbench.core.prediction import Prediction


@component("metric", "calibration_slope")
class CalibrationSlope(Metric):
    """Calibration slope

    The coefficient of the score in a linear, logistic or Cox regression of the test outcomes. For
    a model whose score is its linear predictor, 1 is ideal, and less means that predictions are
    too extreme. A constant score counts as 0 for a continuous outcome, and is otherwise undefined.

    within_study: give each study its own intercept or baseline hazard.
    """

    within_study: bool = True

    direction = None

    def score(self, prediction: Prediction) -> float:
        outcome, score = prediction.outcome, prediction.score
        if outcome.kind == "continuous":
            ss, sy, _, _ = sums_of_products(prediction, self.within_study)
            return sy / ss if ss else 0.0
        if np.ptp(score) == 0:
            raise Undefined("the score is the same for all test samples")
        if not outcome.event.any():
            raise Undefined("the test samples hold no event")
        study = prediction.study if self.within_study else None
        (slope,) = regress(outcome, score[:, None], study).coefficients
        if np.isnan(slope):
            raise Undefined("the score separates the test outcomes, so the slope is infinite")
        return float(slope)
