from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Model, computed
from hetbench.core.errors import Inapplicable, SettingError, note, some, suggest
from hetbench.core.portable import portable
from hetbench.core.prediction import Signature
from hetbench.numerics.first_component import first_loadings

# Each signature is a job of its own.
_MOST_SIGNATURES = 1000


@component("model", "fixed_signature")
class FixedSignature(Model):
    """A published signature: the score is its weights times the preprocessed features, as given.

    On real cohorts it is scored on all patients, without folds. A list of genes without weights
    gets those of its first principal component, signed so that more expression scores higher.

    path: a table of features and weights, a list of genes, a table of many signatures, or a GMT
        file.
    signature: which of the file's signatures; by default each in turn.
    weights: a signature written out, in place of a file.
    genes: or a list of genes.
    missing: what to do if the data lack some of its features. By default a lone signature with
        weights is refused, and others do without them.
    recalibrate: learn a slope and a baseline for the score on training patients, and so predict
        risks. It then needs folds, or `validation.train`, like any fitted model.
    """

    path: str | None = None
    signature: str | None = None
    weights: dict[str, float] = field(default_factory=dict)
    genes: tuple[str, ...] = ()
    missing: Literal["refuse", "drop"] | None = None
    recalibrate: bool = False

    tunes = False

    @computed
    def learns(self) -> bool:
        return self.recalibrate

    @computed
    def provides(self) -> Any:
        return {"signature", "probability"} if self.recalibrate else {"signature"}

    @computed
    def caveat(self) -> str:
        if not self.recalibrate:
            return ""
        return (
            "The fixed signature is recalibrated: its risks, and the scores of those, rest on a "
            "slope and a baseline that were learned on training patients. Its ranking is as given."
        )

    @cached_property
    def on_offer(self) -> dict[str, dict[str, float] | tuple[str, ...]]:
        """The signatures as they were given, by name."""
        from hetbench.io.signatures import read_signatures

        if not self.path:
            if not (self.weights or self.genes):
                raise SettingError("path", None, "name a table of features and their weights.")
            return {self.signature or self.component_name: self.weights or self.genes}
        if not (path := Path(self.path).expanduser()).is_file():
            raise SettingError("path", self.path, "there is no such file.")
        return read_signatures(path)

    def variants(self) -> list[dict[str, Any]]:
        if self.signature is not None or len(self.on_offer) == 1:
            return []
        if len(self.on_offer) > _MOST_SIGNATURES:
            problem = (
                f"holds {len(self.on_offer):,} signatures, and the limit is {_MOST_SIGNATURES:,}. "
                "Keep those of interest, or choose some with model.signature=A,B."
            )
            raise SettingError("path", self.path, problem)
        return [{"signature": name} for name in self.on_offer]

    def resolve(self, cohort: Cohort) -> "FixedSignature":
        from hetbench.io.genes import match_features

        name, terms = self._chosen()
        listed, alone = np.array(list(terms)), len(self.on_offer) == 1
        columns = match_features(listed, cohort.features, cohort.blocks)
        if len(absent := listed[columns < 0]) == len(listed) and not alone:
            raise Inapplicable(f"has no feature of the signature {name} in these data.")
        policy = self.missing or ("refuse" if alone and isinstance(terms, dict) else "drop")
        if len(absent) == len(listed) or (len(absent) and policy == "refuse"):
            remedy = "Map the names"
            if len(absent) < len(listed):
                remedy += ", or go without these by model.missing=drop"
            raise SettingError("path", self.path, f"the data lack {some(absent, 30)}. {remedy}.")
        if len(absent) and alone:
            note(
                f"The fixed signature is used without {len(absent)} of its {len(listed)} "
                f"features: {some(absent)}."
            )
        elif len(absent):
            note("The signatures are used without the features that these data lack.")
        found = dict(
            sorted(
                zip(
                    cohort.features[columns[columns >= 0]].tolist(),
                    listed[columns >= 0],
                    strict=True,
                )
            )
        )
        if isinstance(terms, dict):
            weights = {feature: terms[given] for feature, given in found.items()}
            return replace(self, path=None, weights=weights, genes=())
        return replace(self, path=None, genes=tuple(found))

    def weigh(self, x: ndarray) -> ndarray:
        """The weights of as many columns as the signature has features."""
        return np.array(list(self.weights.values())) if self.weights else first_loadings(x)

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        features = np.array(list(self.weights or self.genes))
        columns = cohort.locate(features)
        fit = LinearFit(Signature(features, self.weigh(cohort.x[:, columns])), columns)
        if not self.recalibrate:
            return fit
        scored = replace(cohort, x=fit.score(cohort)[:, None], features=np.array(["score"]))
        line = ElasticNet(l1_ratio=0, penalty=1e-4).fit(scored, rng)
        return replace(
            fit,
            link=Recalibrated(line.intercept, float(line.signature.coefficients.sum()), line.link),
        )

    def _chosen(self) -> tuple[str, dict[str, float] | tuple[str, ...]]:
        name = next(iter(self.on_offer)) if len(self.on_offer) == 1 else None
        name = self.signature or name
        if name not in self.on_offer:
            remedy = suggest(name or "", self.on_offer)
            raise SettingError("signature", name, f"name one of the file's signatures. {remedy}")
        return name, self.on_offer[name]


@portable("recalibrated")
@dataclass(frozen=True, eq=False)
class Recalibrated:
    intercept: float
    slope: float
    link: Any

    def __call__(self, score: ndarray, samples: Cohort, times: ndarray | None) -> ndarray:
        return self.link(self.intercept + self.slope * score, samples, times)
