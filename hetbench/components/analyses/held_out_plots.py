"""Plots of held-out predictions.

A patient counts once for each fit that left them out, and is grouped among that fit's test
patients. Their mean prediction would be that of an ensemble, which nobody scored or will use.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.shared import add_labels, job_title
from hetbench.core.component import Folds, component
from hetbench.core.contracts import Analysis
from hetbench.core.follow_up import describe_time
from hetbench.core.inference.estimates import HALF
from hetbench.core.inference.intervals import interval_from_halves
from hetbench.core.inference.scales import Scale
from hetbench.core.plotting import MOST_PANELS, color, legend, panels
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.curves import LifeTable

if TYPE_CHECKING:
    from pandas import DataFrame

_TEST_SET = ["replicate", "split", "test"]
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
        for job, rows in sweep.by_job("predictions"):
            refitted = sweep.jobs[job].observed and not sweep.jobs[job].frozen
            if refitted and rows["rank"].nunique() > 1 and len(jobs) < MOST_PANELS:
                jobs[job] = rows
        if calibrated := {job: own for job, own in jobs.items() if own["expected"].notna().any()}:
            yield self._calibration(sweep, calibrated)
        if timed := {job: own for job, own in jobs.items() if own["horizon"].notna().any()}:
            yield _risk_groups({job_title(sweep, job): own for job, own in timed.items()})

    def _calibration(self, sweep: Sweep, jobs: dict[int, "DataFrame"]) -> Finding:
        import pandas as pd

        gaps = {
            job: self._gaps(rows) for job, rows in sweep.by_job(HALF + "predictions") if job in jobs
        }
        figure, axes = panels(len(jobs), sharex=True, sharey=True)
        tables = []
        for ax, (job, rows) in zip(axes, jobs.items(), strict=True):
            points = self._points(rows, gaps.get(job, np.empty((self.groups, 0))))
            ax.vlines(points["expected"], points["low"], points["high"], color(0), lw=1.2)
            ax.plot(points["expected"], points["observed"], "o", color=color(0), ms=4)
            ax.axline((points["expected"].mean(),) * 2, slope=1, color="#888888", lw=0.8)
            ax.set_title(job_title(sweep, job))
            tables.append(add_labels(points, sweep, job))
        horizon = rows["horizon"].iloc[0]
        when = f" risk by {describe_time(horizon, _unit(rows))}" if np.isfinite(horizon) else ""
        figure.supxlabel(f"predicted{when}", fontsize=9)
        figure.supylabel(f"observed{when}", fontsize=9)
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
        groups = _groups(rows, "expected", _TEST_SET, self.groups)
        for group in np.unique(groups):
            own = rows[groups == group]
            observed = _observed(own)
            # The error is that of a gap, which a logit of the observed risk would distort.
            low, high = np.clip(interval_from_halves(observed, gaps[group])[:2], *ends)
            points.append((group + 1, own["expected"].mean(), observed, low, high))
        return pd.DataFrame(points, columns=["group", "expected", "observed", "low", "high"])

    def _gaps(self, rows: "DataFrame") -> ndarray:
        """Observed less expected, shape (groups, halves)."""
        gaps = np.full((self.groups, 2 * (rows["replicate"].max() // 2 + 1)), np.nan)
        rows = rows[[*_TEST_SET, "expected", "horizon", "outcome", "status"]]
        rows = rows.dropna(subset="expected")
        rows = rows.assign(group=_groups(rows, "expected", _TEST_SET, self.groups))
        for place, own in rows.groupby(["group", "replicate"]):
            gaps[place] = _observed(own) - own["expected"].mean()
        return gaps


def _groups(rows: "DataFrame", column: str, within: list[str], count: int) -> ndarray:
    """From 0 for the lowest values. Ties share a group."""
    values = rows.groupby(within)[column]
    return ((values.rank() - 0.5) / values.transform("size") * count).to_numpy(int)


def _unit(rows: "DataFrame") -> str | None:
    """Of the times, if it is known and was recorded."""
    return rows.iloc[0].get("unit") or None


def _observed(group: "DataFrame") -> float:
    horizon = group["horizon"].iloc[0]
    if np.isnan(horizon):
        return float(group["outcome"].mean())
    return float(_life_table(group).incidence().at(horizon))


def _life_table(group: "DataFrame") -> LifeTable:
    return LifeTable(group["outcome"].to_numpy(), group["status"].to_numpy())


def _risk_groups(jobs: dict[str, "DataFrame"]) -> Finding:
    figure, axes = panels(len(jobs), sharex=True, sharey=True)
    competing = any(rows["status"].max() > 1 for rows in jobs.values())
    for ax, (name, rows) in zip(axes, jobs.items(), strict=True):
        third = _groups(rows, "score", [*_TEST_SET, "study"], len(_RISKS))
        for level, (risk, shade) in enumerate(_RISKS):
            if len(group := rows[third == level]):
                times, incidence = _life_table(group).incidence()
                curve = incidence if competing else 1 - incidence
                ax.step(
                    np.append(0, times), curve, where="post", c=color(shade), label=f"{risk} risk"
                )
        ax.set_title(name)
    figure.supxlabel(_unit(rows) or "time", fontsize=9)
    figure.supylabel("cumulative incidence" if competing else "event-free survival", fontsize=9)
    legend(figure)
    text = (
        "Thirds of each fit's test patients by score, within study. No fit saw the patients that "
        "it ranked."
    )
    return Finding("risk_groups", "Outcome by risk group", text, figure=figure, private=True)
