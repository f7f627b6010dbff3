"""What a frozen model made of each study's patients: all that the tables and figures need."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Outcome, codes
from hetbench.core.follow_up import describe_time
from hetbench.core.pipeline import PipelineFit
from hetbench.core.prediction import Prediction

if TYPE_CHECKING:
    from pandas import DataFrame

_GROUP_NAMES = {
    2: ("low", "high"),
    3: ("low", "middle", "high"),
    4: ("low", "lower_middle", "upper_middle", "high"),
}


@dataclass(frozen=True, eq=False)
class _Risks:
    """Stands in for a fit, so that the patients' features need not be kept."""

    times: ndarray
    risks: ndarray

    def probability(self, samples: Cohort, times: ndarray | None) -> ndarray:
        return self.risks if times is None else self.risks[:, self.times.searchsorted(times)]


@dataclass(frozen=True, eq=False)
class Study:
    """One test study. `risk` has a column per horizon, or is the chance of being a case."""

    patients: Cohort  # without their features
    score: ndarray
    risk: ndarray | None

    @classmethod
    def scored(cls, fit: PipelineFit, patients: Cohort, times: ndarray | None) -> "Study":
        """`times` are the horizons of the risks: none for a binary outcome, None for no risks."""
        samples, risk = fit.transform(patients.blind()), None
        if times is not None:
            risk = fit.fit.probability(samples, times if len(times) else None)
            if np.isnan(risk).all():  # a baseline per training study says nothing of a new one
                risk = None
        score = np.asarray(fit.fit.score(samples), dtype=float)
        return cls(patients.with_features(np.arange(0)), score, risk)

    @property
    def outcome(self) -> Outcome:
        return self.patients.outcome

    @property
    def covariates(self) -> dict[str, ndarray]:
        return {name: self.patients.covariates[name] for name in self.patients.clinical_covariates}

    @property
    def strata(self) -> ndarray:
        """Patients are compared only within their batch, if batches differ in outcome."""
        return codes(
            self.patients.batch if self.patients.batch_confounded else None, len(self.score)
        )

    @property
    def last_risk(self) -> ndarray | None:
        return None if self.risk is None else self.risk.reshape(len(self.score), -1)[:, -1]

    def prediction(self, times: tuple[float, ...]) -> Prediction:
        fit = None if self.risk is None else _Risks(np.array(times), self.risk)
        return Prediction(self.score, self.outcome, fit=fit, samples=self.patients)


@dataclass(frozen=True, eq=False, kw_only=True)
class Validated:
    """A model and its test studies. Without `cut_points`, each is cut at its own quantiles."""

    name: str  # in tables and files
    title: str  # in words
    history: str  # such as "trained on TCGA"
    times: tuple[float, ...]
    studies: dict[str, Study]
    unscored: list[str]  # a sentence on each study that is not among them
    patients: "DataFrame"
    groups: int
    cut_points: ndarray | None
    cut_rule: str

    @property
    def outcome(self) -> Outcome:
        """Of the first study, for the kind and the unit that all share."""
        return next(iter(self.studies.values())).outcome

    @property
    def predicts_risk(self) -> bool:
        return all(study.risk is not None for study in self.studies.values())

    @property
    def ranks(self) -> bool:
        return any(np.ptp(study.score) > 0 for study in self.studies.values())

    @property
    def group_names(self) -> tuple[str, ...]:
        return _GROUP_NAMES[self.groups]

    def group_of(self, study: Study) -> ndarray:
        """Each patient's risk group, from 0. A score at a cut-point is in the lower group."""
        cuts = self.cut_points
        if cuts is None:
            cuts = np.quantile(study.score, np.arange(1, self.groups) / self.groups)
        return cuts.searchsorted(study.score)

    def when(self, time: float) -> str:
        return describe_time(time, self.outcome.unit)

    def file_name(self, figure: str) -> str:
        return figure + "_" + re.sub(r"[^\w.]+", "_", self.name).strip("_")
