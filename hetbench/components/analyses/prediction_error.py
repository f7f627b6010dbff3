from collections.abc import Iterator
from itertools import combinations

from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import color, facets, legend
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "prediction_error")
class PredictionError(Analysis):
    """Brier curves of the models side by side, and Wilcoxon tests between them across resamples.

    estimator: the curves that are drawn.
    metric: the held-out score that is tested.
    """

    estimator: str = "632plus"
    metric: str = "integrated_brier"

    reads = {"scores"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd
        from scipy.stats import wilcoxon

        keys, summary = [key for key in sweep.varying if key != "model"], sweep.summary
        curves = summary[(summary["metric"] == "brier") & (summary["estimator"] == self.estimator)]
        if curves["time"].notna().any():
            figure, cells = facets(curves, keys, height=3.2)
            models = list(curves["model"].unique())
            for ax, own in cells:
                for model, curve in own.groupby("model", sort=False):
                    ax.plot(
                        curve["time"], curve["mean"], color=color(models.index(model)), label=model
                    )
            figure.supxlabel("time", fontsize=9)
            figure.supylabel("Brier score", fontsize=9)
            legend(figure)
            yield Finding(
                "prediction_error",
                "Prediction error curves",
                f"Estimator {self.estimator}. Lower is better.",
                figure=figure,
            )

        scores, rows = sweep.table("scores", metric=self.metric, role="held_out"), []
        for values, own in scores.groupby([*keys, "train"], dropna=False, sort=False):
            wide = own.pivot_table("value", ["replicate", "split"], "model", sort=False)
            for first, second in combinations(wide.columns, 2):
                if (gaps := (wide[first] - wide[second]).dropna()).any():
                    test = {"mean_difference": gaps.mean(), "share_first_lower": (gaps < 0).mean()}
                    test |= {"resamples": len(gaps), "p_ignoring_dependence": wilcoxon(gaps).pvalue}
                    rows.append(
                        dict(zip(keys, values, strict=False))
                        | {"first": first, "second": second}
                        | test
                    )
        if rows:
            yield Finding(
                "wilcoxon",
                f"Wilcoxon tests of {self.metric} across resamples",
                "These ignore that all resamples come from the same patients. The p-values shrink "
                "as resamples are added, and are no evidence about other patients.",
                pd.DataFrame(rows),
            )
