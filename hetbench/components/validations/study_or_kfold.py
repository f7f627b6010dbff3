from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.validations.kfold import KFold
from hetbench.components.validations.studies import ALL_OTHERS, LeaveOneStudyOut
from hetbench.core.cohort import Cohort, codes
from hetbench.core.component import Folds, component
from hetbench.core.contracts import Validation
from hetbench.core.errors import note
from hetbench.core.resampling import Split

if TYPE_CHECKING:
    from pandas import DataFrame

# Without a study that holds more of the samples than this, too few would be left to train on.
_LARGEST_SHARE = 0.8


@component("validation", "study_or_kfold")
class StudyOrKFold(Validation):
    """Leave studies out if there are several, and otherwise cross-validate.

    It also cross-validates if one study holds more than 80% of the samples.

    folds: how many. If there are more studies than this, several are left out at a time.
    by_study: false always cross-validates.
    """

    folds: Folds = 10
    by_study: bool = True

    weighs_studies = True

    def resolve(self, cohort: Cohort) -> "StudyOrKFold":
        by_study = self._leaves_studies_out(cohort)
        if self.by_study and not by_study and codes(cohort.study, 1).any():
            note("One study holds most of the samples, so folds are held out rather than studies.")
        return replace(self, by_study=by_study)

    def check(self, cohort: Cohort) -> None:
        if not self._leaves_studies_out(cohort):
            KFold(folds=self.folds).check(cohort)

    def splits(self, cohort: Cohort, rng: Rng) -> Iterator[Split]:
        if not self._leaves_studies_out(cohort):
            yield from KFold(folds=self.folds).splits(cohort, rng)
            return
        singles = list(LeaveOneStudyOut().splits(cohort, rng))
        if len(singles) > self.folds:  # dealt in order of size, so that the groups are even
            singles.sort(key=lambda split: split.weights.sum())
        for first in range(min(self.folds, len(singles))):
            group = singles[first :: self.folds]
            weights = np.prod([split.weights for split in group], axis=0)
            yield Split(weights, tuple(test for split in group for test in split.tests), ALL_OTHERS)

    def for_halves(self, replicates: int) -> "StudyOrKFold":
        return replace(self, folds=KFold(folds=self.folds).for_halves(replicates).folds)

    def combine(self, scores: "DataFrame") -> "DataFrame":
        by_study = (scores["role"] == "across").any()
        return (LeaveOneStudyOut() if by_study else KFold()).combine(scores)

    def _leaves_studies_out(self, cohort: Cohort) -> bool:
        largest = np.bincount(codes(cohort.study, len(cohort))).max()
        return self.by_study and bool(largest <= _LARGEST_SHARE * len(cohort))
