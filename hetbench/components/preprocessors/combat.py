from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy import ndarray

from hetbench.components.covariates import Encoding, check_covariates
from hetbench.core.cohort import Cohort, Rows, codes, rows_by_label
from hetbench.core.component import component
from hetbench.core.contracts import AtTest, Preprocessor, Transform
from hetbench.core.errors import FitFailed, SettingError, counted, note, suggest
from hetbench.core.portable import portable
from hetbench.numerics import combat

portable("combat_reference")(combat.Reference)
portable("batch_effect")(combat.BatchEffect)


@component("preprocessor", "combat")
class ComBat(Preprocessor):
    """Remove batch shifts and scales by empirical Bayes, as sva's ComBat does.

    A single batch, and a feature that is constant within some batch, are left unchanged. If a
    batch has one sample, only means are adjusted.

    parametric: normal and inverse gamma priors, or else nonparametric ones.
    mean_only: leave the scales alone.
    protect: covariates whose effects are kept.
    reference: a batch that stays as it is, and to which the others are aligned.
    unseen: when frozen, what to do with a batch that training never saw. `align` estimates its
        effect from its own features and aligns it to the training reference.
    """

    parametric: bool = True
    mean_only: bool = False
    protect: tuple[str, ...] = ()
    reference: str | None = None
    unseen: Literal["align", "leave", "fail"] = "align"
    at_test: AtTest = "frozen"

    needs = {"batch"}
    keeps_units = True

    def check(self, cohort: Cohort) -> None:
        check_covariates("protect", self.protect, cohort)
        batches = _batches(cohort)
        if self.reference is not None and self.reference not in batches:
            remedy = suggest(self.reference, batches)
            raise SettingError("reference", self.reference, f"there is no such batch. {remedy}")
        for count, name in enumerate(self.protect, start=1):
            covariates = Encoding.learn(cohort, self.protect[:count])(cohort)
            if combat.is_confounded(codes(cohort.batch, len(cohort)), covariates):
                problem = f"{name} is confounded with batch, so it cannot be protected. Remove it."
                raise SettingError("protect", self.protect, problem)

    def fit(self, cohort: Cohort) -> Transform:
        batches, encoding = _batches(cohort), Encoding.learn(cohort, self.protect)
        batch, covariates = codes(cohort.batch, len(cohort)), encoding(cohort)
        if self.reference is not None and self.reference not in batches:
            raise FitFailed(f"the reference batch {self.reference} is not among these samples")
        if self.protect and combat.is_confounded(batch, covariates):
            raise FitFailed("in these samples, the protected covariates are confounded with batch")
        anchor = None if self.reference is None else list(batches).index(self.reference)
        reference = combat.fit_reference(cohort.x, batch, covariates, anchor)
        lone = len(batches) > 1 and np.bincount(batch).min() == 1
        if len(batches) == 1:
            note("ComBat did nothing, since the training samples are of one batch.")
        elif constant := int(np.sum(reference.scale == 0)):
            note(f"ComBat left {counted(constant, 'feature')} unadjusted: constant in a batch.")
        fitted = FittedComBat(self, encoding, reference, {})
        for name, rows in batches.items():
            stays = len(batches) == 1 or name == self.reference
            effect = None if stays else fitted.estimate(cohort.x[rows], covariates[rows], lone)
            fitted.effects[name] = effect
        return fitted


@portable("fitted_combat")
@dataclass(frozen=True, eq=False)
class FittedComBat:
    settings: ComBat
    encoding: Encoding
    reference: combat.Reference
    effects: dict[str, combat.BatchEffect | None]

    # A new batch borrows strength across features, but only from those that it has.
    per_feature: ClassVar = True

    @property
    def adapts_to_new_studies(self) -> bool:
        return self.settings.unseen == "align"

    @property
    def learned_groups(self) -> dict[str, list[str]]:
        return {"batch": list(self.effects)}

    def estimate(self, x: ndarray, covariates: ndarray, lone: bool) -> combat.BatchEffect:
        if lone and not self.settings.mean_only:
            note("ComBat met a batch of one sample, and adjusted means only.")
        parametric, mean_only = self.settings.parametric, self.settings.mean_only or lone
        return combat.estimate_batch(
            x, covariates, self.reference, parametric=parametric, mean_only=mean_only
        )

    def __call__(self, samples: Cohort) -> Cohort:
        x, covariates = np.empty_like(samples.x), self.encoding(samples)
        for name, rows in _batches(samples).items():
            values, own = samples.x[rows], covariates[rows]
            effect = self.effects[name] if name in self.effects else self._unseen(values, own)
            x[rows] = (
                values if effect is None else combat.adjust(values, own, self.reference, effect)
            )
        return samples.with_values(x)

    def _unseen(self, x: ndarray, covariates: ndarray) -> combat.BatchEffect | None:
        if self.settings.unseen == "fail":
            raise FitFailed("a test batch was not in the training set, and ComBat has unseen=fail")
        if self.settings.unseen == "leave":
            note("Frozen ComBat left a batch that training never saw unadjusted.")
            return None
        note("Frozen ComBat aligned a batch that training never saw, using that batch's features.")
        return self.estimate(x, covariates, len(x) == 1)


def _batches(cohort: Cohort) -> dict[str, Rows]:
    if cohort.batch is None:
        raise FitFailed("ComBat needs batch labels")
    return rows_by_label(cohort.batch)
