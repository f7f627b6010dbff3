from collections.abc import Collection

import numpy as np
from numpy import ndarray

from hetbench.components.association import z_scores
from hetbench.components.preprocessors.selection import Selection
from hetbench.core.cohort import Cohort
from hetbench.core.component import Count, Size, component
from hetbench.core.contracts import (
    Fit,
    Model,
    Need,
    Preprocessor,
    Transform,
    computed,
    importances_of,
    notes_of,
    signature_of,
)
from hetbench.core.errors import FitFailed, SettingError, note


@component("preprocessor", "selected_by")
class SelectedBy(Preprocessor):
    """Keep the features that a model picks in the training samples.

    These are the features of its signature or, if it has importances instead, those that are at
    least as important as the average of the features that it uses. If it picks none, the
    feature most associated with the outcome is kept, since the next model needs one.

    model: the model that picks.
    keep: if given, so many of the features that it uses, or all if it uses fewer. They are those
        with the largest importance, or the largest coefficient per standard deviation.
    seed: for the model's random choices.
    """

    model: Model
    keep: Count | None = None
    seed: Size = 0

    @computed
    def needs(self) -> Collection[Need]:
        return self.model.needs

    def __post_init__(self) -> None:
        if not {"signature", "importances"} & set(self.model.provides):
            problem = "has neither a signature nor importances. Choose a model such as lasso."
            raise SettingError("model", self.model.component_name, problem)

    def fit(self, cohort: Cohort) -> Transform:
        fit = self.model.fit(cohort, np.random.default_rng(self.seed))
        for remark in notes_of(fit):
            note(f"In selecting features: {remark}")
        columns = self._ranked(fit, cohort)[: self.keep]
        if not len(columns):
            note("The selecting model picked no feature, so the strongest single one was kept.")
            columns = np.abs(z_scores(cohort)).argmax(keepdims=True)
        return Selection.of(cohort, np.sort(columns))

    def _ranked(self, fit: Fit, cohort: Cohort) -> ndarray:
        """The columns that qualify, best first."""
        if (signature := signature_of(fit)) is not None:
            columns = cohort.locate(signature.features)
            if signature.p_values is not None:  # it is a ranking already
                return columns
            effects = np.abs(signature.coefficients) * cohort.x[:, columns].std(axis=0)
            return columns[np.argsort(-effects, kind="stable")]
        if (importances := importances_of(fit)) is None:
            raise FitFailed("the selecting model's fit has neither a signature nor importances")
        least = 0 if self.keep or not importances else np.mean(list(importances.values())) - 1e-12
        return cohort.locate(np.array([name for name in importances if importances[name] >= least]))
