"""Validations that hold out whole studies."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort, codes
from hetbench.core.component import Folds, component
from hetbench.core.contracts import Validation, computed
from hetbench.core.errors import Inapplicable, SettingError, note, suggest
from hetbench.core.inference.means import StudyWeights, average_over_studies
from hetbench.core.resampling import Split, Test, deal, patients

if TYPE_CHECKING:
    from pandas import DataFrame

ALL_OTHERS = "all others"


def _studies(cohort: Cohort) -> dict[str, ndarray]:
    """Each study's mask, in order of appearance."""
    labels = [] if cohort.study is None else dict.fromkeys(cohort.study.tolist())
    if len(labels) < 2:
        raise Inapplicable("needs at least two studies, and these data have one.")
    return {str(name): cohort.study == name for name in labels}


@component("validation", "cross_study")
class CrossStudy(Validation):
    """Train on each study and test on each other (`across`); cross-validate in each (`within`).

    folds: within a study.
    group: keep a patient's rows in one fold, and out of the test set if they were trained on.
    distinct_sources: do not test on a study that was simulated from the same source.
    equal_training: test the folds' fits across studies too, so that both estimators train on
        equally many patients.
    focus: only this study's row and column of the matrix; `last` is the last study in the data.
    weights: of the test studies in the mean. `size` weighs them as a test set of mixed studies
        does, so that the result compares with k-fold's; `equal` is the plain mean.
    """

    folds: Folds = 4
    group: bool = True
    distinct_sources: bool = True
    equal_training: bool = False
    focus: str | None = None
    weights: StudyWeights = "size"

    @computed
    def weighs_studies(self) -> bool:
        return self.weights == "size"

    def check(self, cohort: Cohort) -> None:
        studies = _studies(cohort)
        if self.focus not in (None, "last", *studies):
            raise SettingError(
                "focus", self.focus, f"there is no such study. {suggest(str(self.focus), studies)}"
            )
        if self.focus == "last":
            note(f"Only the row and column of the study {self._focus(studies)} are scored.")
        if not self.group and cohort.patient is not None:
            note("Where a validation allows it, copies of a patient meet in training and test.")
        for name, rows in studies.items():
            if rows.sum() < self.folds:
                raise SettingError(
                    "folds", self.folds, f"{name} has only {rows.sum()} samples. Use fewer."
                )

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        studies = _studies(cohort)
        focus = self._focus(studies)
        patient = patients(cohort) if self.group else np.arange(len(cohort))
        source = codes(
            cohort.source if self.distinct_sources and cohort.source is not None else cohort.study,
            0,
        )
        for name, own in studies.items():
            unseen = ~np.isin(patient, patient[own]) & (source != source[own][0])
            across = [
                Test("across", np.flatnonzero(rows & unseen), other)
                for other, rows in studies.items()
                if (rows & unseen).any() and focus in (None, name, other)
            ] or [Test("across", np.arange(0), name)]
            if not self.equal_training:
                yield Split(1.0 * own, tuple(across), name)
            fold = np.full(len(cohort), -1)
            fold[own] = deal(patient[own], cohort.outcome.status[own], rng) % self.folds
            for k in range(self.folds):
                within = Test("within", np.flatnonzero(fold == k), name)
                tests = [within] if focus in (None, name) else []
                if self.equal_training:
                    tests += across
                if tests:
                    yield Split(1.0 * (own & (fold != k)), tuple(tests), name)

    def combine(self, scores: "DataFrame") -> "DataFrame":
        import pandas as pd

        estimates = [
            average_over_studies(scores, role, role, self.weights) for role in ("within", "across")
        ]
        return pd.concat(estimates, ignore_index=True)

    def _focus(self, studies: dict[str, ndarray]) -> str | None:
        return list(studies)[-1] if self.focus == "last" and "last" not in studies else self.focus


@component("validation", "leave_one_study_out")
class LeaveOneStudyOut(Validation):
    """Test on each study in turn, after training on all others but for its patients and source.

    weights: of the test studies in the mean. `size` weighs them as a test set of mixed studies
        does, so that the result compares with k-fold's; `equal` is the plain mean.
    """

    weights: StudyWeights = "size"

    @computed
    def weighs_studies(self) -> bool:
        return self.weights == "size"

    def check(self, cohort: Cohort) -> None:
        _studies(cohort)

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        patient = patients(cohort)
        source = codes(cohort.study if cohort.source is None else cohort.source, 0)
        for name, own in _studies(cohort).items():
            training = ~np.isin(patient, patient[own]) & (source != source[own][0])
            yield Split(1.0 * training, (Test("across", np.flatnonzero(own), name),), ALL_OTHERS)

    def combine(self, scores: "DataFrame") -> "DataFrame":
        return average_over_studies(scores, "across", "leave_one_study_out", self.weights)
