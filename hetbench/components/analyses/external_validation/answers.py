"""The answers about frozen models that were tested in the same patients."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hetbench.components.analyses.appraisal import sentences
from hetbench.components.analyses.appraisal.calibration_answer import on_calibration
from hetbench.components.analyses.appraisal.evidence import (
    CLOSE,
    CLOSE_IN_SD,
    Calibration,
    Contender,
    Gauge,
    Yardstick,
    ranking_yardstick,
)
from hetbench.components.analyses.appraisal.patients import Patients
from hetbench.components.analyses.appraisal.worries import common_worries
from hetbench.components.analyses.external_validation.associations import PER_SD, RATIOS
from hetbench.components.analyses.external_validation.performance import (
    difference,
    leading,
    overall,
    ratio_rows,
    rows_of,
)
from hetbench.components.analyses.external_validation.validated import Validated
from hetbench.components.analyses.jobs import clinical_job
from hetbench.components.analyses.naming import recipe_names
from hetbench.components.analyses.signature_coverage import coverage_worries
from hetbench.components.analyses.wording import CANNOT_TELL, figures, number, paragraph, reconciled
from hetbench.core.errors import counted
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.frozen import POOLED, across_studies
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Sweep

_CHANCE = 0.5


@dataclass(frozen=True, eq=False)
class Frozen:
    """`jobs` are those in question. The mappings are by job, and hold the baselines too."""

    sweep: Sweep
    jobs: list[int]
    models: dict[int, Validated]
    scores: dict[int, pd.DataFrame]
    ratios: dict[int, pd.DataFrame]

    @cached_property
    def ranked(self) -> list[Contender]:
        """The best first, and without those that give everyone the same score."""
        names = recipe_names(self.sweep, self.jobs)
        found = [self._contender(names[job], job) for job in self.jobs if self.models[job].ranks]
        found = [own for own in found if not math.isnan(own.score.estimate)]
        return sorted(found, key=lambda own: -own.score.estimate)

    @property
    def yardstick(self) -> Yardstick:
        kind = self.models[self.jobs[0]].outcome.kind
        return ranking_yardstick("AUC" if kind == "binary" else "concordance (Harrell's C)", kind)

    def answers(self) -> list[str]:
        if not self.ranked:
            first = self.models[self.jobs[0]]
            fault = "gives all patients the same score"
            if first.ranks:
                fault = "cannot be scored, since no two patients' outcomes can be compared"
            name = recipe_names(self.sweep, self.jobs)[self.jobs[0]]
            verdict = f"{CANNOT_TELL}." if first.ranks else "No."
            return [f"{sentences.PREDICTS} {verdict} The model ({name}, {first.history}) {fault}."]
        best, *others = self.ranked
        how = f"in {counted(sum(map(len, self._patients)), 'patient')}"
        how += f" of {len(self._patients)} studies" if len(self._patients) > 1 else ""
        how += f", to whose outcomes nothing was fitted ({self._model.history})"
        outcome = self._data.on_the_outcome() if self._data else ""
        answers = [paragraph(sentences.on_the_score(self.ranked, self.yardstick, how), outcome)]
        if others:
            gaps = [difference(self._model, self.models[own.job]) for own in others]
            answers.append(sentences.on_the_models(self.ranked, gaps, self.yardstick))
        if self.sweep.jobs[best.job].labels["model"] != "clinical":
            answers.append(self._on_clinical_data())
        return answers + sentences.closing(
            self._on_transfer(), self._on_calibration(), self._worries()
        )

    @property
    def _model(self) -> Validated:
        return self.models[self.ranked[0].job]

    @property
    def _patients(self) -> list[np.ndarray]:
        return [study.score for study in self._model.studies.values()]

    @cached_property
    def _data(self) -> Patients | None:
        """Of the studies that the best model was trained or tested on."""
        job = self.ranked[0].job
        trained = self.sweep.jobs[job].config["validation"].get("train") or ()
        return Patients.of(self.sweep, job, [*trained, *self._model.studies])

    def _rows(self, metric: str, job: int | None = None) -> pd.DataFrame:
        return rows_of(self.scores[self.ranked[0].job if job is None else job], metric)

    def _score(self, job: int) -> Claim:
        return Claim.pooled(self._rows(leading(self.models[job]), job), _CHANCE)

    def _contender(self, name: str, job: int) -> Contender:
        rival = clinical_job(self.sweep, job)
        if rival is None or rival == job or rival not in self.models:
            return Contender(name, job, self._score(job))
        lead = difference(self.models[job], self.models[rival])
        return Contender(name, job, self._score(job), self._score(rival), lead)

    def _on_clinical_data(self) -> str:
        """Without a frozen clinical model to beat, the adjusted ratio is the whole answer."""
        best, adjusted = self.ranked[0], Claim()
        if best.job in self.ratios:
            rows = ratio_rows(self.ratios[best.job], PER_SD, "clinical")
            adjusted = Claim.pooled(rows, 1) if len(rows) else adjusted
        adds, evidence = adjusted.side(len(self.ranked)) > 0, ""
        if adjusted.has_interval:
            evidence = (
                f"adjusted for them, the {RATIOS[self._model.outcome.kind]} per standard deviation "
                f"of the score is {figures(adjusted)}, where 1 means no effect."
            )
            evidence = paragraph(evidence, reconciled(adjusted, len(self.ranked), "models"))
        if best.lead is None and evidence:
            verdict = "Yes" if adds else "That is not shown"
            return f"Does it add to the clinical data? {verdict}: {evidence}"
        if best.lead is None:
            return f"{sentences.BEATS} Not tested: no clinical model was scored in these patients."
        if evidence:
            verdict = "does add" if adds else "is not shown to add"
            evidence = f"It {verdict} to the clinical data: {evidence}"
        clinical = sentences.on_the_clinical_model(self.ranked, self.yardstick)
        return paragraph(sentences.BEATS, clinical, evidence)

    def _on_transfer(self) -> str:
        score, rows = self.ranked[0].score, self._rows(leading(self._model))
        side, pooled = score.side(len(self.ranked)), overall(rows)
        spread, wrong = sentences.on_the_studies(_by_study(rows, _CHANCE), self.yardstick)
        job = self.sweep.jobs[self.ranked[0].job]
        if like := job.setting("model.like"):
            return paragraph(
                f"Not tested: with `like={like}`, these patients count as more of the study that "
                "it was trained on. It takes a cohort from elsewhere.",
                spread,
            )
        if not spread:
            verdict = {1: "To this one, yes.", -1: "Not to this one."}.get(side, f"{CANNOT_TELL}.")
            if side > 0 and job.labels["model"] == "saved":
                verdict = "To this one, yes, if it has another source than the training patients."
            return f"{verdict} A single test study cannot show how much the score varies."
        verdict = {1: "Yes, on average.", -1: "No."}.get(side, f"{CANNOT_TELL}.")
        if side > 0 and pooled["pi_low"] > _CHANCE:
            verdict = "Yes."
        if wrong and side >= 0:
            verdict = "Not to all of them."
        if math.isnan(pooled["pi_low"]):
            return f"{verdict} {spread} It takes three to say what a new study would give."
        ends = f"{number(pooled['pi_low'], 2)} to {number(pooled['pi_high'], 2)}"
        return f"{verdict} {spread} In a new study, expect {ends} (95% prediction interval)."

    def _on_calibration(self) -> str:
        if self._calibration is None:
            return "Not tested: the model ranks patients, but predicts no risks for these studies."
        return on_calibration(self._calibration, len(self.ranked))

    @cached_property
    def _calibration(self) -> Calibration | None:
        model = self._model
        continuous = model.outcome.kind == "continuous"
        if not (continuous or model.predicts_risk):
            return None
        levels, ideal, close = self._rows("observed_expected"), 1, CLOSE
        if continuous:
            values = np.concatenate([study.outcome.value for study in model.studies.values()])
            reach = CLOSE_IN_SD * values.std()
            levels, ideal, close = _mean_errors(model), 0, (-reach, reach)
        by_study = {name: Gauge(own, close) for name, own in _by_study(levels, ideal).items()}
        return Calibration(
            slope=Gauge(_slope(self._rows("calibration_slope"))),
            level=Gauge(Claim.pooled(levels, ideal), close),
            by_study=by_study if len(by_study) > 1 else {},
            continuous=continuous,
            when=f" by {model.when(model.times[-1])}" if model.times else "",
        )

    def _worries(self) -> list[str]:
        best, model = self.ranked[0], self._model
        worries = sentences.on_its_use(self.ranked, self.yardstick, self._calibration)
        if self._data and self.sweep.jobs[best.job].labels["model"] != "clinical":
            worries += self._data.on_clinical_gaps()
        worries += sentences.on_few_events([study.outcome for study in model.studies.values()])
        worries += coverage_worries(self.sweep, best.job)
        if len(self.ranked) > 1:
            worries.append(
                f"The best of {len(self.ranked)} scores is flattered by luck. Patients who choose "
                "a model no longer validate it."
            )
        return worries + common_worries(self.sweep, best.job)


def _by_study(rows: pd.DataFrame, reference: float) -> dict[str, Claim]:
    studies = rows[rows["study"] != POOLED].to_dict("records")
    return {row["study"]: Claim.of_row(row, reference) for row in studies}


def _slope(rows: pd.DataFrame) -> Claim:
    """Pooled again less 1, so that the p-value is for the ideal slope."""
    own = rows[rows["study"] != POOLED]
    gaps, errors = own["estimate"].to_numpy() - 1, own["se"].to_numpy()
    table = across_studies(own["study"].tolist(), gaps, errors, Scale())
    return Claim.pooled(table).mapped(lambda gap: gap + 1)


def _mean_errors(model: Validated) -> pd.DataFrame:
    errors = [pd.Series(study.outcome.value - study.score) for study in model.studies.values()]
    means, standard_errors = np.transpose([(own.mean(), own.sem()) for own in errors])
    return across_studies(list(model.studies), means, standard_errors, Scale())
