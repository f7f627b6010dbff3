from typing import ClassVar

import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import NonNegative, component
from hetbench.core.errors import SettingError
from hetbench.core.protocols import Transform


@component("preprocessor", "log2")
class Log2:
    """Take log2(value + offset)."""

    offset: NonNegative = 1.0

    learns: ClassVar = False
    per_feature: ClassVar = True

    def fit(self, cohort: Cohort) -> Transform:
        return self

    def __call__(self, samples: Cohort) -> Cohort:
        self.check(samples)
        return samples.with_values(np.log2(samples.x + self.offset))

    def check(self, samples: Cohort) -> None:
        if (bad := samples.x <= -self.offset).any():
            column = bad.any(axis=0).argmax()
            raise SettingError(
                "offset",
                self.offset,
                f"{samples.features[column]} has a value with no "
                "logarithm. Raise the offset, or leave this step out if the data are logged "
                "already.",
            )
