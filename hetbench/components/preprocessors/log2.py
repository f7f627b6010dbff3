from dataclasses import replace
from typing import ClassVar

import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.core.errors import SettingError


@component("preprocessor", "log2")
class Log2(Preprocessor):
    """Take log2(value + offset).

    offset: by default 1, or one part per million for proportions and percentages, which 1 would
        leave almost unchanged.
    """

    offset: NonNegative | None = None

    learns = False
    per_feature: ClassVar = True

    def resolve(self, cohort: Cohort) -> "Log2":
        from hetbench.io.audit.scales import Scale

        return self if self.offset is not None else replace(self, offset=Scale.of(cohort.x).offset)

    def fit(self, cohort: Cohort) -> Transform:
        return self.resolve(cohort)

    def __call__(self, samples: Cohort) -> Cohort:
        self.check(samples)
        x = samples.x + self.resolve(samples).offset
        return samples.with_values(np.log2(x, out=x))

    def check(self, samples: Cohort) -> None:
        if (bad := samples.x + self.resolve(samples).offset <= 0).any():
            column = bad.any(axis=0).argmax()
            raise SettingError(
                "offset",
                self.offset,
                f"{samples.features[column]} has a value with no logarithm. Raise the offset, or "
                "leave this step out if the data are logged already.",
            )
