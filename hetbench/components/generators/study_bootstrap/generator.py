from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.limits import check_size
from hetbench.components.generators.study_bootstrap import compendium
from hetbench.components.generators.study_bootstrap.true_models import (
    TrueModels,
    fitted_models,
    known_models,
)
from hetbench.components.preprocessors.log2 import Log2
from hetbench.core.cohort import TIMED, Cohort, Dataset, Draw, Outcome
from hetbench.core.component import Bounds, Count, NonNegative, component
from hetbench.core.contracts import Generator, computed
from hetbench.core.errors import Inapplicable, SettingError
from hetbench.core.follow_up import supported_horizon
from hetbench.core.streams import Streams

# Scenarios that differ only in how they draw share their sources and true models.
_PREPARED: WeakKeyDictionary[Dataset, dict[Any, tuple[Cohort, TrueModels]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Sources:
    cohort: Cohort
    studies: dict[str, ndarray]
    models: TrueModels
    weights: ndarray
    horizon: float | None


@component("generator", "study_bootstrap")
class StudyBootstrap(Generator):
    """New compendia from a real one: draw studies, patients and outcomes (Bernau et al. 2014).

    Features are standardized within each source study, and a true model is fitted to each once.
    Simulated studies are named after their source, as in `TCGA#2`. With competing events the true
    models are Fine and Gray's.

    n: patients per simulated study.
    resample_studies: draw the studies with replacement, or else take each once.
    covariates: mandatory in the true models. By default, those that every study records.
        Patients who lack one are left out, and the report says so.
    log_offset: if given, features become log2(value + this) first, as abundances and counts need.
    cutoffs: covariates to dichotomize, as in {age: 70}.
    balance: draw patients so that all studies have the same mix of covariates.
    filter: keep only genes whose integrative correlation is high in every pair of studies.
    filter_genes: how many; half of them if there are no more than this.
    filter_threshold: if given, keep instead those above it.
    same_hazard: all studies borrow one study's baseline and censoring hazards, or its intercept.
    same_coefficients: all studies borrow one study's coefficients, which are then the true
        parameters.
    steps: of boosting, for the true models.
    true_models: `known` takes the coefficients that a synthetic compendium was made with.
    audit: act on what the audit finds: duplicates, mismatched scales and confounded batches.
    """

    n: Annotated[int, Bounds(4, 1_000_000)] = 150
    resample_studies: bool = True
    covariates: tuple[str, ...] | None = None
    log_offset: NonNegative | None = None
    cutoffs: dict[str, float] = field(default_factory=dict)
    balance: bool = False
    filter: bool = False
    filter_genes: Count = 1000
    filter_threshold: Annotated[float, Bounds(-1, 1)] | None = None
    same_hazard: bool = False
    same_coefficients: bool = False
    steps: Annotated[int, Bounds(1, 100_000)] = 100
    true_models: Literal["fitted", "known"] = "fitted"
    audit: bool = True

    needs = {"data"}

    @computed
    def caveat(self) -> str:
        if not (self.same_coefficients and self.true_models == "fitted"):
            return ""
        return (
            "True models that are fitted to each study separately differ by noise alone, even if "
            "the studies do not. That inflates the share of the gap that sharing one model "
            "explains."
        )

    def setup(self, data: Dataset, rng: Rng) -> Sources:
        if data.cohort.outcome.kind == "continuous":
            raise Inapplicable(
                "generator=study_bootstrap is for times to an event or binary outcomes, but this "
                "one is continuous."
            )
        drawing: Any = {"n": 4, "resample_studies": False, "balance": False}
        key = (
            repr(replace(self, same_hazard=False, same_coefficients=False, **drawing)),
            str(rng.bit_generator.state),
        )
        if key not in _PREPARED.setdefault(data, {}):
            _PREPARED[data][key] = self._prepare(data, rng)
        cohort, models = _PREPARED[data][key]
        studies = compendium.studies_of(cohort)
        check_size(self.n * len(studies), len(cohort.features))
        weights = compendium.balancing_weights(cohort) if self.balance else np.ones(len(cohort))
        horizon = supported_horizon(cohort) if cohort.outcome.kind in TIMED else None
        return Sources(cohort, studies, models, weights, horizon)

    def draw(self, setup: Sources, streams: Streams) -> Draw:
        names, count, rng = list(setup.studies), len(setup.studies), streams("studies")
        donor = int(rng.integers(count))
        sources = rng.integers(count, size=count) if self.resample_studies else np.arange(count)
        rows, outcomes, labels = [], [], []
        for position, source in enumerate(sources):
            members = setup.studies[names[source]]
            chances = setup.weights[members] / setup.weights[members].sum()
            rows.append(streams("patients", position).choice(members, self.n, p=chances))
            score = setup.models.scores[donor if self.same_coefficients else source, rows[-1]]
            baseline = setup.models.baselines[donor if self.same_hazard else source]
            outcomes.append(baseline.draw(score, streams("outcomes", position)))
            labels.append(names[source] + (f"#{position + 1}" if self.resample_studies else ""))
        drawn, study = setup.cohort.take(np.concatenate(rows)), np.repeat(labels, self.n)
        value, status = np.concatenate(outcomes, axis=1)
        cohort = replace(
            drawn,
            labels=Outcome(drawn.outcome.kind, value, status, setup.horizon),
            study=study,
            batch=study,
            source=drawn.study,
            patient=np.concatenate(rows) if drawn.patient is None else drawn.patient,
            truth=setup.models.truth(donor, drawn.features) if self.same_coefficients else None,
        )
        return Draw({"compendium": cohort})

    def _logged(self, cohort: Cohort) -> Cohort:
        if self.log_offset is None:
            return cohort
        if (lowest := np.nanmin(cohort.x)) <= -self.log_offset:
            problem = f"the features go down to {lowest:g}. Raise it, or use null for logged data."
            raise SettingError("log_offset", self.log_offset, problem)
        return Log2(offset=self.log_offset)(cohort)

    def _prepare(self, data: Dataset, rng: Rng) -> tuple[Cohort, TrueModels]:
        whole = cohort = compendium.prepare(
            self._logged(data.cohort), self.covariates, self.cutoffs
        )
        if self.filter:
            cohort = whole.with_features(
                compendium.reproducible_genes(whole, self.filter_genes, self.filter_threshold)
            )
        if self.true_models == "fitted":
            return cohort, fitted_models(cohort, self.steps, rng)
        if not data.coefficients:
            raise SettingError(
                "true_models", "known", "only a synthetic compendium has them. Use fitted."
            )
        return cohort, known_models(whole, data.coefficients)
