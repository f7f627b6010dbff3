import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform


@component("preprocessor", "standardize_samples")
class StandardizeSamples(Preprocessor):
    """Give each sample mean 0 and standard deviation 1 over its features."""

    learns = False
    compares_features = True

    def fit(self, cohort: Cohort) -> Transform:
        return self

    def __call__(self, samples: Cohort) -> Cohort:
        x = samples.x - samples.x.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("ij,ij->i", x, x) / max(x.shape[1] - 1, 1))
        x *= 1 / np.where(spread > 0, spread, 1)[:, None]
        return samples.with_values(x)
