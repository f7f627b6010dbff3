"""One figure per metric, for a sweep of any shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from scipy.special import stdtrit

from hetbench.core.plotting import color, legend, panels
from hetbench.core.sweep import Finding, Sweep
from hetbench.reporting.tables import distinguishing, label

_MOST_PANELS = 24
# What is compared within a panel, most telling first. Anything else separates panels.
_COMPARED = ("train", "validation", "estimator", "model", "preprocessor", "test")


def metric_figures(sweep: Sweep) -> Iterator[Finding]:
    for name, rows in sweep.summary.groupby("metric", sort=False):
        info, rows = sweep.manifest.metrics[name], _with_interval(rows[rows["n"] > 0])
        if rows.empty:
            yield Finding(name, info.title, "No replicate has a defined score.")
            continue
        keys = distinguishing(sweep, rows) + ["time"] * (rows["time"].nunique() > 1)
        rows, keys = _without_idle(rows, keys)
        numeric = [key for key in keys if rows[key].dtype.kind in "fi" and key != "seed"]
        x = max(numeric, key=lambda key: rows[key].nunique(), default=None)
        inside, outside = _divide(rows, [key for key in keys if key != x], 10 if x else 20)
        facets = _groups(rows, outside, named=True)
        shown = dict(list(facets.items())[:_MOST_PANELS])
        title = info.title + (
            f" at time {rows['time'].iloc[0]:g}" if rows["time"].nunique() == 1 else ""
        )
        figure = _lines(shown, x, inside, title) if x else _dots(shown, inside or ["model"], title)
        patients = rows["ci_low"].notna().any()
        text = f"Means, with 95% intervals for {'the sampling of patients' if patients else 'the Monte Carlo error'}."
        text += "" if x else " Pale bars span the middle 95% of the replicates."
        text += f" {info.direction.capitalize()} is better." if info.direction else ""
        text += f" The first {len(shown)} of {len(facets)} panels." * (len(shown) < len(facets))
        yield Finding(name, title, text, figure=figure)


def _with_interval(rows: pd.DataFrame) -> pd.DataFrame:
    margin = stdtrit(rows["n"] - 1, 0.975) * rows["mcse"]
    low, high = (
        rows["ci_low"].fillna(rows["mean"] - margin),
        rows["ci_high"].fillna(rows["mean"] + margin),
    )
    return rows.assign(low=low, high=high)


def _without_idle(rows: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Drop what cannot affect this metric, such as the test cohort for a signature's size."""
    for key in [key for key in ("test", "preprocessor") if key in keys]:
        rest = [other for other in keys if other != key]
        if (
            len(rows.drop_duplicates([*rest, "mean", "sd"]))
            == len(rows.drop_duplicates([*rest, "metric"]))
            < len(rows)
        ):
            rows, keys = rows.drop_duplicates([*rest, "metric"]), rest
    return rows, keys


def _divide(rows: pd.DataFrame, keys: list[str], most: int) -> tuple[list[str], list[str]]:
    """The keys that make up to `most` series in a panel, and those that separate panels."""
    inside: list[str] = []
    for key in sorted(keys, key=lambda k: _COMPARED.index(k) if k in _COMPARED else len(_COMPARED)):
        series = len(rows.drop_duplicates([*inside, key]))
        free = bool(inside) and series == len(rows.drop_duplicates(inside))
        if not inside or free or series <= (most if most > 10 or key == "estimator" else 4):
            inside.append(key)
    return inside, [key for key in keys if key not in inside]


def _groups(rows: pd.DataFrame, keys: list[str], named: bool = False) -> dict[str, pd.DataFrame]:
    if not keys:
        return {"": rows}
    return {
        _name(keys, values, named): group
        for values, group in rows.groupby(keys, sort=False, dropna=False)
    }


def _name(keys: list[str], values: tuple[Any, ...], named: bool) -> str:
    terms = {
        key: f"{key.split('.')[-1]}: {label(v)}" if named or not isinstance(v, str) else v
        for key, v in zip(keys, values, strict=True)
    }
    if not named and {"train", "test"} <= terms.keys():
        terms["train"] += f" → {terms.pop('test')}"
    if terms.get("estimator", "") == terms.get("validation"):
        del terms["estimator"]
    return ("\n" if named else ", ").join(terms.values())


def _lines(facets: dict[str, pd.DataFrame], x: str, keys: list[str], title: str) -> Figure:
    figure, axes = panels(
        len(facets), height=2.7 if len(facets) > 3 else 3.2, sharex=True, sharey=True
    )
    everything = pd.concat(facets.values())
    names = list(_groups(everything, keys))
    # With two keys, the second is told by the dashes.
    firsts = list(_groups(everything, keys[:1]))
    by_dashes = keys[-1:] == ["test"] and len(keys) == 2
    for ax, (facet, rows) in zip(axes, facets.items(), strict=True):
        for name, series in _groups(rows, keys).items():
            series, shade, dashes = series.sort_values(x), color(names.index(name)), "-"
            if by_dashes:
                shade = color(firsts.index(next(iter(_groups(series, keys[:1])))))
                position = list(everything["test"].unique()).index(series["test"].iloc[0])
                dashes = ("-", "--", ":")[position % 3]
            marker = "o" if len(series) <= 8 else ""
            ax.plot(
                series[x], series["mean"], dashes, color=shade, marker=marker, ms=3.5, label=name
            )
            ax.fill_between(series[x], series["low"], series["high"], color=shade, alpha=0.15, lw=0)
        ax.set_title(facet)
    values = np.sort(everything[x].unique())
    if x != "time" and values[0] > 0 and np.median(values) < values[-1] / 5:
        axes[0].set_xscale("log")
        axes[0].xaxis.set_major_formatter(ScalarFormatter())
        axes[0].xaxis.set_minor_formatter(NullFormatter())
    if len(values) <= 6:
        axes[0].set_xticks(values, [label(float(value)) for value in values])
    figure.supxlabel(x, fontsize=9)
    figure.supylabel(title, fontsize=9)
    legend(figure, _heading(keys))
    return figure


def _dots(facets: dict[str, pd.DataFrame], keys: list[str], title: str) -> Figure:
    everything = pd.concat(facets.values())
    names, firsts = list(_groups(everything, keys)), list(everything[keys[0]].unique())
    height = 0.3 + 0.24 * len(names) + 0.3 * (len(facets) > 1)
    figure, axes = panels(len(facets), height=height, sharex=True, sharey=True)
    for ax, (facet, rows) in zip(axes, facets.items(), strict=True):
        groups = _groups(rows, keys)
        points = pd.concat([group.iloc[:1] for group in groups.values()])
        y = [names.index(name) for name in groups]
        shades = [color(firsts.index(value)) for value in points[keys[0]]]
        ax.hlines(y, points["q025"], points["q975"], shades, lw=7, alpha=0.2)
        ax.hlines(y, points["low"], points["high"], shades, lw=1.6)
        ax.scatter(points["mean"], y, 22, shades, zorder=3)
        ax.set_title(facet)
        ax.grid(False, axis="y")
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    figure.supxlabel(title, fontsize=9)
    if keys[:1] == ["train"] and "test" in keys:
        figure.suptitle(_heading(keys), x=0.01, ha="left", fontsize=9, color="#555555")
    return figure


def _heading(keys: list[str]) -> str:
    return _name(keys, tuple(key.split(".")[-1] for key in keys), named=False)
