from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Model, Validation, computed
from hetbench.core.errors import (
    FitFailed,
    SettingError,
    UserError,
    collecting_notes,
    counted,
    note,
    some,
    suggest,
)
from hetbench.core.inference.frozen import POOLED
from hetbench.core.inference.means import average
from hetbench.core.resampling import Split, Test, patients

if TYPE_CHECKING:
    from pandas import DataFrame


@component("validation", "external")
class External(Validation):
    """Fit once, and score on independent cohorts: named studies, or those of a simulation.

    A fixed signature or a saved model needs no training studies. Each test patient counts once,
    and not at all if a sample of theirs was trained on.

    train: the studies to train on; by default those that `test` does not name.
    test: the studies to score; by default those that `train` does not name.
    """

    train: tuple[str, ...] = ()
    test: tuple[str, ...] = ()

    @computed
    def frozen(self) -> bool:
        return bool(self.train or self.test)

    @computed
    def blind(self) -> bool:
        return bool(self.test and not self.train)

    @computed
    def needs(self) -> Any:
        return () if self.frozen else {"external"}

    def for_model(self, model: Model, cohort: Cohort) -> "External":
        studies = _names(cohort)
        train, test = self.train, self.test
        if not test and (train or not model.learns):
            seen = [name for name in model.trained_on(cohort) if name not in train]
            test = tuple(name for name in studies if name not in (*train, *seen))
            if seen and not test:
                raise UserError(
                    f"The model was trained on {some(seen)}, so these are no new patients. Name "
                    f"other data or, if they are new, add validation.test=[{seen[0]}]."
                )
            if seen:
                note(
                    f"Left out of the validation, since the model was trained on it: {some(seen)}."
                )
        if test and not train and model.learns:
            train = tuple(name for name in studies if name not in test)
            if not train:
                problem = "leaves no study to train on. Name fewer, or use validation=kfold."
                raise SettingError("validation.test", test, problem)
        if not train and (tested := np.isin(_labels(cohort), test)).any():
            _try_without_outcomes(model, cohort.take(tested).blind())
        return replace(self, train=train, test=test)

    def check(self, cohort: Cohort) -> None:
        if not self.frozen:
            return
        studies = _names(cohort)
        for key, named in (("train", self.train), ("test", self.test)):
            for name in (name for name in named if name not in studies):
                raise SettingError(
                    key, named, f"there is no study {name}. {suggest(name, studies)}"
                )
        if both := set(self.train) & set(self.test):
            raise SettingError(
                "test", self.test, f"{some(both)} is trained on. Name other studies."
            )
        if POOLED in self._tested(cohort):
            raise SettingError("test", self.test, f"results reserve the name {POOLED}. Rename it.")
        if not (tests := self._tests(cohort)):
            problem = "leaves no patient to test on. Name fewer studies, or use validation=kfold."
            raise SettingError("train", self.train, problem)
        offered = np.isin(_labels(cohort), self._tested(cohort)).sum()
        if repeats := int(offered) - sum(map(len, tests.values())):
            note(
                f"Not scored: {counted(repeats, 'test sample')} of patients who were trained on, "
                "or who have an earlier sample."
            )

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        if not self.frozen:
            yield Split(np.ones(len(cohort)), (Test("external"),))
            return
        tests = tuple(Test("external", rows, name) for name, rows in self._tests(cohort).items())
        # Without training studies, the preprocessing learns from the test samples' features.
        fitted = np.isin(_labels(cohort), self.train or self.test)
        yield Split(1.0 * fitted, tests, " + ".join(self.train) or "none")

    def combine(self, scores: "DataFrame") -> "DataFrame":
        return average(scores, "external", "external")

    def _tested(self, cohort: Cohort) -> list[str]:
        others = (name for name in _names(cohort) if name not in self.train)
        return list(dict.fromkeys(self.test or others))

    def _tests(self, cohort: Cohort) -> dict[str, ndarray]:
        labels, patient, tested = _labels(cohort), patients(cohort), self._tested(cohort)
        unseen = ~np.isin(patient, patient[np.isin(labels, self.train)])
        rows = np.flatnonzero(np.isin(labels, tested) & unseen)
        firsts = np.sort(rows[np.unique(patient[rows], return_index=True)[1]])
        return {name: own for name in tested if len(own := firsts[labels[firsts] == name])}


def _try_without_outcomes(recipe: Model, samples: Cohort) -> None:
    try:
        with collecting_notes():
            fit = recipe.fit(samples, np.random.default_rng(0))
    except UserError:
        raise
    except (AttributeError, FitFailed, TypeError, ValueError) as error:
        raise UserError(
            f"The preprocessing cannot do without outcomes ({error}), and a model that is scored "
            "as given has no training patients. Leave that step out, or name validation.train."
        ) from None
    try:
        with collecting_notes():
            fit.score(samples)
    except FitFailed as failure:
        raise UserError(f"These samples cannot be scored: {failure}.") from None


def _labels(cohort: Cohort) -> ndarray:
    return np.full(len(cohort), "all") if cohort.study is None else cohort.study.astype(str)


def _names(cohort: Cohort) -> list[str]:
    return list(dict.fromkeys(_labels(cohort).tolist()))
