"""One figure per metric, for a sweep of any shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hetbench.core.inference.intervals import margin
from hetbench.core.plotting import (
    color,
    dot_panels,
    facets,
    label,
    legend,
    plain_log_axis,
    with_steps_in_model,
)
from hetbench.core.sweep import Finding, Sweep
from hetbench.reporting.tables import distinguishing

# What is compared within a panel, most telling first. Anything else separates panels.
_COMPARED = ("train", "validation", "estimator", "model", "test", "preprocessor")


def planned_rows(sweep: Sweep) -> pd.DataFrame:
    """The summary without the jobs that stand outside the grid."""
    outside = [index for index, job in enumerate(sweep.jobs) if job.purpose]
    return with_steps_in_model(sweep.summary[~sweep.summary["job"].isin(outside)])


def metric_figures(sweep: Sweep) -> Iterator[Finding]:
    observed = sweep.jobs[0].observed
    for name, rows in planned_rows(sweep).groupby("metric", sort=False):
        info, rows = sweep.manifest.metrics[name], _with_interval(rows[rows["n"] > 0], observed)
        if rows.empty:
            yield Finding(name, info.title, "No replicate has a defined score.")
            continue
        times = rows["time"].dropna().unique()
        rows, keys = without_idle(rows, distinguishing(sweep, rows) + ["time"] * (len(times) > 1))
        numeric = [
            k for k in keys if rows[k].dtype.kind in "fi" and rows[k].notna().all() and k != "seed"
        ]
        x = max(numeric, key=lambda key: rows[key].nunique(), default=None)
        inside, outside = divide(
            rows, [key for key in keys if key != x], most_series=4 if x else 20
        )
        title = info.title + (f" at time {times[0]:g}" if len(times) == 1 else "")
        text = _explanation(rows, observed, with_bars=not x)
        text += f" {info.direction.capitalize()} is better." if info.direction else ""
        inside = inside or ["model"]
        rows = rows.assign(row=series_names(rows, inside), shade=rows[inside[0]].map(label))
        figure = _lines(rows, x, inside, outside, title) if x else dot_panels(rows, outside, title)
        if {"train", "test"} <= set(inside):
            text += " Labels read training → test cohort."
        yield Finding(name, title, text, figure=figure)


def _with_interval(rows: pd.DataFrame, observed: bool) -> pd.DataFrame:
    """On real patients the luck of the splits is not drawn: it would be taken for an interval."""
    if observed:
        return rows.assign(low=rows["ci_low"], high=rows["ci_high"], q025=np.nan, q975=np.nan)
    reach = margin(rows["mcse"], rows["n"] - 1)
    return rows.assign(low=rows["mean"] - reach, high=rows["mean"] + reach)


def _explanation(rows: pd.DataFrame, observed: bool, with_bars: bool) -> str:
    if not observed:
        bars = " Pale bars span the middle 95% of the replicates." if with_bars else ""
        return f"Means, with 95% intervals for the Monte Carlo error.{bars}"
    if rows["low"].isna().all():
        return "Means."
    return "Means, with 95% intervals for the sampling of patients."


def without_idle(rows: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Drop what cannot affect this metric, such as the test cohort for a signature's size."""
    for key in [key for key in ("test", "preprocessor") if key in keys]:
        rest = [other for other in keys if other != key]
        fewer = rows.drop_duplicates([*rest, "metric"])
        if len(rows.drop_duplicates([*rest, "mean", "sd"])) == len(fewer):
            rows, keys = fewer, rest
    return rows, keys


def divide(rows: pd.DataFrame, keys: list[str], most_series: int) -> tuple[list[str], list[str]]:
    """The keys that make the series of a panel, and those that separate panels."""
    inside: list[str] = []
    for key in sorted(keys, key=lambda k: _COMPARED.index(k) if k in _COMPARED else len(_COMPARED)):
        series = len(rows.drop_duplicates([*inside, key]))
        if not inside or key == "estimator" or series <= most_series:
            inside.append(key)
    return inside, [key for key in keys if key not in inside]


def series_names(rows: pd.DataFrame, keys: list[str]) -> list[str]:
    def name(values: tuple[Any, ...]) -> str:
        terms = {
            key: value if isinstance(value, str) else f"{key.split('.')[-1]} = {label(value)}"
            for key, value in zip(keys, values, strict=True)
            if pd.notna(value)
        }
        if {"train", "test"} <= terms.keys():
            terms["train"] += f" → {terms.pop('test')}"
        if terms.get("estimator", "") == terms.get("validation"):
            del terms["estimator"]
        return ", ".join(terms.values()) or label(None)

    return [name(values) for values in rows[keys].itertuples(index=False, name=None)]


def _lines(rows: pd.DataFrame, x: str, inside: list[str], outside: list[str], title: str) -> Figure:
    count = len(rows.drop_duplicates([*outside, "metric"]))
    figure, cells = facets(rows, outside, height=3.2 if count <= 3 else 2.6 if count <= 9 else 1.9)
    dashed = inside == ["train", "test"]
    shades, tests = list(rows["shade" if dashed else "row"].unique()), list(rows["test"].unique())
    for ax, own in cells:
        for name, series in own.sort_values(x, kind="stable").groupby("row", sort=False):
            first = series.iloc[0]
            shade = color(shades.index(first["shade"] if dashed else name))
            dashes = ("-", "--", ":")[tests.index(first["test"]) % 3 * dashed]
            marker = "o" if len(series) <= 8 else ""
            ax.plot(series[x], series["mean"], dashes, color=shade, marker=marker, ms=3, label=name)
            ax.fill_between(series[x], series["low"], series["high"], color=shade, alpha=0.15, lw=0)
    ax, values = cells[0][0], np.sort(rows[x].unique())
    if x != "time" and values[0] > 0 and np.median(values) < values[-1] / 5:
        plain_log_axis(ax, values)
    elif len(values) <= 6 and count <= 3:
        ax.set_xticks(values, [label(float(value)) for value in values])
    figure.supxlabel(x, fontsize=9)
    figure.supylabel(title, fontsize=9)
    legend(figure)
    return figure
