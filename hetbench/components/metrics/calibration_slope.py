from typing import ClassVar

import numpy as np

from hetbench.components.metrics.regression import sums_of_products
from hetbench.core.cohort import codes
from hetbench.core.component import component
from hetbench.core.errors import Undefined
from hetbench.core.prediction import Prediction
from hetbench.numerics.cox_regression import Regression
from hetbench.numerics.logistic import fit_logistic
from hetbench.numerics.timeline import Timeline


@component("metric", "calibration_slope")
class CalibrationSlope:
    """Calibration slope

    The coefficient of the score in a linear, logistic or Cox regression of the test outcomes. For
    a model whose score is its linear predictor, 1 is ideal, and less means that predictions are
    too extreme. A constant score counts as 0 for a continuous outcome, and is otherwise undefined.

    within_study: give each study its own intercept or baseline hazard.
    """

    within_study: bool = True

    direction: ClassVar = None

    def score(self, prediction: Prediction) -> float:
        outcome, score = prediction.outcome, prediction.score
        if outcome.kind == "continuous":
            ss, sy, _, _ = sums_of_products(prediction, self.within_study)
            return sy / ss if ss else 0.0
        if np.ptp(score) == 0:
            raise Undefined("the score is the same for all test samples")
        if not outcome.event.any():
            raise Undefined("the test samples hold no event")
        study = codes(prediction.study if self.within_study else None, len(score))
        if outcome.kind == "binary":
            design = np.column_stack([score - score.mean(), study[:, None] == np.unique(study)])
            coefficients, _, converged = fit_logistic(design, outcome.value)
        else:
            timeline = Timeline(outcome.value, outcome.status, strata=study, subdistribution=True)
            coefficients, _, _, converged = Regression(timeline, score[:, None]).fit()
        if not converged:
            raise Undefined("the score separates the test outcomes, so the slope is infinite")
        return float(coefficients[0])
