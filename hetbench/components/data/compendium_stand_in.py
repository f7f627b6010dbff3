from typing import Annotated, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.limits import check_size
from hetbench.core.cohort import Cohort, Dataset, Outcome, numbered
from hetbench.core.component import Bounds, NonNegative, Share, Size, component
from hetbench.core.contracts import Data

_PATHWAYS, _GENES_PER_EFFECT, _LOADING = 12, 8, 0.6


@component("data", "compendium_stand_in")
class CompendiumStandIn(Data):
    """Synthetic studies that differ in known ways. Genes follow twelve independent pathways.

    n: patients per study.
    signal: the standard deviation of the genes' linear predictor.
    own_effects: the share of its variance that is each study's own; the rest is common.
    unreliable_genes: the share of genes that follow another pathway in each study.
    case_mix: how far the studies' covariate distributions differ.
    hazard_spread: the standard deviation of the studies' log baseline hazards or intercepts.
    platform: of the last study. `rna_seq` adds the noise of counting.
    """

    outcome: Literal["survival", "binary"] = "survival"
    studies: Annotated[int, Bounds(1, _PATHWAYS - 2)] = 5
    n: Annotated[int, Bounds(30, 1_000_000)] = 200
    features: Annotated[int, Bounds(200, 1_000_000)] = 2000
    signal: NonNegative = 1.0
    own_effects: Share = 0.3
    unreliable_genes: Annotated[float, Bounds(0, 0.5)] = 0.3
    case_mix: NonNegative = 1.0
    hazard_spread: NonNegative = 0.4
    platform: Literal["microarray", "rna_seq"] = "microarray"
    seed: Size = 0

    def load(self) -> Dataset:
        check_size(self.n * self.studies, self.features)
        names = numbered("study", self.studies).tolist()
        studies = [
            self._study(index, np.random.default_rng([self.seed, index]))
            for index in range(self.studies)
        ]
        x, value, status, older, second, coefficients = zip(*studies, strict=True)
        covariates = {
            "age": 64 + 10 * np.concatenate(older),
            "debulk_suboptimal": 1.0 * (np.concatenate(second) > 0.3),
        }
        if self.outcome == "binary":
            covariates = {"bmi": 25 + 4 * np.concatenate(older)}
        study = np.repeat(names, self.n)
        outcome = Outcome(self.outcome, np.concatenate(value), np.concatenate(status))
        cohort = Cohort(
            np.vstack(x),
            numbered("gene", self.features),
            numbered("patient", len(study)),
            outcome,
            covariates,
            study,
            study,
        )
        source = "They show how the method behaves, and say nothing about real studies."
        known = dict(zip(names, coefficients, strict=True))
        return Dataset(cohort, "compendium stand-in", source, synthetic=True, coefficients=known)

    def _study(self, index: int, rng: Rng) -> tuple[ndarray, ...]:
        pathway, loading = np.arange(self.features) % _PATHWAYS, np.full(self.features, _LOADING)
        reliable = self.features - round(self.unreliable_genes * self.features)
        pathway[reliable:] = rng.integers(_PATHWAYS, size=self.features - reliable)
        loading[reliable:] *= rng.choice([-1, 1], self.features - reliable)
        x = rng.standard_normal((self.n, _PATHWAYS))[:, pathway] * loading
        x += np.sqrt(1 - _LOADING**2) * rng.standard_normal(x.shape)

        # Pathway 0 matters in all studies, and one more in each.
        coefficients, genes = np.zeros(self.features), np.arange(_GENES_PER_EFFECT) * _PATHWAYS
        spread = np.sqrt(len(genes) * (1 + (len(genes) - 1) * _LOADING**2))
        coefficients[genes] = self.signal * np.sqrt(1 - self.own_effects) / spread
        coefficients[genes + index + 1] = self.signal * np.sqrt(self.own_effects) / spread
        older, second = rng.normal(
            0.5 * self.case_mix * rng.standard_normal((2, 1)), 1, (2, self.n)
        )
        score = (
            x @ coefficients
            + 0.3 * older
            + 0.4 * (second > 0.3)
            + self.hazard_spread * rng.standard_normal()
        )
        time = 1200 * rng.standard_exponential(self.n) / np.exp(score)
        end = rng.uniform(300, 3000, self.n)
        case = score > rng.logistic(size=self.n)
        value, status = (
            (case, case) if self.outcome == "binary" else (np.minimum(time, end), time < end)
        )
        if self.platform == "rna_seq" and index == self.studies - 1:
            x = np.log2(1 + rng.poisson(2 ** (rng.uniform(0, 8, self.features) + x)))
        return x, value, status, older, second, coefficients
