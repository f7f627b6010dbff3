import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Recorder
from hetbench.core.errors import Inapplicable
from hetbench.core.estimands import estimates_of
from hetbench.core.prediction import Prediction


@component("metric", "estimates")
class ParameterEstimates(Recorder):
    """Keeps each fit's estimates beside the true parameters, for `analysis=performance`.

    `other_units` marks an estimate that preprocessing has cut off from its parameter. A fit that
    estimates no true parameter is one row without a name.
    """

    needs = {"truth", "estimates"}
    reads_scores = False
    once_per_fit = True

    def check(self, cohort: Cohort) -> None:
        if not (cohort.truth and cohort.truth.parameters):
            raise Inapplicable("needs a generator with true parameters, such as transcriptome.")

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        training = prediction.training
        assert training is not None
        assert training.cohort.truth is not None
        true = training.cohort.truth.parameters
        given, converted = estimates_of(prediction.fit), training.in_original_units(prediction.fit)
        names = [name for name in given if name in true] or [""]
        nothing = (np.nan, np.nan)
        as_given = np.array([given.get(name, nothing)[0] for name in names])
        values, errors = np.array([converted.get(name, nothing) for name in names]).T
        return {
            "parameter": np.array(names),
            "true": np.array([true.get(name, np.nan) for name in names], dtype=float),
            "estimate": values,
            "standard_error": errors,
            "other_units": np.isfinite(as_given) & np.isnan(values),
            "samples": np.full(len(names), float(training.weights.sum())),
        }
