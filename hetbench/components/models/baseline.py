"""Probabilities for any score that is a log hazard ratio."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.components.models.hazards import HazardLink
from hetbench.components.models.linear import LinearFit, timeline_of
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.contracts import Fit
from hetbench.core.errors import UserError
from hetbench.core.function_components import as_fit
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature


def with_baseline_hazard(fit: Fit | Callable[[Cohort], ndarray], training: Cohort) -> Any:
    """The fit, or scoring function, with `probability(samples, times)`.

    The baseline is Efron's estimate in `training`; with competing events, Fine and Gray's.
    """
    if training.outcome.kind not in TIMED:
        raise UserError(f"A {training.outcome.kind} outcome has no baseline hazard.")
    scorer, timeline = as_fit(fit), timeline_of(training)
    score = np.asarray(scorer.score(training.blind()), dtype=float)
    link = HazardLink(timeline.baseline(np.ones(len(score)), score[timeline.order]))
    return replace(fit, link=link) if isinstance(fit, LinearFit) else HazardFit(scorer, link)


@portable("hazard_fit")
@dataclass(frozen=True, eq=False)
class HazardFit:
    fit: Any
    link: HazardLink

    @property
    def signature(self) -> Signature:
        return self.fit.signature

    def score(self, samples: Cohort) -> ndarray:
        return self.fit.score(samples)

    def probability(self, samples: Cohort, times: ndarray) -> ndarray:
        return self.link(np.asarray(self.score(samples), dtype=float), samples, np.asarray(times))
