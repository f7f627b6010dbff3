"""Scores of the selected features."""

import math
from typing import ClassVar

from hetbench.core.component import Share, component
from hetbench.core.prediction import Prediction


@component("metric", "fdr")
class FalseDiscoveryRate:
    """False discovery rate

    The share of the signature that carries no signal.

    empty: the score of an empty signature. It makes no false discovery, but some papers count 1.
    """

    empty: Share = 0.0

    needs: ClassVar = {"signature", "truth"}
    direction: ClassVar = "lower"
    bounds: ClassVar = (0, 1)

    def score(self, prediction: Prediction) -> float:
        assert prediction.truth is not None
        selected = prediction.fit.signature.features.tolist()
        true = len(prediction.truth.informative.intersection(selected))
        return 1 - true / len(selected) if selected else self.empty


@component("metric", "signature_size")
class SignatureSize:
    """Features in the signature"""

    needs: ClassVar = {"signature"}
    direction: ClassVar = None
    bounds: ClassVar = (0, math.inf)

    def score(self, prediction: Prediction) -> float:
        return float(len(prediction.fit.signature))


@component("metric", "non_empty")
class NonEmpty:
    """Share of non-empty signatures"""

    needs: ClassVar = {"signature"}
    direction: ClassVar = None
    bounds: ClassVar = (0, 1)

    def score(self, prediction: Prediction) -> float:
        return float(len(prediction.fit.signature) > 0)
