from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.plotting import color, facets, legend, with_steps_in_model
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import OWN_STEPS_LABEL, capitalized

if TYPE_CHECKING:
    from pandas import DataFrame


@component("analysis", "prediction_error")
class PredictionError(Analysis):
    """Brier curves of the models side by side, and tests of their differences in held-out error.

    estimator: the curves that are drawn.
    metric: the held-out score that is tested.
    """

    estimator: str = "632plus"
    metric: str = "integrated_brier"

    reads = {"scores"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        yield from self._curves(sweep)
        yield from self._differences(sweep)

    def _curves(self, sweep: Sweep) -> Iterator[Finding]:
        keys, summary = _settings(sweep), with_steps_in_model(sweep.summary)
        curves = summary[(summary["metric"] == "brier") & (summary["estimator"] == self.estimator)]
        if curves["time"].notna().any():
            figure, cells = facets(curves, keys, height=3.2, words=sweep.words)
            models = list(curves["model"].unique())
            for ax, own in cells:
                for model, curve in own.groupby("model", sort=False):
                    ax.plot(
                        curve["time"],
                        curve["mean"],
                        color=color(models.index(model)),
                        label=sweep.words.value("model", model),
                    )
            figure.supxlabel(capitalized(sweep.words.key("time")), fontsize=9)
            figure.supylabel("Brier score", fontsize=9)
            legend(figure)
            yield Finding(
                "prediction_error",
                "Prediction error curves",
                f"Estimate: {sweep.words.value('estimator', self.estimator)}. Lower is better.",
                figure=figure,
            )

    def _differences(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        def held_out(scores: "DataFrame") -> "DataFrame":
            own = scores[(scores["metric"] == self.metric) & (scores["role"] == "held_out")]
            return by_replicate(own, ["train", "time"])

        errors, rows = read_estimates(sweep, "scores", held_out), []
        keys = _settings(sweep)
        jobs = pd.DataFrame([job.labels for job in sweep.jobs], dtype=object)
        every = with_steps_in_model(jobs).to_dict("records")
        for first, second in combinations(errors, 2):
            labels, other = every[first], every[second]
            if all(labels[key] == other[key] for key in keys):
                pair = {key: labels[key] for key in keys}
                pair |= {"first": labels["model"], "second": other["model"]}
                gaps = (errors[first] - errors[second]).table().reset_index()
                rows += [pair | row for row in gaps.to_dict("records")]
        if rows:
            table = pd.DataFrame(rows).rename(columns={"mean": "mean_difference"})
            yield Finding(
                "error_differences",
                f"Differences in held-out {sweep.words.metric(self.metric)}",
                "First minus second, with a 95% interval and a p-value that cover the sampling of "
                "patients.",
                table.drop(columns=["mcse", "n"]),
            )


def _settings(sweep: Sweep) -> list[str]:
    """The labels within which models are compared."""
    return [key for key in sweep.varying if key not in ("model", OWN_STEPS_LABEL)]
