"""Options that met the same cohorts, compared over a grid of other settings."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.contrasts.grid import SCORED, Grid
from hetbench.components.analyses.naming import option_name
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import Estimates
from hetbench.core.inference.intervals import UNBOUNDED
from hetbench.core.inference.scales import Scale
from hetbench.core.words import Words

if TYPE_CHECKING:
    from pandas import DataFrame

OPTION, SETTING = "option", "setting"
# With fewer, a skewed score's mean is too far from normal for a verdict.
FEWEST_REPLICATES = 10


@dataclass(frozen=True, eq=False)
class Comparison:
    """The labels in `compared` name the options. Each combination of the others is a setting.

    `quantity` is in words, and `sign` is 1 if more of it is better and otherwise -1.
    """

    grid: Grid
    compared: list[str]
    quantity: str
    words: Words
    sign: int = 1
    scale: Scale = UNBOUNDED
    reference: float | None = None  # such as a ranking's score by chance

    @cached_property
    def replicates(self) -> int:
        return int(self.grid.estimates.replicates[self.grid.cells.index].count().max())

    @property
    def has_enough(self) -> bool:
        """Whether the replicates allow a verdict. Real patients get theirs from halves."""
        return self.grid.estimates.sampling is not None or self.replicates >= FEWEST_REPLICATES

    @cached_property
    def keys(self) -> list[str]:
        """The labels of the settings."""
        return [key for key in self.grid.varying if key not in self.compared]

    @cached_property
    def cells(self) -> "DataFrame":
        """Those with enough scores, with their option's name and their setting's number."""
        cells, estimates = self.grid.cells, self.grid.estimates
        if self.has_enough and estimates.sampling is None:
            cells = cells[estimates.replicates[cells.index].count() >= FEWEST_REPLICATES]
        setting: Any = 0
        if self.keys:
            setting = cells.groupby(self.keys, sort=False, dropna=False).ngroup()
        return cells.assign(**{OPTION: self._names(cells), SETTING: setting})

    @cached_property
    def balanced(self) -> "DataFrame":
        """The cells of the settings that have every option. Only these can be averaged fairly."""
        options = self.cells.groupby(SETTING)[OPTION].transform("nunique")
        return self.cells[options == self.cells[OPTION].nunique()]

    @cached_property
    def means(self) -> dict[str, Estimates]:
        """Each option's mean over the settings, in the order of the sweep."""
        options = self.balanced.groupby(OPTION, sort=False)
        return {name: self.grid.mean(own) for name, own in options}

    @cached_property
    def claims(self) -> dict[str, Claim]:
        reference = self.reference or 0.0
        return {name: Claim.of(mean, reference, self.scale) for name, mean in self.means.items()}

    @cached_property
    def order(self) -> list[str]:
        """The best first."""
        return sorted(self.claims, key=lambda name: -self.sign * self.claims[name].estimate)

    @property
    def among(self) -> int:
        """All comparisons that an answer could draw on: each pair, overall and in each setting."""
        options, settings = len(self.means), self.cells[SETTING].nunique()
        return options * (options - 1) // 2 * (settings + 1 if settings > 1 else 1)

    @property
    def patchy(self) -> list[str]:
        """The options that lack a score in more than a tenth of some setting's replicates."""
        return list(dict.fromkeys(self._names(self.grid.cells[self.grid.cells[SCORED] < 0.9])))

    def lead(self, first: str, second: str) -> Claim:
        """How much better the first is, on average."""
        better, worse = (first, second) if self.sign > 0 else (second, first)
        return Claim.of(self.means[better] - self.means[worse])

    def ahead_in(self, first: str, second: str) -> set[int]:
        """The settings in which the first is clearly better."""
        gaps = (self._by_setting(first) - self._by_setting(second)).table()
        claims = (Claim(*row) for row in gaps[["mean", "low", "high", "p"]].to_numpy())
        sides = zip(gaps.index, claims, strict=True)
        return {setting for setting, claim in sides if claim.side(self.among) == self.sign}

    def table(self) -> "DataFrame":
        """Each option's mean, and how far it is behind the best."""
        import pandas as pd

        rows = []
        for name in self.order:
            claim, gap = self.claims[name], self.lead(self.order[0], name)
            row = {OPTION: name, "mean": claim.estimate, "low": claim.low, "high": claim.high}
            if self.reference is None and name != self.order[0]:
                row |= {"behind_the_best": gap.estimate, "by_at_least": gap.low}
                row |= {"by_at_most": gap.high}
            rows.append(row)
        return pd.DataFrame(rows)

    def _by_setting(self, option: str) -> Estimates:
        own = self.cells[self.cells[OPTION] == option]
        picked = self.grid.estimates.pick(own.index)
        return picked.reshaped(lambda table: table.set_axis(own[SETTING].tolist(), axis=1))

    def _names(self, cells: "DataFrame") -> list[str]:
        keys = [key for key in self.compared if key in cells]
        rows = cells[keys].to_dict("index").values()
        return [option_name(self.words, labels) for labels in rows]
