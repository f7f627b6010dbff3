import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding, check_named
from hetbench.components.models import linear
from hetbench.components.models.block_fitting import BlockFitter
from hetbench.components.models.hazards import with_baseline
from hetbench.components.models.linear import LinearFit, Strata, Ties
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Folds, Share, component
from hetbench.core.contracts import Model, computed
from hetbench.core.errors import FitFailed, SettingError, TooFew, note, some, suggest
from hetbench.core.portable import portable
from hetbench.core.resampling import inner_folds


@component("model", "block_net")
class BlockNet(Model):
    """The elastic net with its own penalty for each block of features, beside clinical covariates.

    By default the blocks are fitted jointly, as in the IPF-lasso (Boulesteix et al. 2017). Each
    block's λ is first tuned alone, and then all are tuned again by one factor. A block that does
    not improve on the covariates is left out. Competing events get a Fine-Gray model.

    l1_ratio: glmnet's alpha: 1 is the lasso, 0 is ridge.
    priority: blocks in order. If given, the covariates are fitted first, and then each block to
        what is left unexplained (priority-lasso, Klau et al. 2018). Other blocks come last.
    penalties: each block's λ, in place of tuning; inf leaves a block out.
    mandatory: covariates that enter without penalty; by default those of `model=clinical`.
        A missing value takes the training mean.
    rule: `min` takes the best λ; `1se` the largest within a standard error of the best.
    folds: for choosing the penalties.
    ties: how Cox regression treats tied event times.
    strata: give each study or batch its own baseline hazard.
    """

    l1_ratio: Share = 0.5
    priority: tuple[str, ...] = ()
    penalties: dict[str, float] = field(default_factory=dict)
    mandatory: tuple[str, ...] | None = None
    rule: Literal["min", "1se"] = "min"
    folds: Folds = 5
    ties: Ties = "efron"
    strata: Strata = "none"

    provides = {"signature", "probability", "choices"}

    @computed
    def tunes(self) -> bool:
        return not self.penalties

    def resolve(self, cohort: Cohort) -> "BlockNet":
        if names := self._covariates(cohort):
            note(f"The elastic net by blocks uses {', '.join(names)} without a penalty.")
        return replace(self, mandatory=names)

    def check(self, cohort: Cohort) -> None:
        check_named("mandatory", self.mandatory or (), cohort)
        linear.check_strata(cohort, self.strata)
        blocks = list(cohort.columns_by_block())
        for setting, given in (("priority", self.priority), ("penalties", self.penalties)):
            for name in (name for name in given if name not in blocks):
                raise SettingError(
                    setting, given, f"there is no block {name}. {suggest(name, blocks)}"
                )
        if self.penalties and not all(self.penalties.get(name, -1) >= 0 for name in blocks):
            problem = f"give a number from 0 up for each of {some(blocks)}, or for none."
            raise SettingError("penalties", self.penalties, problem)
        if self.tunes and (failure := self._shortage(cohort)):
            raise TooFew("folds", self.folds, f"{failure}. Use fewer, or give penalties.")

    def fit(self, cohort: Cohort, rng: Rng) -> "BlockFit":
        if failure := self._shortage(cohort):
            raise failure
        folds = inner_folds(cohort, np.ones(len(cohort)), self.folds, rng) if self.tunes else None
        encoding = Encoding.learn(cohort, self._covariates(cohort))
        fitter = BlockFitter(self, cohort, encoding, folds)
        blocks = tuple(fitter.columns)
        chosen = fitter.solution(blocks).penalties
        penalties = {block: chosen.get(block, math.inf) for block in blocks}
        fit = replace(_linear_fit(fitter, blocks), tuned=replace(self, penalties=penalties))
        return BlockFit(**vars(fit), penalties=penalties, fitter=fitter)

    def _covariates(self, cohort: Cohort) -> tuple[str, ...]:
        return cohort.clinical_covariates if self.mandatory is None else self.mandatory

    def _shortage(self, cohort: Cohort) -> FitFailed | None:
        return linear.shortage(
            cohort.outcome, np.ones(len(cohort)), self.folds if self.tunes else 0
        )


@portable("block_fit")
@dataclass(frozen=True, eq=False, kw_only=True)
class BlockFit(LinearFit):
    """`penalties` has every block's λ. Until it is saved, it can be repeated with fewer blocks."""

    penalties: dict[str, float] = field(default_factory=dict, repr=False)
    fitter: BlockFitter | None = field(default=None, repr=False)

    @property
    def choices(self) -> dict[str, str]:
        return {
            f"penalty of {block}": f"{penalty:.2g}" if penalty < math.inf else "left out"
            for block, penalty in self.penalties.items()
        }

    def refitted(self, blocks: tuple[str, ...]) -> LinearFit:
        """Tuned and fitted to the same samples, with the covariates and only these blocks."""
        assert self.fitter is not None
        return _linear_fit(self.fitter, blocks)


def _linear_fit(fitter: BlockFitter, blocks: tuple[str, ...]) -> LinearFit:
    cohort, solution = fitter.cohort, fitter.solution(blocks)
    fit = LinearFit.of(
        cohort,
        solution.coefficients,
        intercept=solution.intercept,
        encoding=fitter.encoding,
        link=linear.logistic_link if cohort.outcome.kind == "binary" else None,
        notes=linear.convergence_notes(solution.converged),
    )
    if cohort.outcome.kind not in TIMED:
        return fit
    return with_baseline(fit, cohort, fitter.timeline, np.ones(len(cohort)), fitter.model.strata)
