"""One figure per metric, for a sweep of any shape."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hetbench.core.follow_up import PER_YEAR
from hetbench.core.inference.intervals import margin
from hetbench.core.plotting import (
    MOST_DOTS,
    color,
    dot_panels,
    facets,
    legend,
    swept_log_axis,
    with_steps_in_model,
    within_range,
)
from hetbench.core.sweep import Finding, MetricInfo, Sweep
from hetbench.core.words import Words, capitalized, glossary, label
from hetbench.reporting.tables import distinguishing, number, without_idle

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What is compared within a panel, most telling first. Anything else separates panels.
_COMPARED = ("model", "train", "validation", "estimator", "test", "preprocessor")
_MOST_LINES = 10
_MOST_BANDS = 6  # more would hide each other
_MOST_PANELS_AT_A_GLANCE = 12
_ROUNDING = 1e-12


def planned_rows(sweep: Sweep) -> pd.DataFrame:
    """The summary without the jobs that stand outside the grid."""
    outside = [index for index, job in enumerate(sweep.jobs) if job.purpose]
    return with_steps_in_model(sweep.summary[~sweep.summary["job"].isin(outside)])


def metric_figures(sweep: Sweep) -> Iterator[Finding]:
    for name, rows in planned_rows(sweep).groupby("metric", sort=False):
        yield _finding(sweep, name, rows[rows["n"] > 0])


def _finding(sweep: Sweep, name: str, rows: pd.DataFrame) -> Finding:
    info, words, times = sweep.manifest.metrics[name], sweep.words, rows["time"].dropna().unique()
    title = capitalized(words.metric(name, times[0] if len(times) == 1 else math.nan))
    if rows.empty:
        return Finding(name, title, "No replicate has a defined score.")
    if info.high is not None:  # a score in a small test set can overshoot
        info = replace(info, high=max(info.high, rows["mean"].max()))
    text = [glossary()["measures"].get(name, "")]
    if info.direction:
        text.append(f"{info.direction.capitalize()} is better.")
    rows, constants = _without_constants(_with_interval(rows, sweep.jobs[0].observed, info))
    text += [
        f"With {words.value('model', m)} it is always {number(v)}." for m, v in constants.items()
    ]
    if len(rows) < 2 and rows["low"].isna().all():  # a lone dot says less than its number
        return Finding(name, title, " ".join(text).strip())
    keys = distinguishing(sweep, rows)
    rows, keys = without_idle(rows, [*keys, "time"] if len(times) > 1 else keys)
    x, inside, outside = _arrangement(rows, keys)
    rows = rows.assign(row=series_names(rows, inside, words), shade=rows[inside[0]].map(label))
    if x:
        if rows["row"].nunique() > _MOST_BANDS:
            rows = rows.assign(low=np.nan, high=np.nan)
        figure = _lines(rows, x, inside, outside, title, words)
    else:
        figure = dot_panels(_leading(rows, info, text), outside, title, words=words)
    for ax in figure.axes:
        for value in set(constants.values()):
            (ax.axhline if x else ax.axvline)(value, color="#777777", lw=0.8, ls="--")
    within_range(figure.axes[0], info, "y" if x else "x")
    text.append(_explanation(rows, sweep.jobs[0].observed, with_bars=not x))
    if {"train", "test"} <= set(inside):
        text.append("Labels read training → test cohort.")
    return Finding(name, title, " ".join(text).strip(), figure=figure)


def _with_interval(rows: pd.DataFrame, observed: bool, info: MetricInfo) -> pd.DataFrame:
    """On real patients the luck of the splits is not drawn: it would be taken for an interval."""
    if observed:
        return rows.assign(low=rows["ci_low"], high=rows["ci_high"], q025=np.nan, q975=np.nan)
    reach = margin(rows["mcse"], rows["n"] - 1)
    return rows.assign(
        low=info.within(rows["mean"] - reach), high=info.within(rows["mean"] + reach)
    )


def _without_constants(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, float]]:
    """Set aside the models whose score never varies, such as a baseline's concordance of 0.5."""
    constants = {}
    for model, own in rows.groupby("model", sort=False):
        values = own[["mean", "low", "high"]].stack().dropna()
        is_steady = np.ptp(values) < _ROUNDING and not (own["sd"] > _ROUNDING).any()
        if is_steady and max(len(values), own["n"].max()) > 1:
            constants[model] = float(own["mean"].iloc[0])
    return rows[~rows["model"].isin(constants)], constants


def _arrangement(rows: pd.DataFrame, keys: list[str]) -> tuple[str | None, list[str], list[str]]:
    """The key along the x axis, if lines suit; the keys of series; and those of panels."""
    numeric = [
        k for k in keys if rows[k].dtype.kind in "fi" and rows[k].notna().all() and k != "seed"
    ]
    inside, outside = _dot_arrangement(rows, keys)
    if x := max(numeric, key=lambda key: rows[key].nunique(), default=None):
        lines, panels = divide(rows, [key for key in keys if key != x], most_series=4)
        most_panels = max(_MOST_PANELS_AT_A_GLANCE, _count(rows, outside))
        most_lines = _MOST_LINES if rows[x].nunique() > 3 else _MOST_BANDS
        if _count(rows, lines) <= most_lines and _count(rows, panels) <= most_panels:
            return x, lines or ["model"], panels
    return None, inside or ["model"], outside


