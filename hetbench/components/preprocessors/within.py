from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from hetbench.core.blocks import UNBLOCKED, in_block
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import AtTest, Need, Preprocessor, Transform, computed
from hetbench.core.errors import FitFailed, SettingError, note, suggest
from hetbench.core.part_traits import declared_by
from hetbench.core.pipeline import fit_steps
from hetbench.core.portable import portable

Chain = tuple[Transform, ...]


@component("preprocessor", "within")
class Within(Preprocessor):
    """Apply steps to one block of features, or to one study's samples, and leave the rest alone.

    The steps see the block or study as if there were no other.

    steps: the preprocessors, in order.
    block: by default every block, each by itself.
    study: by default all together. Steps for one study must keep its features. If training lacks
        the study, they learn from its test samples, without their outcomes.
    at_test: for all the steps.
    """

    steps: tuple[Preprocessor, ...] = ()
    block: str | None = None
    study: str | None = None
    at_test: AtTest = "frozen"

    def __post_init__(self) -> None:
        for step in self.steps:
            if step.at_test != "frozen":
                problem = f"set at_test for within itself, and not for {step.component_name}."
                raise SettingError("steps", [own.component_name for own in self.steps], problem)

    @computed
    def needs(self) -> Collection[Need]:
        return {need for step in self.steps for need in step.needs}

    @computed
    def learns(self) -> bool:
        return any(step.learns for step in self.steps)

    @computed
    def imputes(self) -> bool:
        return any(step.imputes for step in self.steps)

    @computed
    def keeps_units(self) -> bool:
        return all(step.keeps_units for step in self.steps)

    def seen_by_parts(self, cohort: Cohort) -> Cohort:
        blocks = cohort.columns_by_block()
        studies = [] if cohort.study is None else np.unique(cohort.study).tolist()
        for setting, name, known in (("block", self.block, blocks), ("study", self.study, studies)):
            if name is not None and name not in known:
                raise SettingError(
                    setting, name, f"there is no such {setting}. {suggest(name, known)}"
                )
        own = self.samples_of(cohort)
        if self.block is None:  # no step will meet two blocks at once
            return replace(own, blocks=())
        return own.as_one_block(blocks[self.block])

    def samples_of(self, cohort: Cohort) -> Cohort:
        return cohort if self.study is None else cohort.take(self.rows_of(cohort))

    def rows_of(self, cohort: Cohort) -> ndarray:
        return np.flatnonzero(cohort.study == self.study)

    def fit(self, cohort: Cohort) -> "WithinTransform":
        own, chains = self.samples_of(cohort), None
        if len(own):
            chains = {
                block: fit_steps(self.steps, own.as_one_block(columns)).transforms
                for block, columns in own.columns_by_block().items()
                if self.block in (None, block)
            }
        studies = () if self.study is None else np.unique(np.asarray(cohort.study)).tolist()
        return WithinTransform(self, chains, tuple(studies))


@portable("within")
@dataclass(frozen=True, eq=False)
class WithinTransform:
    step: Within
    chains: dict[str, Chain] | None  # by block; None if training lacked the study
    studies: tuple[str, ...]  # of training, if it matters to which one a sample belongs

    @property
    def per_feature(self) -> bool:
        transforms = [transform for chain in (self.chains or {}).values() for transform in chain]
        return bool(transforms) and all(declared_by(own).per_feature for own in transforms)

    @property
    def learned_groups(self) -> dict[str, list[str]]:
        return {"study": list(self.studies)} if self.studies else {}

    def __call__(self, samples: Cohort) -> Cohort:
        if self.step.study is None:
            return self._apply(samples)
        if not len(rows := self.step.rows_of(samples)):
            return samples
        own = self._apply(samples.take(rows))
        if not np.array_equal(own.features, samples.features):
            raise FitFailed(f"steps for {self.step.study} alone may not drop or rename features")
        x = samples.x.copy()
        x[rows] = own.x
        return samples.with_values(x)

    def _apply(self, samples: Cohort) -> Cohort:
        if self.chains is None:
            if self.step.learns:
                note(
                    f"Training lacked {self.step.study}, so its steps learned from its own values."
                )
            return self.step.fit(samples)(samples)
        values, names = [], []
        for block, columns in samples.columns_by_block().items():
            own = samples.as_one_block(columns)
            for transform in self.chains.get(block, ()):
                own = transform(own)
            values.append(own.x)
            unnamed = block == UNBLOCKED and block not in samples.blocks
            names.append(own.features if unnamed else in_block(block, own.features.tolist()))
        return replace(samples, x=np.hstack(values), features=np.concatenate(names))
