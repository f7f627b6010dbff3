import textwrap
from collections.abc import Iterator

import numpy as np

from hetbench.components.analyses.scores import leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.scales import Scale
from hetbench.core.plotting import color, facets, label, legend
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized


@component("analysis", "percentile_ranges")
class PercentileRanges(Analysis):
    """Means with the 2.5th and 97.5th percentiles of the replicates, across a swept key.

    across: the key whose values are the rows.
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
        rows, words = sweep.summary.query("metric == @metric"), sweep.words
        title = capitalized(words.metric(metric))
        if not {self.across, self.compare, self.figures} <= set(rows):
            return
        rest = [
            key
            for key in [*sweep.varying, "estimator"]
            if key not in (self.across, self.compare, self.figures)
        ]
        places, methods = (list(rows[key].unique()) for key in (self.across, self.compare))
        names = [textwrap.fill(words.value(self.across, place), 28) for place in places]
        for value, part in rows.groupby(self.figures, sort=False):
            keys = [key for key in rest if part[key].nunique() > 1]
            height = 0.6 + 0.06 * len(places) * (len(methods) + 1)
            figure, cells = facets(part, keys, height=height, columns=2, words=words)
            for ax, own in cells:
                for method, series in own.groupby(self.compare, sort=False):
                    index, name = methods.index(method), words.value(self.compare, method)
                    offset = 0.8 * ((index + 0.5) / len(methods) - 0.5)
                    y = np.array([places.index(place) for place in series[self.across]]) + offset
                    ax.hlines(y, series["q025"], series["q975"], color(index), lw=1.1)
                    ax.plot(series["mean"], y, "o", color=color(index), ms=3, label=name)
                ax.set_yticks(range(len(places)), names, fontsize=8)
                ax.set_ylim(len(places) - 0.5, -0.5)
                ax.grid(False, axis="y")
            ax.set_xlim(np.clip(ax.get_xlim(), *Scale.of(sweep.manifest.metrics[metric])))
            figure.supxlabel(title, fontsize=9)
            legend(figure)
            yield Finding(
                f"ranges_{label(value)}",
                f"{title}: {words.term(self.figures, value)}",
                "Means, and the 2.5th to 97.5th percentiles of the replicates.",
                figure=figure,
            )
