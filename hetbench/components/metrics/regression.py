"""Scores of a continuous outcome's predictions."""

import math

import numpy as np

from hetbench.core.component import Fraction, component
from hetbench.core.contracts import Metric
from hetbench.core.errors import Undefined
from hetbench.core.prediction import Prediction


def sums_of_products(prediction: Prediction, within_study: bool) -> tuple[float, float, float, int]:
    """Centered sums score², score × outcome and outcome², and their degrees of freedom."""
    ss = sy = yy = 0.0
    groups = prediction.groups(within_study)
    for rows in groups:
        # Subtracting a member first makes a constant exactly zero.
        score, y = (v[rows] - v[rows][0] for v in (prediction.score, prediction.outcome.value))
        score, y = score - score.sum() / len(y), y - y.sum() / len(y)
        ss, sy, yy = ss + score @ score, sy + score @ y, yy + y @ y
    if yy == 0:
        raise Undefined("the test outcomes do not vary")
    return ss, sy, yy, len(prediction.score) - len(groups) - 1


@component("metric", "mse")
class MeanSquaredError(Metric):
    """Mean squared error"""

    outcomes = {"continuous"}
    direction = "lower"
    bounds = (0, math.inf)

    def score(self, prediction: Prediction) -> float:
        errors = prediction.score - prediction.outcome.value
        return float(errors @ errors / len(errors))

    def no_information(self, prediction: Prediction) -> float:
        score, y = prediction.score, prediction.outcome.value
        return float(score.var() + y.var() + (score.mean() - y.mean()) ** 2)


@component("metric", "correlation")
class Correlation(Metric):
    """Correlation of prediction and outcome

    Pearson's. A constant prediction, such as an empty signature's, scores 0.

    within_study: center both within each study first.
    """

    within_study: bool = True

    outcomes = {"continuous"}
    direction = "higher"
    bounds = (-1, 1)

    def score(self, prediction: Prediction) -> float:
        ss, sy, yy, _ = sums_of_products(prediction, self.within_study)
        return sy / math.sqrt(ss * yy) if ss else 0.0

    def no_information(self, prediction: Prediction) -> float:
        return 0.0


@component("metric", "successful_validation")
class SuccessfulValidation(Metric):
    """Chance of a successful validation

    1 if a one-sided test finds the correlation of prediction and outcome positive, else 0.
    """

    level: Fraction = 0.05
    within_study: bool = True

    outcomes = {"continuous"}
    direction = "higher"
    bounds = (0, 1)

    def score(self, prediction: Prediction) -> float:
        from scipy.special import stdtr

        ss, sy, yy, freedom = sums_of_products(prediction, self.within_study)
        if freedom < 1:
            raise Undefined("there are too few test samples for a correlation test")
        if not ss:
            return 0.0
        t = sy * np.sqrt(freedom / max(ss * yy - sy**2, 1e-300))
        return float(stdtr(freedom, -t) < self.level)
