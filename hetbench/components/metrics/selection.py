"""Scores of the selected features."""

import math

from hetbench.core.component import Share, component
from hetbench.core.contracts import Metric
from hetbench.core.prediction import Prediction


@component("metric", "fdr")
class FalseDiscoveryRate(Metric):
    """False discovery rate

    The share of the signature that carries no signal.

    empty: the score of an empty signature. It makes no false discovery, but some papers count 1.
    """

    empty: Share = 0.0

    needs = {"signature", "truth"}
    reads_scores = False
    direction = "lower"
    bounds = (0, 1)

    def score(self, prediction: Prediction) -> float:
        assert prediction.truth is not None
        selected = prediction.fit.signature.features.tolist()
        true = len(prediction.truth.informative.intersection(selected))
        return 1 - true / len(selected) if selected else self.empty


@component("metric", "signature_size")
class SignatureSize(Metric):
    """Features in the signature"""

    needs = {"signature"}
    reads_scores = False
    direction = None
    bounds = (0, math.inf)

    def score(self, prediction: Prediction) -> float:
        return float(len(prediction.fit.signature))


@component("metric", "non_empty")
class NonEmpty(Metric):
    """Share of non-empty signatures"""

    needs = {"signature"}
    reads_scores = False
    direction = None
    bounds = (0, 1)

    def score(self, prediction: Prediction) -> float:
        return float(len(prediction.fit.signature) > 0)
