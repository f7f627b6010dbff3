"""Nested-loop plots (Rücker and Schwarzer 2014): a whole factorial grid on one axis."""

import textwrap
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hetbench.core.plotting import color, legend
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import Words, capitalized
from hetbench.reporting.figures import divide, planned_rows, series_names
from hetbench.reporting.tables import distinguishing, without_idle

_MOST_SCENARIOS = 1000


def nested_loops(sweep: Sweep) -> Iterator[Finding]:
    """One for each scalar metric that has a direction, if three factors or more vary."""
    summary = planned_rows(sweep)
    for name, rows in summary[summary["n"] > 0].groupby("metric", sort=False):
        info = sweep.manifest.metrics[name]
        factors = [key for key in sweep.labels if rows[key].nunique(dropna=False) > 1]
        if len(factors) < 3 or not info.direction or rows["time"].nunique() > 1:
            continue
        rows, keys = without_idle(rows, distinguishing(sweep, rows))
        methods, loops = divide(rows, keys, most_series=4)
        loops.sort(key=lambda key: rows[key].nunique(dropna=False))
        possible = prod(rows[key].nunique(dropna=False) for key in loops)
        is_grid = loops and possible <= 2 * len(rows.drop_duplicates(loops))
        if is_grid and possible <= _MOST_SCENARIOS:
            title = sweep.words.metric(name, rows["time"].iloc[0])
            yield Finding(
                f"nested_loop_{name}",
                f"The whole grid: {title}",
                "Each step is one scenario, and each line one method's mean. The gray steps below "
                f"give the scenario's settings. {info.direction.capitalize()} is better.",
                figure=_figure(rows, methods, loops, title, sweep.words),
            )


def _figure(
    rows: pd.DataFrame, methods: list[str], loops: list[str], title: str, words: Words
) -> Figure:
    factors = [
        pd.factorize(rows[key], sort=rows[key].dtype.kind in "fi", use_na_sentinel=False)
        for key in loops
    ]
    scenarios, place = np.unique([codes for codes, _ in factors], axis=1, return_inverse=True)
    edges = np.arange(scenarios.shape[1] + 1)
    figure = Figure(figsize=(9, 4 + 0.5 * len(loops)), layout="constrained")
    axes: Any = figure.subplots(2, sharex=True, height_ratios=[3.3, 0.5 * len(loops)])
    rows = rows.assign(place=place.ravel(), series=series_names(rows, methods, words))
    for index, (name, own) in enumerate(rows.groupby("series", sort=False)):
        means = np.full(len(edges) - 1, np.nan)
        means[own["place"]] = own["mean"]
        width = max(2.2 - 0.4 * index, 0.9)  # so that equal lines do not hide each other
        axes[0].stairs(means, edges, baseline=None, color=color(index), lw=width, label=name)
    for row, (key, codes, (_, levels)) in enumerate(zip(loops, scenarios, factors, strict=True)):
        heights = -row + 0.5 * codes / (len(levels) - 1)
        axes[1].stairs(heights, edges, baseline=None, color="#666666", lw=1)
        shown = [words.value(key, level) for level in levels]
        shown = shown if len(shown) <= 10 else [*shown[:3], "…", shown[-1]]
        text = textwrap.shorten(f"{capitalized(words.key(key))}: {'; '.join(shown)}", 135)
        axes[1].text(0, 0.56 - row, text, size=8, va="bottom")
    axes[0].set(ylabel=capitalized(title), xticks=[], xlim=(0, edges[-1]))
    axes[1].set_ylim(0.9 - len(loops), 1)
    axes[1].axis("off")
    legend(figure)
    return figure
