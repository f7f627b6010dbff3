from typing import ClassVar

from hetbench.components.metrics.regression import sums_of_products
from hetbench.core.component import component
from hetbench.core.prediction import Prediction


@component("metric", "calibration_slope")
class CalibrationSlope:
    """Calibration slope

    The coefficient of the score in a regression of the test outcomes on it. 1 is ideal, and less
    means that the predictions are too extreme. A constant score counts as 0.

    within_study: give each study its own intercept.
    """

    within_study: bool = True

    outcomes: ClassVar = {"continuous"}
    direction: ClassVar = None

    def score(self, prediction: Prediction) -> float:
        ss, sy, _, _ = sums_of_products(prediction, self.within_study)
        return sy / ss if ss else 0.0
