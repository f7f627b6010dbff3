from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.shared import job_title
from hetbench.core.component import Folds, component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import MOST_PANELS, color, legend, panels
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.curves import LifeTable

if TYPE_CHECKING:
    from pandas import DataFrame


@component("analysis", "held_out_plots")
class HeldOutPlots(Analysis):
    """Calibration, and survival by risk group, from each patient's mean held-out prediction.

    groups: of the calibration plot. The survival plot has three.
    """

    groups: Folds = 5

    reads = {"predictions"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        patients: dict[str, DataFrame] = {}
        for job, rows in sweep.by_job("predictions"):
            if (
                sweep.jobs[job].observed
                and rows["rank"].nunique() > 1
                and len(patients) < MOST_PANELS
            ):
                columns = ["rank", "expected", "horizon", "outcome", "status"]
                patients[job_title(sweep, job)] = rows.groupby(["study", "sample"])[columns].mean()
        if calibrated := {
            name: own.dropna(subset="expected")
            for name, own in patients.items()
            if own["expected"].notna().any()
        }:
            yield self._calibration(calibrated)
        if timed := {name: own for name, own in patients.items() if own["horizon"].notna().any()}:
            yield _risk_groups(timed)

    def _calibration(self, patients: dict[str, "DataFrame"]) -> Finding:
        figure, axes = panels(len(patients), sharex=True, sharey=True)
        rng = np.random.default_rng(0)
        for ax, (name, own) in zip(axes, patients.items(), strict=True):
            ordered = own.sort_values("expected")
            for rows in np.array_split(np.arange(len(own)), min(self.groups, len(own))):
                group = ordered.iloc[rows]
                resamples = rng.multinomial(len(group), np.full(len(group), 1 / len(group)), 200)
                observed = _observed(group, np.vstack([np.ones(len(group)), resamples]))
                ax.vlines(
                    group["expected"].mean(),
                    *np.quantile(observed[1:], [0.025, 0.975]),
                    color(0),
                    lw=1.2,
                )
                ax.plot(group["expected"].mean(), observed[0], "o", color=color(0), ms=4)
            ax.axline((own["expected"].mean(),) * 2, slope=1, color="#888888", lw=0.8)
            ax.set_title(name)
        when = (
            f" risk by time {horizon:g}" if np.isfinite(horizon := own["horizon"].iloc[0]) else ""
        )
        figure.supxlabel(f"predicted{when}", fontsize=9)
        figure.supylabel(f"observed{when}", fontsize=9)
        text = (
            "Patients in equal groups by prediction, with 95% bootstrap intervals. On the line, "
            "predictions are right on average."
        )
        return Finding("calibration", "Calibration", text, figure=figure, private=True)


def _observed(group: "DataFrame", weights: np.ndarray) -> np.ndarray:
    value, status, horizon = (
        group["outcome"].to_numpy(),
        group["status"].to_numpy(),
        group["horizon"].iloc[0],
    )
    if np.isnan(horizon):
        return weights @ value / len(value)
    return np.array([LifeTable(value, status, own).incidence().at(horizon) for own in weights])


def _risk_groups(patients: dict[str, "DataFrame"]) -> Finding:
    figure, axes = panels(len(patients), sharex=True, sharey=True)
    competing: Any = any(own["status"].max() > 1 for own in patients.values())
    for ax, (name, own) in zip(axes, patients.items(), strict=True):
        third = np.ceil(3 * own["rank"].groupby("study").rank(pct=True))
        for level, (risk, shade) in enumerate((("low", 0), ("middle", 4), ("high", 1)), start=1):
            if len(group := own[third == level]):
                times, incidence = LifeTable(
                    group["outcome"].to_numpy(), group["status"].to_numpy()
                ).incidence()
                ax.step(
                    np.append(0, times),
                    incidence if competing else 1 - incidence,
                    where="post",
                    color=color(shade),
                    label=f"{risk} risk",
                )
        ax.set_title(name)
    figure.supxlabel("time", fontsize=9)
    figure.supylabel("cumulative incidence" if competing else "event-free survival", fontsize=9)
    legend(figure)
    text = "Thirds of each study by held-out score. No fit saw the patients that it ranked."
    return Finding("risk_groups", "Outcome by risk group", text, figure=figure, private=True)
