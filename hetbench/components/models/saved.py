import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models.hazards import ranked_by_risk
from hetbench.components.scoring import inputs
from hetbench.components.scoring.predictor import Predictor
from hetbench.core.cohort import TIMED, Cohort, rows_by_label
from hetbench.core.component import component
from hetbench.core.contracts import Model, computed, predicts_risk
from hetbench.core.errors import FitFailed, UserError, collecting_notes, note
from hetbench.core.follow_up import PER_YEAR
from hetbench.core.ranges import Ranges
from hetbench.core.saved_model import SavedModel

Unit = Literal["days", "weeks", "months", "years"]
# Longest follow-ups that differ by more than this factor are probably in different units.
_SUSPECT_RATIO = 5


@component("model", "saved")
class Saved(Model):
    """A model from a signature.json, with its own preprocessing. Nothing is refitted.

    Each study is put on the model's scale as a new one, and missing values are filled.

    path: the file.
    like: the training study or batch whose scale all samples share, if they are no new study.
    extrapolate: score values far off the training scale, instead of refusing them.
    time_unit: of the times that it was trained on, if the file does not say.
    data_unit: of the data's times, if they do not say.
    """

    path: str
    like: str | None = None
    extrapolate: bool = False
    time_unit: Unit | None = None
    data_unit: Unit | None = None

    learns = False
    tunes = False
    imputes = True

    @cached_property
    def predictor(self) -> Predictor:
        model = Predictor.load(self.path).model
        unit = model.unit or self.time_unit
        return Predictor(replace(model, fit=ranked_by_risk(model.fit, model.horizon), unit=unit))

    @computed
    def depends_on(self) -> Any:
        return [self.path]

    @computed
    def provides(self) -> Any:
        return {"probability"} if predicts_risk(self.predictor.model.fit) else ()

    def trained_on(self, cohort: Cohort) -> list[str]:
        """Those with a training study's values or, among several, with its name. A lone study is
        named after its file, which proves nothing."""
        model, studies = self.predictor.model, rows_by_label(cohort.study)
        aligned, absent = inputs.with_features(cohort.blind(), model)
        return [
            name
            for name, rows in studies.items()
            if (name in model.studies and len(studies) > 1)
            or _was_seen(aligned.take(rows), absent, model)
        ]

    def resolve(self, cohort: Cohort) -> "Saved":
        return replace(self, data_unit=cast(Unit | None, cohort.outcome.unit) or self.data_unit)

    def check(self, cohort: Cohort) -> None:
        model, outcome = self.predictor.model, cohort.outcome
        if model.outcome != outcome.kind:
            mismatch = f"The model's outcome is {model.outcome}, but the data's is {outcome.kind}."
            if not {model.outcome, outcome.kind} <= TIMED:
                raise UserError(f"{mismatch} Name its columns, with data.outcome or data.time.")
            note(mismatch)
        if outcome.kind in TIMED and self.provides and not (model.unit and self.data_unit):
            self._check_pace(model, float(outcome.value.max()))

    def fit(self, cohort: Cohort, rng: Rng) -> "SavedFit":
        return SavedFit(self)

    def _check_pace(self, model: SavedModel, longest: float) -> None:
        """Where a unit is not stated, the two clocks must at least look alike."""
        unstated = [] if self.data_unit else ["data.time_unit"]
        unstated += [] if model.unit else ["model.time_unit"]
        remedy = f"State the unit of time with {' and '.join(unstated)}, such as months."
        trained = model.follow_up or 2 * (model.horizon or longest)
        if not 1 / _SUSPECT_RATIO < longest / trained < _SUSPECT_RATIO:
            raise UserError(
                f"These data's times reach {longest:g}, and the model's about {trained:g}, so "
                f"their units seem to differ. {remedy}"
            )
        note(f"The data's times are taken to be in the model's unit. {remedy}")


@dataclass(frozen=True, eq=False)
class SavedFit:
    """Takes samples as they were read, and times in their unit."""

    settings: Saved

    @property
    def model(self) -> SavedModel:
        return self.settings.predictor.model

    @property
    def predicts_risk(self) -> bool:
        return predicts_risk(self.model.fit)

    @property
    def follow_up(self) -> float:
        """The longest in training, in the data's unit."""
        return (self.model.follow_up or math.inf) / self._pace

    @property
    def _pace(self) -> float:
        own, given = self.model.unit, self.settings.data_unit
        return PER_YEAR[own] / PER_YEAR[given] if own and given else 1.0

    def prepare(self, samples: Cohort) -> Cohort:
        settings = self.settings
        # The reader takes a numeric column with an unusual name for a feature.
        misread = np.flatnonzero(np.isin(samples.features, list(self.model.covariates)))
        covariates = {str(samples.features[k]): samples.x[:, k] for k in misread}
        return settings.predictor.prepare(
            replace(samples, covariates=covariates | dict(samples.covariates)),
            like=settings.like,
            new_study=settings.like is None,
            impute=True,
            extrapolate=settings.extrapolate,
        )

    def score(self, samples: Cohort) -> ndarray:
        return self.model.fit.score(self.prepare(samples))

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        if times is None:
            return self.model.fit.probability(self.prepare(samples), None)
        risks = self.model.fit.probability(self.prepare(samples), times * self._pace)
        return np.where(times <= self.follow_up, risks, np.nan)


def _was_seen(samples: Cohort, absent: ndarray, model: SavedModel) -> bool:
    """Whether the features' ranges are those that the model records for a training study."""
    try:
        with collecting_notes():
            samples = model.normalize(samples)
    except (FitFailed, UserError):
        return False
    for known in model.ranges.values():
        known = known.take(~np.isin(known.names, absent) & (known.spread > 0))
        own = Ranges.of(known.names, samples.x[:, samples.locate(known.names)])
        pairs = ((getattr(own, key), getattr(known, key)) for key in ("low", "high", "spread"))
        alike = np.all([np.isclose(*pair, rtol=1e-4) for pair in pairs], axis=0)
        if len(alike) and alike.mean() > 0.9:
            return True
    return False
