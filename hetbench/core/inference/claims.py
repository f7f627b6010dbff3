"""What an estimate allows one to say."""

import math
from collections.abc import Callable
from operator import neg
from typing import TYPE_CHECKING, Any, NamedTuple

from hetbench.core.inference.estimates import Estimates
from hetbench.core.inference.intervals import UNBOUNDED
from hetbench.core.inference.scales import Scale

if TYPE_CHECKING:
    from pandas import DataFrame

_LEVEL = 0.05
_ROUNDING = 1e-9


class Claim(NamedTuple):
    """An estimate with its 95% interval. `p` is for a true value of `reference`. Where there is
    no interval, `note` says why. An estimate that is pooled has its `studies`."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    note: str = ""
    reference: float = 0.0
    studies: tuple[Any, ...] = ()

    @classmethod
    def of(cls, estimates: Estimates, reference: float = 0.0, scale: Scale = UNBOUNDED) -> "Claim":
        """From estimates of a single quantity."""
        named = estimates.reshaped(lambda t: t.set_axis([""], axis=1).rename_axis(columns="metric"))
        row = named.table({"": scale}).iloc[0]
        p = named.reshaped(lambda table: table - reference).table()["p"].item()
        low, high = max(row["low"], scale.low), min(row["high"], scale.high)
        return cls(row["mean"], low, high, p, row["note"], reference)

    @classmethod
    def of_row(cls, row: Any, reference: float = 0.0) -> "Claim":
        """From a row of `frozen.across_studies`, whose scale has its zero at `reference`."""
        ends = row["ci_low"], row["ci_high"]
        return cls(row["estimate"], *ends, row["p"], row.get("note", ""), reference)

    @classmethod
    def pooled(cls, table: "DataFrame", reference: float = 0.0) -> "Claim":
        """From all rows of `frozen.across_studies`."""
        *studies, last = (cls.of_row(row, reference) for row in table.to_dict("records"))
        return last._replace(studies=tuple(studies))

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def side(self, among: int = 1) -> int:
        """1 if the truth is clearly above the reference, -1 if clearly below, and else 0.

        Over `among` claims, the chance that any is falsely clear stays within 5% (Bonferroni), so
        it holds for one that was picked for its result.
        """
        return self._own_side(among) or self.side_in_each(among)

    def side_in_each(self, among: int = 1) -> int:
        """The side that every study clearly shows although their mean does not, or else 0. That of
        two or three studies has a wide interval however clear each is."""
        sides = {study.side(among) for study in self.studies}
        return sides.pop() if len(sides) == 1 and not self._own_side(among) else 0

    def negated(self) -> "Claim":
        negative = self.mapped(neg)
        studies = tuple(study.negated() for study in self.studies)
        return negative._replace(low=negative.high, high=negative.low, studies=studies)

    def mapped(self, change: Callable[[float], float]) -> "Claim":
        """On another scale, such as a logarithm's ratio."""
        fields = ("estimate", "low", "high", "reference")
        changed: Any = {name: change(getattr(self, name)) for name in fields}
        return self._replace(**changed, studies=tuple(own.mapped(change) for own in self.studies))

    def _own_side(self, among: int) -> int:
        if not self.p * among < _LEVEL:
            return 0
        above, below = self.low - self.reference, self.reference - self.high
        return int(above > _ROUNDING) - int(below > _ROUNDING)
