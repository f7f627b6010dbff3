from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Model
from hetbench.core.errors import SettingError, note, some
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature


@component("model", "fixed_signature")
class FixedSignature(Model):
    """A published signature: the score is its weights times the preprocessed features, as given.

    Nothing is refitted to rank the patients. For probabilities, a slope and a baseline for the
    score are learned on the training rows.

    path: a table of feature names and weights.
    weights: or the same, written out.
    missing: what to do if the data lack some of its features.
    """

    path: str | None = None
    weights: dict[str, float] = field(default_factory=dict)
    missing: Literal["refuse", "drop"] = "refuse"

    provides = {"signature", "probability"}
    tunes = False

    def resolve(self, cohort: Cohort) -> "FixedSignature":
        weights, present = (
            self._read() if self.path else self.weights,
            set(cohort.features.tolist()),
        )
        if not weights:
            raise SettingError("path", self.path, "name a table of features and their weights.")
        if absent := [name for name in weights if name not in present]:
            if self.missing == "refuse" or len(absent) == len(weights):
                raise SettingError(
                    "path",
                    self.path,
                    f"the data lack {some(absent, 30)}. Map the names, "
                    "or go without these by model.missing=drop.",
                )
            note(
                f"The fixed signature is used without {len(absent)} of its {len(weights)} "
                f"features: {some(absent)}."
            )
        return replace(
            self,
            path=None,
            weights={name: weights[name] for name in sorted(weights) if name in present},
        )

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        signature = Signature(np.array(list(self.weights)), np.array(list(self.weights.values())))
        fit = LinearFit(signature, cohort.locate(signature.features))
        scored = replace(cohort, x=fit.score(cohort)[:, None], features=np.array(["score"]))
        line = ElasticNet(l1_ratio=0, penalty=1e-4).fit(scored, rng)
        return replace(
            fit,
            link=Recalibrated(line.intercept, float(line.signature.coefficients.sum()), line.link),
        )

    def _read(self) -> dict[str, float]:
        from hetbench.io.weights import read_weights

        if not (path := Path(str(self.path)).expanduser()).is_file():
            raise SettingError("path", self.path, "there is no such file.")
        return read_weights(path)


@portable("recalibrated")
@dataclass(frozen=True, eq=False)
class Recalibrated:
    intercept: float
    slope: float
    link: Any

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray | None) -> ndarray:
        return self.link(self.intercept + self.slope * score, samples, times)
