from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort
from hetbench.core.component import Bounds, Positive, component
from hetbench.core.contracts import AtTest, Preprocessor, Transform, computed
from hetbench.core.errors import FitFailed, SettingError, note
from hetbench.core.portable import portable
from hetbench.numerics.vsn.fit import Reference, fit_reference, fit_to_reference

portable("vsn_reference")(Reference)

_FEWEST_FEATURES = 42
_LARGEST_LOG2 = 100


@component("preprocessor", "vsn")
class Vsn(Preprocessor):
    """Variance-stabilizing normalization, as in the R package vsn. The result is on a log2 scale.

    Frozen, each test sample is fitted on its own to the training reference.

    log2_input: the values are log2 intensities, and vsn works on 2 to their power.
    quantile: the share of features that survive each round of trimming.
    tolerance: the gain in log likelihood that is still worth a step.
    multiplier: of the result. It moves any later threshold, such as `abundance_filter`'s.
    """

    log2_input: bool = True
    quantile: Annotated[float, Bounds(0.5, 1)] = 0.9
    tolerance: Positive = 1e-5
    at_test: AtTest = "frozen"
    multiplier: Positive = 1.0

    compares_features = True

    @computed
    def keeps_units(self) -> bool:
        return self.log2_input and self.multiplier == 1

    def fit(self, cohort: Cohort) -> Transform:
        if len(cohort) < 2 or len(cohort.features) < _FEWEST_FEATURES:
            raise FitFailed(f"vsn needs at least 2 samples and {_FEWEST_FEATURES} features")
        reference, h = fit_reference(self.intensities(cohort), self.quantile, self.tolerance)
        if not np.isfinite(h).all():
            raise FitFailed("vsn found no finite fit; some samples may be constant")
        if not reference.converged:
            note("vsn stopped short of its optimum.")
        return FittedVsn(self, reference, cohort.x, self.multiplier * reference.on_log2_scale(h))

    def intensities(self, cohort: Cohort) -> ndarray:
        if self.log2_input and cohort.x.max() > _LARGEST_LOG2:
            raise SettingError(
                "log2_input", "true", "these values are too large for logs. Set it to false."
            )
        return np.exp2(cohort.x) if self.log2_input else cohort.x


@portable("fitted_vsn")
@dataclass(frozen=True, eq=False)
class FittedVsn:
    settings: Vsn
    reference: Reference
    training: Any = field(default=None, repr=False)
    normalized: Any = field(default=None, repr=False)

    def __call__(self, samples: Cohort) -> Cohort:
        # The training matrix itself keeps its joint fit.
        if samples.x is self.training:
            return samples.with_values(self.normalized)
        settings = self.settings
        _, h = fit_to_reference(
            settings.intensities(samples), self.reference, settings.quantile, settings.tolerance
        )
        return samples.with_values(settings.multiplier * self.reference.on_log2_scale(h))
