"""The benchmark's figures."""

import math
from typing import TYPE_CHECKING

import numpy as np

from hetbench.core.inference.ranks import Ranking, indistinguishable
from hetbench.core.plotting import color, legend, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_MARKERS = "osD^vP"
_BAR_STEP = 0.45  # in lines of text


def critical_difference_plot(ranking: Ranking, methods: list[str]) -> "Figure":
    """Demšar's diagram: the methods on an axis of mean ranks, and bars that join those alike."""
    count, ranks, runs = len(methods), ranking.mean_ranks, indistinguishable(ranking)
    on_left, first_name = math.ceil(count / 2), _BAR_STEP * len(runs) + 1
    figure, (ax,) = panels(height=0.55 + 0.25 * (first_name + on_left))
    overhang = 0.04 * (count - 1)
    for place, method in enumerate(np.argsort(ranks, kind="stable")):
        left = place < on_left
        y = first_name + (place if left else count - 1 - place)
        end = 1 - overhang if left else count + overhang
        ax.plot([ranks[method], ranks[method], end], [0, y, y], color=color(method), clip_on=False)
        text = f"\xa0{methods[method]} ({ranks[method]:.2f})\xa0"
        ax.text(end, y, text, ha="right" if left else "left", va="center")
    for row, run in enumerate(runs, start=1):
        ends = ranks[run[0]] - overhang / 3, ranks[run[-1]] + overhang / 3
        ax.plot(ends, [_BAR_STEP * row] * 2, color="k", lw=3.5, clip_on=False)
    ax.set(xlim=(1, count), ylim=(first_name + on_left - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, math.ceil(count / 20)))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.grid(False)
    ax.set_title(f"Mean rank; 1 is best. Critical difference: {ranking.critical_difference:.2f}")
    return figure


def score_plot(values: "DataFrame", title: str) -> "Figure":
    """`values` has a row per cohort and a column per method."""
    figure, (ax,) = panels(height=min(0.7 + 0.28 * len(values), 11))
    offsets = np.linspace(-0.25, 0.25, len(values.columns) + 2)[1:-1]
    for index, (method, offset) in enumerate(zip(values.columns, offsets, strict=True)):
        y, marker = np.arange(len(values)) + offset, _MARKERS[index % len(_MARKERS)]
        ax.scatter(values[method], y, 22, color(index), marker=marker, label=method)
    ax.set_yticks(range(len(values)), values.index)
    ax.set(ylim=(len(values) - 0.4, -0.6), xlabel=title)
    legend(figure)
    return figure
