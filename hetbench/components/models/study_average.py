from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort, rows_by_label
from hetbench.core.component import component
from hetbench.core.contracts import Model, Need, choices_of, computed, notes_of
from hetbench.core.errors import FitFailed, note
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature


@component("model", "study_average")
class StudyAverage(Model):
    """Fit a model to each study on its own, and average the fits' scores and probabilities.

    A study that cannot be fitted is left out, and the results say so.

    model: the model, with any steps of its own.
    weights: each study counts by its number of samples or of events, or all count equally.
    """

    model: Model
    weights: Literal["samples", "events", "equal"] = "samples"

    tunes = False  # each study's fit is tuned anew

    @computed
    def provides(self) -> Any:
        return set(self.model.provides) - {"estimates"}

    @computed
    def needs(self) -> Collection[Need]:
        return self.model.needs

    def fit(self, cohort: Cohort, rng: Rng) -> "AveragedFit":
        fits, weights, failures = {}, [], {}
        for name, rows in rows_by_label(cohort.study).items():
            study = cohort.take(rows)
            try:
                fits[name] = self.model.fit(study, rng)
            except FitFailed as failure:
                failures[name] = failure
                continue
            counts = {"samples": len(study), "events": study.outcome.event.sum(), "equal": 1}
            weights.append(counts[self.weights])
        if not sum(weights):
            raise next(iter(failures.values()), FitFailed("the training set has no events"))
        for name, reason in failures.items():
            note(f"{name} was left out of the average: {reason}.")
        return AveragedFit(fits, np.array(weights) / sum(weights))


@portable("averaged_fit")
@dataclass(frozen=True, eq=False)
class AveragedFit:
    fits: dict[str, Any]  # by study
    shares: ndarray

    @property
    def signature(self) -> Signature:
        """Each feature's mean coefficient, which is zero in a fit that lacks it."""
        signatures = [fit.signature for fit in self.fits.values()]
        totals = self._mean(
            [dict(zip(s.features, s.coefficients, strict=True)) for s in signatures]
        )
        return Signature(np.array(list(totals), dtype=str), np.array(list(totals.values())))

    @property
    def importances(self) -> dict[str, float]:
        totals = self._mean([fit.importances for fit in self.fits.values()])
        return dict(sorted(totals.items(), key=lambda entry: -entry[1]))

    @property
    def choices(self) -> dict[str, str]:
        return {
            f"{setting} in {study}": value
            for study, fit in self.fits.items()
            for setting, value in choices_of(fit).items()
        }

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for fit in self.fits.values() for text in notes_of(fit)))

    def score(self, samples: Cohort) -> ndarray:
        return self._average([fit.score(samples) for fit in self.fits.values()])

    def probability(self, samples: Cohort, times: ndarray | None = None) -> ndarray:
        return self._average([fit.probability(samples, times) for fit in self.fits.values()])

    def _average(self, predictions: list[ndarray]) -> ndarray:
        return np.average(predictions, axis=0, weights=self.shares)

    def _mean(self, tables: list[dict[str, float]]) -> dict[str, float]:
        totals: dict[str, float] = {}
        for share, table in zip(self.shares, tables, strict=True):
            for feature, value in table.items():
                totals[feature] = totals.get(feature, 0.0) + share * value
        return totals
