import numpy as np
from numpy import ndarray

from hetbench.core.component import component
from hetbench.core.contracts import Recorder
from hetbench.core.prediction import Prediction


@component("metric", "signatures")
class Signatures(Recorder):
    """Keeps every fit's signature as a table. Analyses that read it ask for it themselves.

    An empty signature is one row without a feature.
    """

    needs = {"signature"}
    reads_scores = False
    once_per_fit = True

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        signature = prediction.fit.signature
        size = max(len(signature), 1)
        return {
            "feature": signature.features if len(signature) else np.array([""]),
            "position": np.arange(size, dtype=np.int32),
            "coefficient": np.resize(signature.coefficients, size).astype(np.float32),
            "ranked": np.full(size, signature.p_values is not None),
        }
