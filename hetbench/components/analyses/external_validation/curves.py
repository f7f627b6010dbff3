"""Figures with a panel per study: outcome by risk group, calibration, and ROC curves."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy import ndarray

from hetbench.components.analyses.external_validation.forest import with_interval
from hetbench.components.analyses.external_validation.validated import Study, Validated
from hetbench.components.analyses.naming import axis_unit
from hetbench.core.cohort import Outcome
from hetbench.core.inference.frozen import POOLED
from hetbench.core.plotting import MOST_PANELS, color, legend, panels
from hetbench.numerics.bands import incidence_band

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP_COLORS = {2: (0, 1), 3: (0, 4, 1), 4: (0, 2, 4, 1)}
_MOST_CALIBRATION_GROUPS = 10
_PATIENTS_PER_POINT = 25


def survival_curves(model: Validated, ratios: pd.DataFrame) -> "Figure":
    """`ratios` has the highest group's hazard ratio against the lowest, by study."""
    from matplotlib.ticker import MaxNLocator

    competing = model.outcome.kind == "competing"
    times = np.concatenate([study.outcome.value for study in model.studies.values()])
    unit, per_tick = axis_unit(model.outcome.unit, end := np.quantile(times, 0.95))
    ticks = np.array(MaxNLocator(5, steps=[1, 2, 3, 5, 10]).tick_values(0, end / per_tick))
    figure, cells = _grid(model, 2.5 + 0.15 * model.groups)
    for ax, name, studies in cells:
        outcome = _joined(studies)
        group = np.concatenate([model.group_of(study) for study in studies])
        _at_risk(ax, 0, ticks[:1], ["At risk"], "#555555")
        for level, shade in enumerate(map(color, _GROUP_COLORS[model.groups])):
            time, status = outcome.value[group == level] / per_tick, outcome.status[group == level]
            _at_risk(ax, level + 1, ticks, [np.sum(time >= tick) for tick in ticks], shade)
            if len(time):
                label = f"{model.group_names[level].replace('_', ' ').capitalize()} risk"
                _curve(ax, time, status, competing, shade, label)
        ax.set(xticks=ticks, xlim=(-0.04 * ticks[-1], 1.04 * ticks[-1]), ylim=(0, 1.02))
        ax.set_title(f"{ax.get_title()}\n{'sHR' if competing else 'HR'} {_figures(ratios, name)}")
    figure.supxlabel(f"Time ({unit})" if unit else "Time", fontsize=9)
    figure.supylabel("Cumulative incidence" if competing else "Event-free survival", fontsize=9)
    legend(figure)
    return figure


