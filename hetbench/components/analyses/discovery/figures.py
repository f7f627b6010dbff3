import math
from typing import TYPE_CHECKING

import numpy as np

from hetbench.core.plotting import REFERENCE_LINE, color, heat_map, label_rows, legend, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_SHADES = {"honest": color(0), "flattering": color(1), "clinical": color(6)}
_MOST_RECIPES = 150
_MOST_GENES = 25
# In inches.
_ROW_HEIGHT = 0.165
_CELL_WIDTH = 0.45
_LETTER_WIDTH = 0.06


def score_plot(table: "DataFrame", labels: list[str], axis: str, chance: float | None) -> "Figure":
    figure, (ax,) = panels(height=0.1 + 0.3 * len(table))
    rows, shades = np.arange(len(table)), table["score"].map(_SHADES).tolist()
    ax.hlines(rows, table["ci_low"], table["ci_high"], shades)
    ax.scatter(table["estimate"], rows, 30, shades, zorder=3)
    if chance is not None:
        ax.axvline(chance, **REFERENCE_LINE)
        ax.set_xlim(np.clip(ax.get_xlim(), 0, 1))
    label_rows(ax, labels)
    ax.set_xlabel(f"{axis}, with 95% intervals")
    return figure


def recipe_map(scores: "DataFrame", winner: str, higher: bool, chance: float | None) -> "Figure":
    """Recipes × cohorts, best first, in blocks side by side so that a hundred fit on a page."""
    shown, width = scores.head(_MOST_RECIPES), scores.shape[1]
    blocks = min(2 if width <= 6 else 1, math.ceil(len(shown) / 30))
    length = math.ceil(len(shown) / blocks)
    needed = blocks * (_LETTER_WIDTH * max(map(len, shown.index)) + _CELL_WIDTH * width + 0.2)
    figure, axes = panels(blocks, height=0.5 + _ROW_HEIGHT * length, width=max(needed, 6))
    low, high = np.nanmin(shown), np.nanmax(shown)
    if chance is not None:  # so that noise looks pale
        low, high = chance, max(high, chance + 0.2)
    for block, ax in enumerate(axes):
        own = shown.iloc[block * length : (block + 1) * length]
        heat_map(ax, own, "Blues" if higher else "Blues_r", low, high, "{:.3f}")
        ax.set_ylim(length - 0.5, -0.5)
        ax.xaxis.tick_top()
        ax.spines[:].set_visible(False)
        for name in ax.get_xticklabels():
            name.set(ha="left")
        for name in ax.get_yticklabels():
            name.set_fontweight(
                "bold" if name.get_text().removesuffix(" *") == winner else "normal"
            )
    if len(shown) < len(scores):
        figure.suptitle(f"The best {len(shown)} of {len(scores)} recipes", fontsize=9)
    return figure


def stability_plot(genes: "DataFrame") -> "Figure":
    shown = genes.head(_MOST_GENES)
    figure, (ax,) = panels(height=0.4 + 0.2 * len(shown))
    rows = np.arange(len(shown))
    ax.barh(rows, shown["selected"], 0.7, color=color(5), label="selected")
    if "same_sign" in shown:
        ax.barh(rows, shown["same_sign"], 0.7, color=color(0), label="selected, with the same sign")
    label_rows(ax, shown["feature"])
    ax.set(xlim=(0, 1), xlabel="Share of the refits")
    legend(figure)
    return figure
