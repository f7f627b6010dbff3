from collections.abc import Iterator
from typing import ClassVar

from hetbench.api import Finding, Sweep, color, component, legend, panels


@component("analysis", "decision_curve")
class DecisionCurve:
    """Each job's held-out net benefit by threshold, against treating everyone and no one."""

    reads: ClassVar = {"decision_points"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        curves = {
            ", ".join(
                str(sweep.jobs[job].labels[key]) for key in sweep.varying or ["model"]
            ): rows.groupby("threshold")[["net_benefit", "treat_all"]].mean()
            for job, rows in sweep.by_job("decision_points")
        }
        if not curves:
            return
        figure, (ax,) = panels(height=3.6)
        for index, (name, curve) in enumerate(curves.items()):
            ax.plot(curve["net_benefit"], color=color(index), label=name)
        everyone = next(iter(curves.values()))["treat_all"]
        ax.plot(everyone, "--", color="#777777", label="treat all")
        ax.axhline(0, color="k", lw=0.8, label="treat none")
        top = max(everyone.max(), 0.05)
        ax.set(xlabel="risk threshold", ylabel="net benefit", ylim=(-0.25 * top, 1.1 * top))
        legend(figure)
        text = (
            "A model is useful at the thresholds where it lies above both treating all and "
            "treating none."
        )
        yield Finding(
            "decision_curve",
            "Decision curves",
            text,
            pd.concat(curves, names=["job"]).reset_index(),
            figure,
        )
