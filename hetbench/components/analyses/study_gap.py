from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.shared import leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import color, facets, label, legend
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_ESTIMATORS = ["within", "across"]


@component("analysis", "study_gap")
class StudyGap(Analysis):
    """The gap between within- and across-study scores, and how much of it each scenario removes.

    by: the swept key of the scenarios. Its first value is the reference.
    metric: by default the sweep's first measure of discrimination.
    """

    by: str = "scenario"
    metric: str | None = None

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        metric = self.metric or leading_metric(sweep)
        rows = sweep.table(metric=metric, estimator=_ESTIMATORS)
        if rows.empty:
            return
        by = self.by if self.by in rows else "generator"
        keys, table = [key for key in sweep.varying if key != by], []
        for values, own in rows.groupby([*keys, "metric"], dropna=False, sort=False):
            reference = None
            for scenario, part in own.groupby(by, sort=False):
                wide = part.pivot(index="replicate", columns="estimator", values="value").dropna()
                gap = wide["within"] - wide["across"]
                line = dict(zip(keys, values, strict=False)) | {
                    by: scenario,
                    **wide.mean()[_ESTIMATORS],
                }
                line |= {"gap": gap.mean(), "gap_mcse": gap.sem(), "n": len(gap)}
                table.append(line if reference is None else line | _explained(reference, gap))
                reference = gap if reference is None else reference
        title = sweep.manifest.metrics[metric].title
        text = (
            "Each replicate's mean over the matrix's diagonal (within) and its other cells "
            "(across)."
        )
        yield Finding(
            "within_and_across",
            "Within and across studies",
            text,
            figure=_boxes(rows, keys, by, title),
        )
        yield Finding(
            "gap",
            "The gap, and what explains it",
            "`removed` is the first scenario's gap minus this one's, paired by replicate. "
            "`share` is "
            "that over the first gap, and is blank unless the first gap is clearly above zero.",
            pd.DataFrame(table),
        )


def _explained(reference: "Series", gap: "Series") -> dict[str, float]:
    removed = (reference - gap).dropna()
    result = {"removed": removed.mean(), "removed_mcse": removed.sem()}
    if (whole := reference[removed.index]).mean() > 3 * whole.sem():
        share = removed.mean() / whole.mean()
        result |= {"share": share, "share_mcse": (removed - share * whole).sem() / whole.mean()}
    return result


def _boxes(rows: "DataFrame", keys: list[str], by: str, title: str) -> Any:
    figure, cells = facets(rows.dropna(subset="value"), keys)
    scenarios = list(rows[by].unique())
    for ax, own in cells:
        for side, estimator in enumerate(_ESTIMATORS):
            values = [
                own.loc[(own[by] == s) & (own["estimator"] == estimator), "value"]
                for s in scenarios
            ]
            ax.boxplot(
                values,
                positions=np.arange(len(scenarios)) + 0.36 * side - 0.18,
                widths=0.3,
                patch_artist=True,
                boxprops={"facecolor": color(side), "alpha": 0.6},
                medianprops={"color": "k"},
                flierprops={"markersize": 2},
                label=estimator,
                manage_ticks=False,
            )
        ax.set_xticks(range(len(scenarios)), map(label, scenarios))
        ax.tick_params(axis="x", labelsize=8)
        ax.grid(False, axis="x")
    figure.supylabel(title, fontsize=9)
    legend(figure)
    return figure
