import math
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.external_validation.validated import Study, Validated
from hetbench.components.analyses.naming import model_names, recipe_names
from hetbench.components.metrics.follow_up import check_times, reporting_times
from hetbench.components.models.saved import SavedFit
from hetbench.core.cohort import TIMED
from hetbench.core.component import Bounds, Positive, component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import FitFailed, SettingError, some
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.workflow import Fitted

# A metric with more times than this is a curve, and names no horizons.
_MOST_HORIZONS = 6
_MOST_COLUMNS = 8
_CUTS = {2: "median", 3: "thirds", 4: "quartiles"}


@component("analysis", "external_validation")
class ExternalValidation(Analysis):
    """The tables and figures for a paper on a frozen model: by test study, and pooled.

    times: the horizons; by default those of the sweep's metrics.
    groups: risk groups, cut at quantiles of the training patients' scores.
    cut_points: of the score, in place of those quantiles.
    answers: open the report with the verdicts on the best model.
    """

    times: tuple[Positive, ...] = ()
    groups: Annotated[int, Bounds(2, 4)] = 2
    cut_points: tuple[float, ...] = ()
    answers: bool = True

    def __post_init__(self) -> None:
        check_times(self.times)
        if len(self.cut_points) > 3 or np.any(np.diff(self.cut_points) <= 0):
            raise SettingError("cut_points", self.cut_points, "give up to three, in rising order.")

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        if not (jobs := [index for index, job in enumerate(sweep.jobs) if job.frozen]):
            return
        from hetbench.components.analyses.external_validation.findings import findings

        models, failures, titles = {}, [], recipe_names(sweep, jobs)
        for job, name in model_names(sweep, jobs).items():
            try:
                models[job] = sweep.revisit(job, partial(self._validated, name, titles[job]))
            except FitFailed as failure:
                failures.append(f"{name} could not be validated: {failure}.")
        if failures := failures + [line for model in models.values() for line in model.unscored]:
            yield Finding("not_validated", "Left out", " ".join(failures), headline=failures[:3])
        if models:
            yield _patients(list(models.values()))
            yield from findings(sweep, models, self.answers)

    def _validated(self, name: str, title: str, fits: list[Fitted]) -> Validated:
        from hetbench.components.analyses.external_validation.patients import patient_table

        (fitted,) = fits
        cohort, times = fitted.cohort, self._times(fitted)
        risk_times = None
        if "probability" in fitted.workflow.recipe.provides and cohort.outcome.kind != "continuous":
            risk_times = np.array(times)
        studies, unscored = {}, []
        for study, rows in fitted.unseen:
            try:
                studies[study] = Study.scored(fitted.fit, cohort.take(rows), risk_times)
            except FitFailed as failure:
                unscored.append(f"{name} could not score {study}: {failure}.")
        if not studies:
            raise FitFailed("it can score none of the test studies")
        history, twelfths = _training(fitted)
        cut_points, cut_rule = self._cut_points(twelfths)
        return Validated(
            name=name,
            title=title,
            history=history,
            times=times,
            studies=studies,
            unscored=unscored,
            patients=patient_table(fitted),
            groups=self.groups if cut_points is None else len(cut_points) + 1,
            cut_points=cut_points,
            cut_rule=cut_rule,
        )

    def _times(self, fitted: Fitted) -> tuple[float, ...]:
        if fitted.cohort.outcome.kind not in TIMED:
            return ()
        few = (m.times for m in fitted.workflow.metrics.values() if len(m.times) <= _MOST_HORIZONS)
        times = self.times or {t for own in few for t in own} or reporting_times(fitted.cohort)
        fit = fitted.fit.fit
        reach = fit.follow_up if isinstance(fit, SavedFit) else math.inf
        return tuple(sorted([float(time) for time in times if time <= reach] or times))

    def _cut_points(self, twelfths: ndarray | None) -> tuple[ndarray | None, str]:
        if self.cut_points:
            return np.array(self.cut_points), f"Risk groups are cut at {some(self.cut_points)}."
        if twelfths is None:
            return None, (
                f"No cut-point was fixed beforehand, so each study is cut at its own "
                f"{_CUTS[self.groups]}, without regard to outcomes."
            )
        step = 12 // self.groups
        cuts = twelfths[step - 1 :: step]
        shown = some(f"{cut:.3g}" for cut in cuts)
        return cuts, f"Risk groups are cut at the training scores' {_CUTS[self.groups]} ({shown})."


def _training(fitted: Fitted) -> tuple[str, ndarray | None]:
    """Where the model learned, in words, and the twelfths of its scores there."""
    if isinstance(fit := fitted.fit.fit, SavedFit):
        history = f"trained on {some(fit.model.studies, 3)}" if fit.model.studies else "as saved"
        return history, fit.model.score_quantiles
    if fitted.workflow.validation.blind:
        return "scored as given", None
    twelfths = np.quantile(fitted.fit.score(fitted.training.blind()), np.arange(1, 12) / 12)
    given = not fitted.workflow.recipe.learns
    return "scored as given" if given else f"trained on {fitted.split.name}", twelfths


def _patients(models: list[Validated]) -> Finding:
    """The columns of all models' tables, each once."""
    import pandas as pd

    joined = pd.concat([model.patients for model in models], axis=1)
    table = joined.loc[:, ~joined.columns.duplicated()].rename_axis("characteristic").reset_index()
    text = "Before any imputation. Median follow-up is by the reverse Kaplan-Meier method."
    shown = None
    if table.shape[1] > _MOST_COLUMNS:
        studies = [name for model in models for name in model.studies]
        shown = table.drop(columns=studies, errors="ignore")
        text += " The CSV file has each study."
    return Finding("patients", "Patients", text, table, private=True, shown=shown)
