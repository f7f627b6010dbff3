"""hetbench's models and preprocessors as scikit-learn estimators.

    Pipeline([("scale", Preprocessor("quantile")), ("lasso", Model("elastic_net", l1_ratio=1))])

`y` is numbers, two classes, or a scikit-survival array. If X is a DataFrame, `batch` and
`covariates` may name columns that are not features.
"""

from dataclasses import MISSING, fields, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy import ndarray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hetbench.components.metrics.concordance import Concordance
from hetbench.config.building import Builder
from hetbench.core.checking import checked, first_gap
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.contracts import signature_of
from hetbench.core.errors import UserError, suggest
from hetbench.core.prediction import Prediction
from hetbench.core.registry import COMPONENT, Registry

_registry = cache(Registry.discover)


def _outcome(y: Any) -> Outcome:
    y = np.asarray(y)
    if y.dtype.names:
        return Outcome.timed(y[y.dtype.names[1]], y[y.dtype.names[0]])
    classes = np.unique(y)
    return Outcome.binary(y == classes[1]) if len(classes) == 2 else Outcome.continuous(y)


class _Wrapper(BaseEstimator):
    kind: ClassVar[str]

    def __init__(
        self,
        name: str,
        *,
        batch: str | None = None,
        covariates: Any = (),
        random_state: int = 0,
        **settings: Any,
    ) -> None:
        self.name, self.batch, self.covariates, self.random_state = (
            name,
            batch,
            covariates,
            random_state,
        )
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("name", "batch", "covariates", "random_state")}
        classes = _registry().classes[self.kind]
        if self.name not in classes:
            raise UserError(
                f"There is no {self.kind} called {self.name}. {suggest(self.name, classes)}"
            )
        defaults = {
            f.name: f.default for f in fields(classes[self.name]) if f.default is not MISSING
        }
        return defaults | own | self._settings

    def set_params(self, **params: Any) -> Self:
        for key, value in params.items():
            if key in ("name", "batch", "covariates", "random_state"):
                setattr(self, key, value)
            else:
                self._settings[key] = value
        return self

    def _cohort(self, x: Any, y: Any = None) -> Cohort:
        frame, described = pd.DataFrame(x), {}
        for name in [*self.covariates, *filter(None, [self.batch])]:
            column = frame[name]
            described[name] = (
                column.to_numpy(float)
                if column.dtype.kind in "fiub"
                else np.array(column.fillna("").tolist(), str)
            )
        frame = frame.drop(columns=list(described))
        batch = described.pop(self.batch) if self.batch else None
        features = np.array([str(name) for name in frame.columns])
        outcome = None if y is None else _outcome(y)
        return Cohort(
            frame.to_numpy(float), features, numbered("row", len(frame)), outcome, described, batch
        )

    def _component(self, cohort: Cohort) -> Any:
        node = {COMPONENT: self.name} | self._settings
        component = Builder(_registry()).build(self.kind, node, self.name)
        if not component.imputes and first_gap(cohort):
            raise UserError(
                "X holds missing or infinite values. Begin with Preprocessor('impute')."
            )
        return checked(component, cohort)


class Preprocessor(_Wrapper):
    """A frozen preprocessor, by the name that `hetbench list` gives its component."""

    kind = "preprocessor"

    def fit(self, X: Any, y: Any = None) -> Self:
        cohort = self._cohort(X, y)
        self.transform_ = self._component(cohort).fit(cohort)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._like(X, self.transform_(self._cohort(X)))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        cohort = self._cohort(X, y)
        self.transform_ = self._component(cohort).fit(cohort)
        return self._like(X, self.transform_(replace(cohort, labels=None)))

    def _like(self, given: Any, cohort: Cohort) -> Any:
        """The batch column is used up; covariates are handed on."""
        if not isinstance(given, pd.DataFrame):
            return cohort.x.copy()
        return pd.DataFrame(cohort.x, given.index, cohort.features).assign(**cohort.covariates)


class Model(_Wrapper):
    """A model, by the name of its component. `predict` gives the score: higher is riskier."""

    kind = "model"

    def fit(self, X: Any, y: Any) -> Self:
        cohort = self._cohort(X, y)
        self.fit_ = self._component(cohort).fit(cohort, np.random.default_rng(self.random_state))
        if (signature := signature_of(self.fit_)) is not None:
            self.coef_ = np.bincount(
                cohort.locate(signature.features), signature.coefficients, len(cohort.features)
            )
        return self

    def predict(self, X: Any) -> ndarray:
        check_is_fitted(self)
        return self.fit_.score(self._cohort(X))

    def predict_risk(self, X: Any, times: Any = None) -> ndarray:
        """Of the second class, shape (n,), or of the event by each time, shape (n, times)."""
        check_is_fitted(self)
        return self.fit_.probability(
            self._cohort(X), None if times is None else np.asarray(times, float)
        )

    def score(self, X: Any, y: Any) -> float:
        """R² for a continuous outcome, and otherwise the concordance or AUC."""
        outcome, predicted = _outcome(y), self.predict(X)
        if outcome.kind == "continuous":
            return float(1 - np.mean((predicted - outcome.value) ** 2) / outcome.value.var())
        return Concordance().score(Prediction(predicted, outcome))
