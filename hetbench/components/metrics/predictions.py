from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Positive, component
from hetbench.core.contracts import Recorder, predicts_risk
from hetbench.core.follow_up import supported_horizon
from hetbench.core.prediction import Prediction


@component("metric", "predictions")
class Predictions(Recorder):
    """Keeps each held-out sample's prediction as a local table. Analyses ask for it themselves.

    horizon: of the predicted risk; by default the latest well-supported time.
    """

    horizon: Positive | None = None

    roles = {"held_out", "across", "external"}
    in_halves = True

    def resolve(self, cohort: Cohort) -> "Predictions":
        timed = cohort.outcome.kind in TIMED
        return replace(self, horizon=self.horizon or supported_horizon(cohort) if timed else None)

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        assert prediction.samples is not None
        score, outcome = prediction.score, prediction.outcome
        expected = score if outcome.kind == "continuous" else np.full(len(score), np.nan)
        if outcome.kind != "continuous" and predicts_risk(prediction.fit):
            expected = prediction.probability(
                None if self.horizon is None else np.array([self.horizon])
            ).ravel()
        # Only one fit's scores are comparable, so each becomes its rank among them.
        ordered = np.sort(score)
        rank = (ordered.searchsorted(score) + ordered.searchsorted(score, side="right")) / (
            2 * len(score)
        )
        return {
            "sample": prediction.samples.samples[prediction.rows],
            "study": np.full(len(score), "")
            if prediction.study is None
            else prediction.study.astype(str),
            "score": score,
            "rank": rank,
            "expected": expected,
            "horizon": np.full(len(score), self.horizon or np.nan),
            "unit": np.full(len(score), outcome.unit or ""),
            "outcome": outcome.value,
            "status": outcome.status,
        }
