"""A fitted recipe, with what it expects of new samples. This is what signature.json holds.

Its parts say what they need through the traits in `core.part_traits`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.core import portable
from hetbench.core.cohort import TIMED, Cohort, rows_by_label
from hetbench.core.contracts import signature_of
from hetbench.core.errors import UserError, collecting_notes
from hetbench.core.follow_up import supported_horizon
from hetbench.core.part_traits import declared_by
from hetbench.core.pipeline import PipelineFit
from hetbench.core.prediction import Signature
from hetbench.core.ranges import Ranges

FORMAT = 2
# Features outside the signature whose ranges are kept too, since they show a sample's scale.
_WITNESSES = 200


@dataclass(frozen=True, eq=False)
class SavedModel:
    """Transforms and a fit. The fields with defaults are absent from files of format 1."""

    features: ndarray
    transforms: tuple[Any, ...]
    fit: Any
    outcome: str
    studies: tuple[str, ...]
    horizon: float | None
    unit: str | None = None  # of time
    follow_up: float | None = None  # the longest in training
    ranges: dict[str, Ranges] = field(default_factory=dict)  # by study, after `normalizing_steps`
    covariate_ranges: Ranges | None = None
    score_quantiles: ndarray | None = None  # the twelfths of the training scores, 1 to 11
    blocks: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, transforms: Sequence[Any], fit: Any, training: Cohort, horizon: float | None
    ) -> "SavedModel":
        """`training` is the cohort as it was before the transforms."""
        while isinstance(fit, PipelineFit):
            transforms, fit = [*transforms, *fit.transforms], fit.fit
        if training.excluded is not None:
            training = training.take(~training.excluded)
        outcome = training.outcome
        timed = outcome.kind in TIMED
        model = cls(
            training.features,
            tuple(transforms),
            fit,
            outcome.kind,
            () if training.study is None else tuple(dict.fromkeys(training.study.tolist())),
            (horizon or supported_horizon(training)) if timed else None,
            outcome.unit,
            float(outcome.value.max()) if timed else None,
            blocks=training.blocks,
        )
        with collecting_notes():  # they were made in training already
            return model._with_values_of(training.blind())

    def _with_values_of(self, training: Cohort) -> "SavedModel":
        normalized = self.normalize(training)
        scores = self.fit.score(self.finish(normalized))
        watched = np.isin(normalized.features, self.signature_features)
        watched[:: -(-len(watched) // _WITNESSES)] = True
        names, x = normalized.features[watched], normalized.x.compress(watched, axis=1)
        numeric = [name for name, levels in self.covariates.items() if levels is None]
        covariates = np.array([training.covariates[name] for name in numeric]).T
        return replace(
            self,
            ranges={
                study: Ranges.of(names, x[rows])
                for study, rows in rows_by_label(training.study).items()
            },
            covariate_ranges=Ranges.of(np.array(numeric), covariates) if numeric else None,
            score_quantiles=np.quantile(scores, np.arange(1, 12) / 12),
        )

    @property
    def normalizing_steps(self) -> int:
        """How many transforms there are up to the last that mixes a sample's features. These may
        put any sample on the training scale, so values are judged after them."""
        mixing = [not declared_by(step).per_feature for step in self.transforms]
        return max((count for count, mixes in enumerate(mixing, start=1) if mixes), default=0)

    def normalize(self, samples: Cohort) -> Cohort:
        return _through(self.transforms[: self.normalizing_steps], samples)

    def finish(self, normalized: Cohort) -> Cohort:
        """The samples as the fit sees them."""
        return _through(self.transforms[self.normalizing_steps :], normalized)

    @cached_property
    def parts(self) -> list[Any]:
        return list(portable.parts_of([self.transforms, self.fit]))

    @property
    def covariates(self) -> dict[str, tuple[str, ...] | None]:
        """Those that the risk needs, each with its levels, or None if it is numeric."""
        found = (declared_by(part).covariate_levels for part in self.parts)
        return {name: levels for own in found for name, levels in own.items()}

    @property
    def needed_features(self) -> ndarray:
        """Those of `features` that can affect the risk."""
        names_them = signature_of(self.fit) is not None or hasattr(self.fit, "importances")
        needed = self.signature_features if names_them else None
        if any(isinstance(part, PipelineFit) for part in self.parts):  # as in an average of fits
            needed = None
        for transform in reversed(self.transforms):
            if not declared_by(transform).per_feature:
                needed = None
            elif needed is None:
                needed = declared_by(transform).reads
        return self.features if needed is None else self.features[np.isin(self.features, needed)]

    @property
    def signature_features(self) -> ndarray:
        """Those that the fit reads. It may hold several signatures, as a cause-specific one does,
        or name its features in `importances`, as trees do."""
        found = [signature_of(self.fit), *self.parts]
        names = [part.features for part in found if isinstance(part, Signature)]
        names += [np.array(list(getattr(part, "importances", ())), str) for part in self.parts]
        return np.concatenate([np.empty(0, str), *names])

    def to_json(self) -> str:
        saved = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return portable.dumps({"hetbench_model": FORMAT} | saved)

    @classmethod
    def from_json(cls, text: str) -> "SavedModel":
        try:
            stored = portable.loads(text)
            if stored.pop("hetbench_model") > FORMAT:
                raise UserError("This model was saved by a newer hetbench. Upgrade hetbench.")
            return cls(**stored)
        except UserError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"This is no model saved by hetbench, or its plugin is missing ({error})."
            ) from None


def _through(transforms: Sequence[Any], samples: Cohort) -> Cohort:
    for transform in transforms:
        samples = transform(samples)
    return samples
