"""The figure behind the answers: a panel for each comparison."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.contrasts.comparison import OPTION, Comparison
from hetbench.core.inference.claims import Claim
from hetbench.core.plotting import REFERENCE_LINE, color, label_rows, legend, panels, swept_log_axis
from hetbench.core.words import capitalized

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CAPTION = "Means with 95% intervals. Settings that a panel does not show are averaged."
_MOST_PANELS = 6
_MOST_LINES = 5
# Values that span more than this factor get a logarithmic axis.
_WIDE = 15


def comparison_figure(shown: list[tuple[str, Comparison]]) -> "Figure | None":
    """Each comparison comes with its panel's title."""
    if not (shown := [pair for pair in shown if pair[1].order][:_MOST_PANELS]):
        return None
    has_lines = any(_numeric_key(comparison) for _, comparison in shown)
    rows = max(len(comparison.order) for _, comparison in shown)
    columns = 3 if has_lines and len(shown) != 4 else 2
    height = max(2.8 if has_lines else 0, 0.8 + 0.32 * rows)
    figure, axes = panels(len(shown), columns=columns, height=height)
    names = list(dict.fromkeys(name for _, comparison in shown for name in comparison.means))
    for ax, (title, comparison) in zip(axes, shown, strict=True):
        if key := _numeric_key(comparison):
            _lines(ax, comparison, key, names)
        else:
            _dots(ax, comparison)
        ax.set_title(textwrap.fill(capitalized(title), 76 // min(columns, len(shown)) + 8))
    legend(figure)
    return figure


def _numeric_key(comparison: Comparison) -> str | None:
    """The numeric setting with the most values, if lines along it would be legible."""
    cells = comparison.balanced
    numeric = [
        key
        for key in comparison.keys
        if key != "seed" and all(type(value) in (int, float) for value in cells[key].tolist())
    ]
    if len(comparison.order) > _MOST_LINES:
        return None
    return max(numeric, key=lambda key: cells[key].nunique(), default=None)


def _lines(ax: Any, comparison: Comparison, key: str, names: list[str]) -> None:
    cells, means = comparison.balanced, []
    for name, own in cells.groupby(OPTION, sort=False):
        points = [
            (x, *Claim.of(comparison.grid.mean(at), scale=comparison.scale)[:3])
            for x, at in own.groupby(key)
        ]
        x, mean, low, high = np.transpose(points)
        shade = color(names.index(name))
        ax.fill_between(x, low, high, color=shade, alpha=0.2, lw=0)
        ax.plot(x, mean, "o-", color=shade, ms=3, label=name, clip_on=False)
        means += [*mean]
    if _spans_widely(x):
        swept_log_axis(ax, x)
    if comparison.scale.low == 0 and comparison.scale.high > 1 and _spans_widely(means):
        ax.set_yscale("log")
        ax.set_ylim(min(means) / 1.5, max(means) * 1.5)
        ax.yaxis.set_major_formatter("{x:g}")
    if comparison.reference is not None:
        ax.axhline(comparison.reference, **REFERENCE_LINE)
    ax.set_xlabel(capitalized(comparison.words.key(key)))
    ax.set_ylabel(textwrap.fill(capitalized(comparison.quantity), 36))
    ax.set_ylim(np.clip(ax.get_ylim(), *comparison.scale))


def _dots(ax: Any, comparison: Comparison) -> None:
    names = comparison.order if comparison.reference is None else list(comparison.claims)
    mean, low, high = np.transpose([comparison.claims[name][:3] for name in names])
    rows = np.arange(len(names))
    ax.hlines(rows, low, high, color(0))
    ax.scatter(mean, rows, 22, color(0), zorder=3, clip_on=False)
    if comparison.reference is not None:
        ax.axvline(comparison.reference, **REFERENCE_LINE)
    label_rows(ax, [textwrap.fill(name, 30) for name in names])
    ax.set_xlabel(textwrap.fill(capitalized(comparison.quantity), 32))
    ax.set_xlim(np.clip(ax.get_xlim(), *comparison.scale))
    ax.locator_params(axis="x", nbins=5)


def _spans_widely(values: Any) -> bool:
    return bool(0 < _WIDE * min(values) < max(values))
