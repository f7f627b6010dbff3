from collections.abc import Iterator

import numpy as np

from hetbench.components.analyses.shared import leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import color, facets, label, legend
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "percentile_ranges")
class PercentileRanges(Analysis):
    """Means with the 2.5th and 97.5th percentiles of the replicates, across a swept key.

    across: the key on the horizontal axis.
    compare: the key that is told by color.
    figures: each value of this key gets its own figure. Other keys make panels.
    metric: by default the sweep's first measure of discrimination.
    """

    across: str = "handling"
    compare: str = "preprocessor"
    figures: str = "signal"
    metric: str | None = None

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        metric = self.metric or leading_metric(sweep)
        rows, title = sweep.summary.query("metric == @metric"), sweep.manifest.metrics[metric].title
        if not {self.across, self.compare, self.figures} <= set(rows):
            return
        rest = [
            key
            for key in [*sweep.varying, "estimator"]
            if key not in (self.across, self.compare, self.figures)
        ]
        places, methods = (list(rows[key].unique()) for key in (self.across, self.compare))
        for value, part in rows.groupby(self.figures, sort=False):
            figure, cells = facets(
                part, [key for key in rest if part[key].nunique() > 1], height=2.5, columns=2
            )
            for ax, own in cells:
                for method, series in own.groupby(self.compare, sort=False):
                    index = methods.index(method)
                    x = np.array([places.index(place) for place in series[self.across]]) + 0.7 * (
                        (index + 0.5) / len(methods) - 0.5
                    )
                    ax.vlines(x, series["q025"], series["q975"], color(index), lw=1.1)
                    ax.plot(x, series["mean"], "o", color=color(index), ms=3.5, label=label(method))
                ax.set_xticks(
                    range(len(places)), map(label, places), rotation=35, ha="right", fontsize=8
                )
                ax.grid(False, axis="x")
            figure.supylabel(title, fontsize=9)
            legend(figure)
            text = "Means, and the 2.5th to 97.5th percentiles of the replicates."
            yield Finding(
                f"ranges_{label(value)}",
                f"{title}, {self.figures} {label(value)}",
                text,
                figure=figure,
            )
