import numpy as np
from numpy import ndarray

from hetbench.core.component import component
from hetbench.core.contracts import Recorder, choices_of
from hetbench.core.prediction import Prediction


@component("metric", "choices")
class Choices(Recorder):
    """Keeps what each fit of `tuned` or `best_of` chose, for tuned.csv. It adds itself."""

    reads_scores = False
    once_per_fit = True

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        choices = choices_of(prediction.fit)
        return {
            "setting": np.array(list(choices), dtype=str),
            "value": np.array(list(choices.values()), dtype=str),
        }
