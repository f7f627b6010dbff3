"""Forest plots: an estimate and its interval per row, with the figures printed beside them."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from hetbench.core.inference.frozen import POOLED
from hetbench.core.plotting import REFERENCE_LINE, color, label_rows, panels, plain_log_axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NEW_STUDY = "Prediction interval"


class Panel(NamedTuple):
    """`rows` has a `study`, `n`, `events`, an `estimate`, and the ends of its intervals."""

    title: str
    rows: pd.DataFrame
    reference: float | None = None
    log: bool = False


def with_interval(row: Any) -> str:
    if math.isnan(row.estimate):
        return "–"
    ends = "" if math.isnan(row.ci_low) else f" ({span(row.ci_low, row.ci_high)})"
    return _number(row.estimate) + ends


def span(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}"


def forest(shown: list[Panel]) -> "Figure":
    """The panels side by side. The first names the rows, and gives their sizes."""
    first = shown[0].rows
    lines = [*first["study"]]
    if any(_pooled(panel.rows)["pi_low"].notna().any() for panel in shown):
        lines.append(_NEW_STUDY)
    figure, axes = panels(
        len(shown), height=0.25 + 0.23 * len(lines), width=2.4 + 3.5 * len(shown), sharey=True
    )
    for ax, panel in zip(axes, shown, strict=True):
        _draw(ax, panel, lines)
    labels = [f"{_label(row.study)}  ({row.events}/{row.n})" for row in first.itertuples()]
    label_rows(axes[0], labels + lines[len(labels) :])
    _heading(axes[0], "(events/patients)", 0, "right")
    return figure


def _draw(ax: Any, panel: Panel, lines: list[str]) -> None:
    rows = panel.rows
    largest = rows.loc[rows["study"] != POOLED, "events"].max() or 1
    ax.axvline(panel.reference or np.nan, **REFERENCE_LINE)
    for row in rows.itertuples():
        y = lines.index(row.study)
        _print(ax, y, with_interval(row), bold=row.study == POOLED)
        if row.study != POOLED:
            ax.plot([row.ci_low, row.ci_high], [y, y], color=color(0), lw=1.2)
            ax.plot(row.estimate, y, "s", color=color(0), ms=3 + 4 * (row.events / largest) ** 0.5)
            continue
        corners = [row.ci_low, row.estimate, row.ci_high, row.estimate]
        ax.fill(corners, [y, y - 0.35, y, y + 0.35], color="#222222", lw=0)
        if not math.isnan(row.pi_low):
            ax.plot([row.pi_low, row.pi_high], [y + 1, y + 1], color=color(1), lw=3.5)
            _print(ax, y + 1, span(row.pi_low, row.pi_high))
    if panel.reference == 0.5:  # a share of pairs
        ax.set_xlim(np.clip(ax.get_xlim(), 0, 1))
    if panel.log:
        ends = rows[["estimate", "ci_low", "ci_high", "pi_low", "pi_high"]].to_numpy().ravel()
        _ratio_axis(ax, np.append(ends[ends > 0], 1))
    ax.set_xlabel(panel.title)
    ax.grid(False, axis="y")
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    _heading(ax, "Estimate (95% CI)", 1.03, "left")


def _ratio_axis(ax: Any, values: np.ndarray) -> None:
    plain_log_axis(ax, values)
    ax.set_xlim(min(values.min() / 1.1, 0.48), max(values.max() * 1.1, 2.1))


def _print(ax: Any, y: float, text: str, bold: bool = False) -> None:
    weight = "bold" if bold else "normal"
    ax.text(1.03, y, text, transform=ax.get_yaxis_transform(), va="center", size=8, weight=weight)


def _heading(ax: Any, text: str, x: float, side: str) -> None:
    ax.text(x, 1, text, transform=ax.transAxes, ha=side, va="bottom", size=8, color="#555555")


def _pooled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["study"] == POOLED]


def _label(study: str) -> str:
    return "Pooled" if study == POOLED else study


def _number(value: float) -> str:
    return f"{value:.2f}".replace("-", "−") if abs(value) < 100 else f"{value:.3g}"
