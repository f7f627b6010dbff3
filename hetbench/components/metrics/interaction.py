import numpy as np
from numpy import ndarray

from hetbench.core.cohort import TIMED
from hetbench.core.component import component
from hetbench.core.contracts import Recorder
from hetbench.core.prediction import Prediction
from hetbench.numerics.cox_regression import Regression, wald_p
from hetbench.numerics.fine_gray import sandwich_errors
from hetbench.numerics.timeline import Timeline


@component("metric", "interaction")
class Interaction(Recorder):
    """Keeps a test of clinical × molecular interaction for the fit to everyone.

    The two parts of the score and their product enter a new Fine-Gray or Cox model.
    """

    outcomes = TIMED
    needs = {"signature"}
    roles = {"apparent"}

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        fit, (time, status) = prediction.fit, (prediction.outcome.value, prediction.outcome.status)
        terms, values = ["clinical", "molecular", "clinical × molecular"], np.full((2, 3), np.nan)
        if len(fit.signature) and len(getattr(fit, "covariate_coefficients", ())):
            clinical = (fit.encoding(prediction.samples) @ fit.covariate_coefficients)[
                prediction.rows
            ]
            molecular = fit.predictor(prediction.samples)[prediction.rows] - clinical
            parts = np.column_stack([clinical, molecular])
            parts -= parts.mean(axis=0)
            x = np.column_stack([parts, parts.prod(axis=1)])
            joint = Regression(Timeline(time, status, efron=False, subdistribution=True), x).fit()
            values = np.array([joint.coefficients, sandwich_errors(time, status, x, joint)])
        return {
            "term": np.array(terms),
            "estimate": values[0],
            "se": values[1],
            "p": wald_p(values[0] / values[1]),
        }
