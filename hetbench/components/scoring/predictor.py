import math
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from hetbench.components.data.files import Files
from hetbench.components.scoring import inputs
from hetbench.components.scoring.scales import scale_problems
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.contracts import Data, predicts_risk
from hetbench.core.errors import FitFailed, SettingError, UserError, note
from hetbench.core.saved_model import SavedModel
from hetbench.numerics.curves import Steps

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Predictor:
    """A saved model, ready to score new samples. `hetbench.load` returns one."""

    model: SavedModel

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Predictor":
        """The components that the model uses must have been imported."""
        if not (file := Path(path).expanduser()).is_file():
            raise UserError(
                f"There is no file {file}. Name a signature.json from experiment=evaluate."
            )
        return cls(SavedModel.from_json(file.read_text(encoding="utf-8", errors="replace")))

    def predict(
        self,
        samples: Any,
        times: float | Iterable[float] | None = None,
        *,
        like: str | None = None,
        new_study: bool = False,
        impute: bool = False,
        extrapolate: bool = False,
    ) -> "DataFrame":
        """One row per sample, in their order: `sample`, `study`, `score`, and the risks.

        samples: a DataFrame, an AnnData, the path of a file or folder, or a data component.
            Blocks may come as a mapping of their names to DataFrames.
        times: horizons, in the training cohort's unit. Each gives a column `risk_by_TIME`. A
            binary outcome has `probability` instead.
        like: the training study or batch whose scale the samples share, if there were several.
        new_study: put the samples on the model's scale by their own means and deviations. Only
            then does one sample's risk depend on the others.
        impute: fill missing values as in training, instead of refusing them.
        extrapolate: score values far off the training scale, instead of refusing them.
        """
        import pandas as pd

        horizons, cohort = self._horizons(times), self._read(samples)
        try:
            ready = self.prepare(
                cohort, like=like, new_study=new_study, impute=impute, extrapolate=extrapolate
            )
            columns = {"score": self.model.fit.score(ready)} | self._risks(ready, horizons)
        except FitFailed as failure:
            raise UserError(f"These samples cannot be scored: {failure}.") from None
        return pd.DataFrame({"sample": cohort.samples, "study": cohort.study} | columns)

    def prepare(
        self,
        cohort: Cohort,
        *,
        like: str | None = None,
        new_study: bool = False,
        impute: bool = False,
        extrapolate: bool = False,
    ) -> Cohort:
        """The samples as `model.fit` sees them, once they have passed every check."""
        model = self.model
        if new_study and like is not None:
            raise SettingError("like", like, "contradicts new_study=true. Give only one of them.")
        samples, placeholders = inputs.with_features(cohort.blind(), model)
        samples = inputs.with_covariates(samples, model, impute)
        inputs.check_gaps(samples, model, impute)
        if new_study:
            samples = inputs.as_new_studies(samples, model)
        else:
            samples = inputs.as_in_training(samples, model, like)
        try:
            normalized = model.normalize(samples)
            for problem in scale_problems(normalized, model, placeholders, new_study):
                if not extrapolate:
                    raise UserError(f"{problem} To score them as they are, add extrapolate=true.")
                note(problem)
            return model.finish(normalized)
        except SettingError as error:  # a saved step's settings can no longer be changed
            raise UserError(
                f"These samples are not on the training scale: {error.problem.split('. ')[0]}."
            ) from None

    def _read(self, samples: Any) -> Cohort:
        if isinstance(samples, Cohort):
            return samples
        if isinstance(samples, str | PathLike):
            samples = Files(path=str(samples))
        elif not isinstance(samples, Data):
            samples = Files(tables=samples)
        if isinstance(samples, Files):
            model = self.model
            dataset = samples.read_unlabelled(model.features, list(model.covariates), model.blocks)
        else:
            dataset = samples.load()
        for remark in dataset.details:
            note(remark)
        return dataset.cohort

    def _horizons(self, times: float | Iterable[float] | None) -> list[float]:
        model = self.model
        if times is None:
            return [model.horizon] if model.horizon else []
        horizons = list(dict.fromkeys(np.ravel(np.array(times, dtype=float)).tolist()))
        if model.outcome not in TIMED or not predicts_risk(model.fit):
            raise SettingError("times", horizons, "this model predicts no risks by a time.")
        # Files of format 1 show only how far the baseline hazard reaches.
        steps = [part.times for part in model.parts if isinstance(part, Steps)]
        longest = model.follow_up or float(np.concatenate([[model.horizon or 0], *steps]).max())
        if not all(0 < time <= (longest or math.inf) for time in horizons):
            unit = model.unit or "in the unit of its times"
            problem = (
                f"each must be above 0, and within the training follow-up: {longest:g} {unit}."
            )
            raise SettingError("times", horizons, problem)
        return horizons

    def _risks(self, ready: Cohort, horizons: list[float]) -> dict[str, ndarray]:
        model = self.model
        if model.outcome == "binary" and predicts_risk(model.fit):
            return {"probability": model.fit.probability(ready, None)}
        if not (horizons and predicts_risk(model.fit)):
            return {}
        risks = model.fit.probability(ready, np.array(horizons))
        if np.isnan(risks).any():
            note("The model has a baseline hazard per training study, so a new one gets no risks.")
            return {}
        return {f"risk_by_{time:g}": own for time, own in zip(horizons, risks.T, strict=True)}