def calibration_plots(model: Validated, slopes: pd.DataFrame) -> "Figure":
    figure, cells = _grid(model, 2.5)
    for ax, name, studies in cells:
        outcome, risk = _joined(studies), np.concatenate([study.last_risk for study in studies])
        count = np.clip(len(risk) // _PATIENTS_PER_POINT, 2, _MOST_CALIBRATION_GROUPS)
        # Equal predictions stay together, whatever the order of the file.
        group = np.quantile(risk, np.arange(1, count) / count).searchsorted(risk)
        for rows in (group == level for level in np.unique(group)):
            observed, low, high = _observed(outcome.take(rows), model.times)
            ax.plot([risk[rows].mean()] * 2, [low, high], color=color(0), lw=1)
            ax.plot(risk[rows].mean(), observed, "o", color=color(0), ms=4, clip_on=False)
        counts, edges = np.histogram(risk, 50, (0, 1))
        ax.stairs(0.08 * counts / counts.max(initial=1), edges, fill=True, color="#bbbbbb")
        _unit_square(ax, f"Slope {_figures(slopes, name)}")
    when = f" by {model.when(model.times[-1])}" if model.times else ""
    figure.supxlabel(f"Predicted risk{when}", fontsize=9)
    figure.supylabel(f"Observed risk{when}", fontsize=9)
    return figure


def roc_curves(model: Validated, areas: pd.DataFrame) -> "Figure":
    """The panel of all studies has a curve for each: their scores need not be comparable."""
    from sklearn.metrics import roc_curve

    figure, cells = _grid(model, 2.5)
    for ax, name, studies in cells:
        for study in studies:
            case = study.outcome.event
            if case.any() and not case.all():
                ax.plot(
                    *roc_curve(case, study.score)[:2], color=color(0), lw=1.4 / len(studies) ** 0.3
                )
                if name != POOLED:
                    high = model.group_of(study) == model.groups - 1
                    ax.plot(high[~case].mean(), high[case].mean(), "o", color=color(1), ms=5)
        _unit_square(ax, f"AUC {_figures(areas, name)}")
    figure.supxlabel("1 − specificity", fontsize=9)
    figure.supylabel("Sensitivity", fontsize=9)
    return figure


def _grid(
    model: Validated, height: float
) -> tuple["Figure", Iterator[tuple[Any, str, list[Study]]]]:
    """Titled axes: one for all studies together, if there are several, and one for each."""
    shown = {name: [study] for name, study in list(model.studies.items())[: MOST_PANELS - 1]}
    if len(shown) > 1:
        shown = {POOLED: list(model.studies.values())} | shown
    columns = 2 if len(shown) == 4 else min(len(shown), 3 if len(shown) < 10 else 4)
    figure, axes = panels(
        len(shown),
        columns=columns,
        height=height + (0.8 if columns < 3 else 0),
        width=min(1 + 3.2 * columns, 9.6),
        sharey=True,
    )
    figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.08)
    for ax, name in zip(axes, shown, strict=True):
        ax.set_title(f"All {len(model.studies)} studies" if name == POOLED else name)
    return figure, zip(axes, shown, shown.values(), strict=True)


def _joined(studies: list[Study]) -> Outcome:
    values = np.concatenate([study.outcome.value for study in studies])
    statuses = np.concatenate([study.outcome.status for study in studies])
    return Outcome(studies[0].outcome.kind, values, statuses)


def _figures(table: pd.DataFrame, study: str) -> str:
    return next(map(with_interval, table[table["study"] == study].itertuples()), "–")


def _curve(ax: Any, time: ndarray, status: ndarray, rising: bool, shade: str, label: str) -> None:
    band = incidence_band(time, status)
    lines = np.array([band.incidence, band.low, band.high])
    middle, *limits = lines if rising else 1 - lines
    ax.step(band.times, middle, where="post", color=shade, label=label, lw=1.3)
    ax.fill_between(band.times, *limits, step="post", color=shade, alpha=0.15, lw=0)
    lost = np.isin(band.times, time[status == 0])
    if lost.sum() <= 100:  # more marks would only thicken the line
        ax.plot(band.times[lost], middle[lost], "|", color=shade, ms=4, mew=0.7)


def _at_risk(ax: Any, line: int, ticks: ndarray, cells: list[Any], shade: str) -> None:
    for tick, cell in zip(ticks, cells, strict=True):
        ax.annotate(
            str(cell), (tick, 0), (0, -26 - 10 * line), ax.get_xaxis_transform(), "offset points",
            ha="center", size=7.5, color=shade,
        )  # fmt: skip


def _observed(outcome: Outcome, times: tuple[float, ...]) -> tuple[float, float, float]:
    """The share with the event, and its 95% limits."""
    from scipy.stats import binomtest

    if times:
        band = incidence_band(outcome.value, outcome.status).at(times[-1])
        if math.isnan(band.incidence) or 0 < band.incidence < 1:
            return float(band.incidence), float(band.low), float(band.high)
        # With no event, or nothing else, the curve has no variance; those still known count.
        known = (outcome.status > 0) | (outcome.value >= times[-1])
        cases = (outcome.event & (outcome.value <= times[-1]))[known]
    else:
        cases = outcome.event
    limits = binomtest(int(cases.sum()), len(cases)).proportion_ci(method="wilson")
    return float(cases.mean()), limits.low, limits.high


def _unit_square(ax: Any, subtitle: str) -> None:
    ax.plot([0, 1], [0, 1], color="#888888", lw=0.8, zorder=1)
    ax.set(xlim=(0, 1), ylim=(0, 1.01), box_aspect=1)
    ax.set_title(f"{ax.get_title()}\n{subtitle}")
