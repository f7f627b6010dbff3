"""The designs of the benchmark in `coverage_patients`, and their simulated cohorts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hetbench.components.metrics.brier import IntegratedBrier
from hetbench.components.metrics.concordance import Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.mas_o_menos import MasOMenos
from hetbench.components.models.no_covariates import NoCovariates
from hetbench.components.validations.bootstrap import Bootstrap
from hetbench.components.validations.holdout import Holdout
from hetbench.components.validations.kfold import KFold
from hetbench.components.validations.nested_kfold import NestedKFold
from hetbench.components.validations.studies import CrossStudy, LeaveOneStudyOut
from hetbench.core.cohort import Cohort, Outcome, numbered

# Log hazard ratios per standard deviation of the true score, whose C is then 0.5, 0.63 or 0.76.
SIGNALS = {"none": 0.0, "weak": 0.5, "strong": 1.2}
MODELS = {
    "ridge": ElasticNet(l1_ratio=0, penalty=1.0),
    "tuned ridge": ElasticNet(l1_ratio=0),
    "lasso": ElasticNet(l1_ratio=1),
}


class Scoring(NamedTuple):
    """The metrics of a cell's model, and the one in which it is compared with a rival."""

    metrics: dict[str, Any]
    rival: Any
    compared: str


RANKING = Scoring({"C": Concordance(), "AUC": DynamicAuc(times=(1.0,))}, MasOMenos(), "C")
ERROR = Scoring(
    {"C": Concordance(), "Brier": IntegratedBrier(horizon=1.0, steps=10)}, NoCovariates(), "Brier"
)


@dataclass(frozen=True)
class Cell:
    validation: Any
    replicates: int
    sizes: tuple[int, ...]  # of the studies
    features: int
    signal: str
    model: str
    scoring: Scoring
    hazard: float = 0.7  # gives an event to about half of the patients

    @property
    def cohorts(self) -> int:
        return 200 if MODELS[self.model].tunes else 400

    def simulate(self, rng, times_larger=1) -> Cohort:
        """Three of 20 features, or 100 of 2,000, are correlated, and their mean is the true score.

        Studies truly differ: both effect and hazard run from 0.7 to 1.3 times the cell's.
        """
        study = np.repeat(np.arange(len(self.sizes)), np.array(self.sizes) * times_larger)
        count, informative = len(study), max(self.features // 20, 3)
        x = rng.standard_normal((count, self.features))
        x[:, :informative] += rng.standard_normal((count, 1)) / 2
        score = x[:, :informative].mean(axis=1) / np.sqrt(1 / 4 + 1 / informative)
        own = np.linspace(0.7, 1.3, len(self.sizes))[study] if len(self.sizes) > 1 else 1
        hazard = self.hazard * own * np.exp(SIGNALS[self.signal] * own * score)
        event, censoring = rng.exponential(1 / hazard), rng.uniform(0.5, 2, count)
        outcome = Outcome.timed(np.minimum(event, censoring), event < censoring)
        features, samples = numbered("g", self.features), np.arange(count).astype(str)
        labels = study.astype(str) if len(self.sizes) > 1 else None
        return Cohort(x, features, samples, outcome, study=labels)


_EIGHT = (30, 30, 40, 40, 50, 50, 60, 70)
CELLS = (
    Cell(KFold(), 10, (100,), 20, "none", "ridge", RANKING),
    Cell(KFold(), 10, (100,), 20, "weak", "ridge", ERROR, hazard=0.12),
    Cell(KFold(), 3, (60,), 2000, "none", "ridge", RANKING),
    Cell(KFold(), 3, (120, 250), 20, "strong", "ridge", ERROR),
    Cell(Holdout(), 10, (120,), 20, "weak", "ridge", RANKING),
    Cell(Holdout(), 1, (80,), 2000, "strong", "ridge", ERROR),
    Cell(Bootstrap(samples=50), 1, (100,), 20, "none", "ridge", ERROR),
    Cell(CrossStudy(), 3, (80, 120), 20, "weak", "ridge", RANKING),
    Cell(LeaveOneStudyOut(), 1, _EIGHT, 20, "none", "ridge", RANKING),
    Cell(LeaveOneStudyOut(), 1, (40, 60, 80, 100), 20, "strong", "ridge", ERROR),
    Cell(LeaveOneStudyOut(), 1, (50, 70), 2000, "weak", "ridge", RANKING),
    Cell(LeaveOneStudyOut(), 1, (50, 60), 20, "none", "ridge", RANKING, hazard=0.2),
    Cell(LeaveOneStudyOut(), 1, (80, 120), 20, "weak", "tuned ridge", ERROR),
    Cell(KFold(), 3, (100,), 20, "none", "lasso", RANKING),
    Cell(KFold(), 3, (100,), 20, "weak", "lasso", ERROR),
    Cell(KFold(), 3, (100,), 20, "strong", "lasso", RANKING, hazard=0.08),
    Cell(NestedKFold(), 3, (200,), 20, "strong", "lasso", ERROR),
    Cell(LeaveOneStudyOut(), 1, (80, 100), 2000, "none", "lasso", ERROR),
    Cell(LeaveOneStudyOut(), 1, (80, 100), 2000, "strong", "lasso", RANKING),
)
