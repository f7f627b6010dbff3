"""The scorecard's differences, a panel for each design and metric."""

from collections.abc import Mapping
from textwrap import fill
from typing import TYPE_CHECKING

from hetbench.components.analyses.naming import panel_title
from hetbench.components.analyses.verdicts import LOSS, WIN
from hetbench.core.plotting import MOST_PANELS, REFERENCE_LINE, color, label_rows, panels
from hetbench.core.words import Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_COLORS = {WIN: color(2), LOSS: color(1)}
_GRAY = "#777777"


def lead_panels(pairs: "DataFrame", signs: Mapping[str, int], words: Words) -> "Figure":
    """The method's lead over each baseline, so that right is better in every panel."""
    keys = ["method", "design", "metric"] if pairs["method"].nunique() > 1 else ["design", "metric"]
    groups = list(pairs.groupby(keys, sort=False))[:MOST_PANELS]
    tallest = max(len(rows) for _, rows in groups)
    figure, axes = panels(len(groups), height=0.7 + 0.32 * tallest)
    for ax, (names, rows) in zip(axes, groups, strict=True):
        sign, y = signs[rows["metric"].iloc[0]], range(len(rows))
        colors = [_COLORS.get(verdict, _GRAY) for verdict in rows["verdict"]]
        ax.axvline(0, **REFERENCE_LINE)
        ax.hlines(y, sign * rows["low"], sign * rows["high"], colors, lw=1.6)
        ax.scatter(sign * rows["difference"], y, 22, colors, zorder=3)
        label_rows(
            ax, [fill(words.value("model", name), 20) for name in rows["baseline"]], fontsize=8
        )
        ax.locator_params(axis="x", nbins=3)
        design = ", ".join(names[:-1]).replace("_", " ")
        ax.set_title(panel_title(f"{design}: {words.metric(names[-1])}", 26))
    figure.supxlabel("← the baseline is better · the method is better →", fontsize=9)
    return figure