def _dot_arrangement(rows: pd.DataFrame, keys: list[str]) -> tuple[list[str], list[str]]:
    """If there would be many panels, such as one per study, those become the rows instead."""
    inside, outside = divide(rows, keys, most_series=20)
    if _count(rows, outside) > _MOST_PANELS_AT_A_GLANCE:
        longest = max(keys, key=lambda key: rows[key].nunique())
        others = [key for key in keys if key != longest]
        if rows[longest].dtype.kind not in "fi" and _count(rows, others) < _count(rows, outside):
            return [longest], others
    return inside, outside


def _count(rows: pd.DataFrame, keys: list[str]) -> int:
    return len(rows.drop_duplicates([*keys, "metric"]))


def _leading(rows: pd.DataFrame, info: MetricInfo, text: list[str]) -> pd.DataFrame:
    """As many series as a figure holds. `text` is told if that is not all."""
    means = rows.groupby("row", sort=False)["mean"].mean()
    if len(means) <= MOST_DOTS:
        return rows
    end = "lowest" if info.direction == "lower" else "highest"
    kept = means.sort_values(ascending=end == "lowest").index[:MOST_DOTS]
    text.append(f"The figure has the {MOST_DOTS} {end} of {len(means)}; the table has all.")
    return rows.set_index("row").loc[kept].reset_index()


def _explanation(rows: pd.DataFrame, observed: bool, with_bars: bool) -> str:
    if rows["low"].isna().all():
        return "The figure shows only the means; see the table for more."
    marks = "Dots are means, and lines" if with_bars else "Lines are means, and bands"
    if observed:
        return f"{marks} their 95% intervals for the sampling of patients."
    bars = " Pale bars span the middle 95% of the replicates." if with_bars else ""
    return f"{marks} their 95% intervals for the Monte Carlo error.{bars}"


def divide(rows: pd.DataFrame, keys: list[str], most_series: int) -> tuple[list[str], list[str]]:
    """The keys that make the series of a panel, and those that separate panels."""
    inside: list[str] = []
    for key in sorted(keys, key=lambda k: _COMPARED.index(k) if k in _COMPARED else len(_COMPARED)):
        wanted = [key, *(other for other in keys if _owner(rows, other) == key)]
        is_free = _owner(rows, key) not in keys
        if is_free and (not inside or _count(rows, [*inside, *wanted]) <= most_series):
            inside += wanted
    return inside, [key for key in keys if key not in inside]


def _owner(rows: pd.DataFrame, key: str) -> str | None:
    """The key that this one is part of, and goes with: a validation's estimator, or a setting
    that only some models have. Apart, they would give a baseline panels of its own."""
    if key == "estimator":
        return "validation"
    return key.partition(".")[0] if "." in key and rows[key].isna().any() else None


def series_names(rows: pd.DataFrame, keys: list[str], words: Words) -> list[str]:
    labels = rows[keys].to_dict("records") if keys else [{}] * len(rows)
    return [capitalized(words.arm(own)) or label(None) for own in labels]


def _lines(
    rows: pd.DataFrame, x: str, inside: list[str], outside: list[str], title: str, words: Words
) -> "Figure":
    count, axis = _count(rows, outside), words.key(x)
    names = [words.value(x, value) for value in np.sort(rows[x].unique())]
    if x == "time" and words.time_unit and rows[x].max() > 1.5 * PER_YEAR[words.time_unit]:
        rows, axis = rows.assign(time=rows[x] / PER_YEAR[words.time_unit]), "time (years)"
    height = 3.2 if count <= 3 else 2.6 if count <= 9 else 1.9
    figure, cells = facets(rows, outside, height=height, words=words)
    dashed = inside == ["train", "test"]
    shades, tests = list(rows["shade" if dashed else "row"].unique()), list(rows["test"].unique())
    for ax, own in cells:
        for name, series in own.sort_values(x, kind="stable").groupby("row", sort=False):
            first = series.iloc[0]
            shade = color(shades.index(first["shade"] if dashed else name))
            dashes = ("-", "--", ":")[tests.index(first["test"]) % 3] if dashed else "-"
            marker = "o" if len(series) <= 8 else ""
            ax.plot(series[x], series["mean"], dashes, color=shade, marker=marker, ms=3, label=name)
            ax.fill_between(series[x], series["low"], series["high"], color=shade, alpha=0.15, lw=0)
    ax, values = cells[0][0], np.sort(rows[x].unique())
    if x != "time" and values[0] > 0 and np.median(values) < values[-1] / 5:
        swept_log_axis(ax, values)
    elif x == "time" and words.time_unit and len(values) <= 3 and count <= 4:
        ax.set_xticks(values, names)
        axis = "time"
    elif x != "time" and len(values) <= 6 and count <= 4:
        ax.set_xticks(values, [label(float(value)) for value in values])
    figure.supxlabel(capitalized(axis), fontsize=9)
    figure.supylabel(title, fontsize=9)
    legend(figure)
    return figure
