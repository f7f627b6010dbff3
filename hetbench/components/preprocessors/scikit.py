from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.components.scikit_targets import require_estimator, seeded_copy, target_of
from hetbench.core.cohort import Cohort, numbered
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform, computed
from hetbench.core.errors import SettingError


@component("preprocessor", "scikit")
class ScikitPreprocessor(Preprocessor):
    """Any scikit-learn transformer. An option with a `_target_` becomes this.

    estimator: the object, or its `_target_` and parameters.
    """

    estimator: Any

    is_foreign = True

    def __post_init__(self) -> None:
        require_estimator(self.estimator)
        if not hasattr(self.estimator, "transform"):
            name = type(self.estimator).__name__
            raise SettingError("_target_", name, "is no transformer. Use it as a model.")

    @computed
    def imputes(self) -> bool:
        return "impute" in type(self.estimator).__module__

    def fit(self, cohort: Cohort) -> Transform:
        transformer = seeded_copy(self.estimator).fit(cohort.x.copy(), target_of(cohort.labels))
        named = hasattr(transformer, "get_feature_names_out")
        return ScikitTransform(
            transformer,
            transformer.get_feature_names_out(cohort.features).astype(str) if named else None,
        )


@dataclass(frozen=True, eq=False)
class ScikitTransform:
    transformer: Any
    features: ndarray | None

    def __call__(self, samples: Cohort) -> Cohort:
        x = self.transformer.transform(samples.x.copy())
        x = x.toarray() if hasattr(x, "toarray") else np.asarray(x)
        unnamed = (
            samples.features if x.shape == samples.x.shape else numbered("component", x.shape[1])
        )
        return replace(samples, x=x, features=unnamed if self.features is None else self.features)
