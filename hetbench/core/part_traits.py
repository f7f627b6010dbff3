"""What a transform, a fit or a link may declare, so that a saved model knows its needs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy import ndarray


class PartTraits(NamedTuple):
    """Each is an optional attribute of the part; its value here is the default."""

    per_feature: bool = False  # a transform whose result for one feature needs no other feature
    reads: ndarray | None = None  # the only features that a transform passes on
    imputes: bool = False  # it fills gaps, and does nothing else
    # The covariates that it uses, each with its levels, or None if it is numeric.
    covariate_levels: Mapping[str, tuple[str, ...] | None] = {}
    # The studies or batches for which it holds values, as {"study": names}.
    learned_groups: Mapping[str, list[str]] = {}
    adapts_to_new_studies: bool = False  # any other group gets values estimated from itself
    link: Any = None  # of a fit: what turns its scores into probabilities
    rival: Any = None  # of a link: the fit to the competing events


def declared_by(part: object) -> PartTraits:
    defaults = PartTraits._field_defaults
    return PartTraits._make(getattr(part, name, default) for name, default in defaults.items())
