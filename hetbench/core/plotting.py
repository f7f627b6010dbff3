"""The look of every figure. Analyses run with STYLE in force."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colors, which stay distinct under color blindness, and a few more.
COLORS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#333333", "#882255", "#999933", "#332288", "#44AA99", "#999999",
)  # fmt: skip
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9e9e9",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a gene's name may hold a dollar sign
}


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def panels(
    count: int = 1, *, columns: int = 3, height: float = 2.9, **shared: Any
) -> tuple["Figure", list[Any]]:
    """A page-wide figure with `count` axes, in rows of at most `columns`."""
    from matplotlib.figure import Figure

    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(9 if count > 1 else 7.5, height * rows + 0.6), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for position in range(count, len(axes)):
        axes[position].remove()
        axes[position - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def legend(figure: "Figure", title: str = "") -> None:
    """One legend above all panels, with each label once."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if len(entries) > 1:
        columns = max(1, min(len(entries), 95 // (max(map(len, entries)) + 8)))
        figure.legend(
            entries.values(), entries, loc="outside upper center", ncols=columns, title=title
        )
