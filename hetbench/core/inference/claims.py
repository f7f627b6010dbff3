"""What an estimate allows one to say."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from hetbench.core.inference.estimates import Estimates
from hetbench.core.inference.intervals import UNBOUNDED
from hetbench.core.inference.scales import Scale

_LEVEL = 0.05
_ROUNDING = 1e-9


class Claim(NamedTuple):
    """An estimate with its 95% interval. `p` is for a true value of `reference`. Where there is
    no interval, `note` says why."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    note: str = ""
    reference: float = 0.0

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

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def side(self, among: int = 1) -> int:
        """1 if the truth is clearly above the reference, -1 if clearly below, and else 0.

        Over `among` claims, the chance that any is falsely clear stays within 5% (Bonferroni), so
        it holds for one that was picked for its result.
        """
        if not self.p * among < _LEVEL:
            return 0
        above, below = self.low - self.reference, self.reference - self.high
        return int(above > _ROUNDING) - int(below > _ROUNDING)

    def negated(self) -> "Claim":
        return Claim(-self.estimate, -self.high, -self.low, self.p, self.note, -self.reference)

    def mapped(self, rising: Callable[[float], float]) -> "Claim":
        """On another scale, such as a logarithm's ratio."""
        fields = ("estimate", "low", "high", "reference")
        changed: Any = {name: rising(getattr(self, name)) for name in fields}
        return self._replace(**changed)
