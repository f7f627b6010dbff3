"""The look of every figure. Analyses run with STYLE in force."""

import math
import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from hetbench.core.sweep import MetricInfo
from hetbench.core.words import OWN_STEPS_LABEL, Words, capitalized
from hetbench.core.words import label as label

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

MOST_PANELS = 30
MOST_DOTS = 55  # rows of a dot plot
_MOST_INCHES = 12  # of height, which fills a sheet of A4
_MOST_COLUMNS = 6
_MOST_TICKS = 7  # of a logarithmic axis in a narrow panel
# Okabe and Ito's colors, which stay distinct under color blindness, and a few more.
COLORS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#333333", "#882255", "#999933", "#332288", "#44AA99", "#999999",
)  # fmt: skip
# Of a line that marks a reference, such as zero or the score of chance.
REFERENCE_LINE: Any = {"color": "#555555", "lw": 0.8}
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9e9e9",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "hetbench",  # so that equal figures are equal files
    "text.parse_math": False,  # a gene's name may hold a dollar sign
}


def styled() -> AbstractContextManager[None]:
    import matplotlib as mpl

    return mpl.rc_context(STYLE)


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def panels(
    count: int = 1, *, columns: int = 3, height: float = 2.9, width: float = 0, **shared: Any
) -> tuple["Figure", list[Any]]:
    """A page-wide figure with `count` axes, in rows of at most `columns`."""
    from matplotlib.figure import Figure

    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = Figure(
        figsize=(width or (9 if count > 1 else 7.5), height * rows + 0.6), layout="constrained"
    )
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


def label_rows(ax: Any, names: Iterable[str], **font: Any) -> None:
    """Name the rows of a dot or bar plot, which lie at y = 0, 1, 2, ... from the top."""
    labels = list(names)
    ax.set_yticks(range(len(labels)), labels, **font)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.grid(False, axis="y")


def within_range(ax: Any, metric: MetricInfo, axis: str) -> None:
    """End the `x` or `y` axis where the metric's range does, with room for a dot. Call it last."""
    shown = getattr(ax, f"get_{axis}lim")()
    low, high = metric.within(shown)
    if low < high:
        room = 0.02 * (high - low)
        ax.set(**{f"{axis}lim": (max(shown[0], low - room), min(shown[1], high + room))})


def plain_log_axis(ax: Any, values: Any) -> None:
    """A logarithmic x axis that spans the values, with ticks such as 50, 100 and 200."""
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    ax.set_xscale("log")
    ax.xaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if max(values) < 100 * min(values) else (1,))
    )
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def swept_log_axis(ax: Any, values: Any) -> None:
    """A logarithmic x axis with ticks at the values that were tried, as many as have room."""
    plain_log_axis(ax, values)
    smallest, *others = sorted(set(values))
    room = (max(values) / smallest) ** (1 / _MOST_TICKS)
    ticks = [smallest]
    for value in others:
        if value >= ticks[-1] * room:
            ticks.append(value)
    ax.set_xticks(ticks)


def facets(
    rows: "DataFrame",
    keys: list[str],
    height: float = 2.7,
    columns: int = 0,
    words: Words | None = None,
    **shared: Any,
) -> tuple["Figure", list[tuple[Any, "DataFrame"]]]:
    """One titled panel for each combination of `keys`, with its rows. Axes are shared."""
    groups = list(rows.groupby(keys, sort=False, dropna=False)) if keys else [((), rows)]
    levels = rows[keys[-1]].nunique(dropna=False) if len(keys) > 1 else 3
    columns = columns or (levels if 2 <= levels <= 5 else 4)
    most_rows = max(int(_MOST_INCHES / height), 1)
    columns = max(columns, min(math.ceil(len(groups) / most_rows), _MOST_COLUMNS))
    shown = groups[: min(MOST_PANELS, most_rows * columns)]
    options = {"sharex": True, "sharey": True} | shared
    figure, axes = panels(len(shown), columns=columns, height=height, **options)
    for ax, (values, _) in zip(axes, shown, strict=True):
        title = capitalized((words or Words()).arm(dict(zip(keys, values, strict=True))))
        ax.set_title(
            textwrap.fill(
                title.replace(": ", ":\xa0"), 90 // min(columns, len(shown)), break_long_words=False
            )
        )
    if len(shown) < len(groups):
        figure.text(0.995, 0.005, f"The first {len(shown)} of {len(groups)} panels", ha="right")
    return figure, [(ax, own) for ax, (_, own) in zip(axes, shown, strict=True)]


def dot_panels(
    points: "DataFrame",
    keys: list[str],
    axis: str,
    reference: float | None = None,
    words: Words | None = None,
) -> "Figure":
    """A dot at `mean` per `row`, with a line from `low` to `high` and a pale bar from `q025` to
    `q975`. Rows take their color from the column `shade`, or else from their first word."""
    names = list(points["row"].unique())
    points = points if "shade" in points else points.assign(shade=points["row"].str.split().str[0])
    if points["shade"].nunique() > len(COLORS):  # colors that repeat would suggest groups
        points = points.assign(shade="")
    shades = list(points["shade"].unique())
    figure, cells = facets(
        points, keys, height=0.3 + 0.2 * len(names) + 0.3 * bool(keys), words=words
    )
    for ax, own in cells:
        y = [names.index(name) for name in own["row"]]
        colors = [color(shades.index(shade)) for shade in own["shade"]]
        ax.hlines(y, own["q025"], own["q975"], colors, lw=6, alpha=0.2)
        ax.hlines(y, own["low"], own["high"], colors, lw=1.6)
        ax.scatter(own["mean"], y, 18, colors, zorder=3)
        ax.grid(False, axis="y")
        if reference is not None:
            ax.axvline(reference, **REFERENCE_LINE)
    label_rows(cells[0][0], names)
    (figure.supxlabel if keys else cells[0][0].set_xlabel)(axis, fontsize=9)
    return figure


def heat_map(
    ax: Any, table: "DataFrame", colors: str, low: float, high: float, cell: str = "", bar: str = ""
) -> None:
    """Draw a labelled table. `cell` formats the numbers written in it; else it gets a color bar."""
    values = table.to_numpy(float)
    image = ax.imshow(values, colors, vmin=low, vmax=high, aspect="auto")
    ax.set_xticks(
        range(table.shape[1]),
        map(str, table.columns),
        rotation=45 if table.shape[1] <= 16 else 90,
        ha="right",
        rotation_mode="anchor",
        va="center",
    )
    ax.set_yticks(range(table.shape[0]), map(str, table.index))
    ax.tick_params(labelsize=8, length=0)
    ax.grid(False)
    if not cell:
        ax.figure.colorbar(image, ax=ax, label=bar, shrink=0.8)
        return
    for row, line in enumerate(values):
        for column, value in enumerate(line):
            dark = sum(image.cmap(image.norm(value))[:3]) < 1.4
            text = "" if math.isnan(value) else cell.format(value)
            ax.text(
                column, row, text, ha="center", va="center", size=7.5, color="w" if dark else "k"
            )


def with_steps_in_model(rows: "DataFrame") -> "DataFrame":
    """Name a model's own steps in its label, so that they do not put models in separate panels."""
    if OWN_STEPS_LABEL not in rows:
        return rows
    steps, models = rows[OWN_STEPS_LABEL].fillna("none"), rows["model"]
    named = models.where(steps == "none", models + " after " + steps)
    return rows.assign(**{"model": named, OWN_STEPS_LABEL: "none"})
