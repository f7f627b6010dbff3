"""Plots of held-out predictions.

A patient counts once for each fit that left them out, and is grouped among that fit's test
patients. Their mean prediction would be that of an ensemble, which nobody scored or will use.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.held_out import (
    TEST_SET,
    life_table,
    observed,
    outcome_of,
    unit_of,
)
from hetbench.components.analyses.jobs import is_refitted
from hetbench.components.analyses.naming import axis_unit, job_words, panel_title
from hetbench.components.analyses.scores import add_labels
from hetbench.core.component import Folds, component
from hetbench.core.contracts import Analysis
from hetbench.core.follow_up import describe_time
from hetbench.core.inference.estimates import HALF
from hetbench.core.inference.intervals import interval_from_halves
from hetbench.core.inference.scales import Scale
from hetbench.core.plotting import color, legend, panels
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_PANELS = 12
_RISKS = (("low", 0), ("middle", 4), ("high", 1))  # with their colors


@component("analysis", "held_out_plots")
class HeldOutPlots(Analysis):
    """Calibration, and survival by risk group, from the predictions that the validation scored.

    groups: of the calibration plot. The survival plot has three.
    """

    groups: Folds = 5

    reads = {"predictions"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        jobs: dict[int, DataFrame] = {}
        drawable = 0
        for job, rows in sweep.by_job("predictions"):
            if is_refitted(sweep.jobs[job]) and rows["rank"].nunique() > 1:
                drawable += 1
                jobs |= {job: rows} if drawable <= _MOST_PANELS else {}
        cut = f" Shown are {len(jobs)} of {drawable} jobs." if drawable > len(jobs) else ""
        for finding in self._plots(sweep, jobs):
            yield replace(finding, text=finding.text + cut)

    def _plots(self, sweep: Sweep, jobs: dict[int, "DataFrame"]) -> Iterator[Finding]:
        if calibrated := {job: own for job, own in jobs.items() if own["expected"].notna().any()}:
            yield self._calibration(sweep, calibrated)
        if timed := {job: own for job, own in jobs.items() if own["horizon"].notna().any()}:
            yield _risk_groups({job_words(sweep, job): own for job, own in timed.items()})

    def _calibration(self, sweep: Sweep, jobs: dict[int, "DataFrame"]) -> Finding:
        import pandas as pd

        gaps = {
            job: self._gaps(rows) for job, rows in sweep.by_job(HALF + "predictions") if job in jobs
        }
        figure, axes = panels(len(jobs), height=2.5, sharex=True, sharey=True)
        tables = []
        for ax, (job, rows) in zip(axes, jobs.items(), strict=True):
            points = self._points(rows, gaps.get(job, np.empty((self.groups, 0))))
            ax.vlines(points["expected"], points["low"], points["high"], color(0), lw=1.2)
            ax.plot(points["expected"], points["observed"], "o", color=color(0), ms=4)
            ax.axline((points["expected"].mean(),) * 2, slope=1, color="#888888", lw=0.8)
            ax.set_title(panel_title(job_words(sweep, job)))
            tables.append(add_labels(points, sweep, job))
        if outcome_of(rows).kind != "continuous":
            ax.set(xlim=np.clip(ax.get_xlim(), 0, 1), ylim=np.clip(ax.get_ylim(), 0, 1))
        horizon = rows["horizon"].iloc[0]
        when = " outcome" if outcome_of(rows).kind == "continuous" else " risk"
        when += f" by {describe_time(horizon, unit_of(rows))}" if np.isfinite(horizon) else ""
        figure.supxlabel(f"Predicted{when}", fontsize=9)
        figure.supylabel(f"Observed{when}", fontsize=9)
        text = (
            "Each fit's test patients in equal groups by prediction, with 95% intervals for the "
            "sampling of patients. On the line, predictions are right on average."
        )
        table = pd.concat(tables, ignore_index=True)
        return Finding("calibration", "Calibration", text, table, figure, private=True)

    def _points(self, rows: "DataFrame", gaps: ndarray) -> "DataFrame":
        import pandas as pd

        # Only a continuous outcome's prediction is the score itself.
        ends = Scale() if rows["expected"].equals(rows["score"]) else Scale(0, 1)
        rows, points = rows.dropna(subset="expected"), []
        groups = _groups(rows, "expected", TEST_SET, self.groups)
        for group in np.unique(groups):
            own = rows[groups == group]
            seen = observed(own)
            # The error is that of a gap, which a logit of the observed risk would distort.
            low, high = np.clip(interval_from_halves(seen, gaps[group])[:2], *ends)
            points.append((group + 1, own["expected"].mean(), seen, low, high))
        return pd.DataFrame(points, columns=["group", "expected", "observed", "low", "high"])

    def _gaps(self, rows: "DataFrame") -> ndarray:
        """Observed less expected, shape (groups, halves)."""
        gaps = np.full((self.groups, 2 * (rows["replicate"].max() // 2 + 1)), np.nan)
        rows = rows[[*TEST_SET, "expected", "horizon", "outcome", "status"]]
        rows = rows.dropna(subset="expected")
        rows = rows.assign(group=_groups(rows, "expected", TEST_SET, self.groups))
        for place, own in rows.groupby(["group", "replicate"]):
            gaps[place] = observed(own) - own["expected"].mean()
        return gaps


def _groups(rows: "DataFrame", column: str, within: list[str], count: int) -> ndarray:
    """From 0 for the lowest values. Ties share a group."""
    values = rows.groupby(within)[column]
    return ((values.rank() - 0.5) / values.transform("size") * count).to_numpy(int)


def _risk_groups(jobs: dict[str, "DataFrame"]) -> Finding:
    figure, axes = panels(len(jobs), height=2.5, sharex=True, sharey=True)
    competing = any(rows["status"].max() > 1 for rows in jobs.values())
    first = next(iter(jobs.values()))
    unit, length = axis_unit(unit_of(first), first["outcome"].max())
    for ax, (name, rows) in zip(axes, jobs.items(), strict=True):
        third = _groups(rows, "score", [*TEST_SET, "study"], len(_RISKS))
        for level, (risk, shade) in enumerate(_RISKS):
            if len(group := rows[third == level]):
                times, incidence = life_table(group).incidence()
                curve = incidence if competing else 1 - incidence
                ax.step(
                    np.append(0, times) / length,
                    curve,
                    where="post",
                    c=color(shade),
                    label=f"{risk} risk",
                )
        ax.set(title=panel_title(name), ylim=(0, 1))
    figure.supxlabel(f"Time ({unit})" if unit else "Time", fontsize=9)
    figure.supylabel("Cumulative incidence" if competing else "Event-free survival", fontsize=9)
    legend(figure)
    text = (
        "Thirds of each fit's test patients by score, within study. No fit saw the patients that "
        "it ranked."
    )
    return Finding("risk_groups", "Outcome by risk group", text, figure=figure, private=True)
