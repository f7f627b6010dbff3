from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.components.scikit_targets import code_version, instantiate, target_of
from hetbench.core.cohort import Cohort, numbered
from hetbench.core.component import component
from hetbench.core.errors import SettingError
from hetbench.core.protocols import Transform


@component("preprocessor", "scikit")
class ScikitPreprocessor:
    """Any scikit-learn transformer. An option with a `_target_` becomes this.

    estimator: its `_target_` and parameters.
    version: of its code; filled in.
    """

    estimator: dict[str, Any] = field(default_factory=dict)
    version: str = ""

    @property
    def imputes(self) -> bool:
        return "impute" in str(self.estimator.get("_target_"))

    def resolve(self, cohort: Cohort) -> "ScikitPreprocessor":
        if not hasattr(instantiate(self.estimator), "transform"):
            raise SettingError(
                "_target_", self.estimator["_target_"], "is no transformer. Use it as a model."
            )
        return replace(self, version=code_version(self.estimator))

    def fit(self, cohort: Cohort) -> Transform:
        transformer = instantiate(self.estimator).fit(cohort.x.copy(), target_of(cohort.labels))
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
