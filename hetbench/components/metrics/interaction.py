import numpy as np
from numpy import ndarray

from hetbench.components.metrics.residual_correlation import (
    Explained,
    ResidualCorrelation,
    centered,
    covariance,
    explain,
    molecular_score,
)
from hetbench.core.component import component
from hetbench.core.prediction import Prediction


@component("metric", "interaction")
class Interaction(ResidualCorrelation):
    """Keeps the held-out evidence that the features' effect grows with the clinical risk.

    It is the correlation of the two scores' product with what they leave unexplained side by side.

    covariates: by default those of `model=clinical`. A model's mandatory ones are always added.
    """

    def _measure(self, prediction: Prediction, clinical: Explained, rows: ndarray) -> float:
        assert prediction.origin is not None
        parts = np.column_stack(
            [centered(clinical.predictor[rows], prediction), molecular_score(prediction)]
        )
        if not parts.any(axis=0).all():
            return 0.0
        tested = prediction.origin.with_features(np.arange(0)).take(rows)
        residuals = explain(tested, parts).residuals
        product = centered(parts.prod(axis=1), prediction)
        return covariance(product, residuals) / (clinical.residuals.std() or 1)
