from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from hetbench.components.analyses.jobs import besides_validation, constant_jobs
from hetbench.components.analyses.naming import method_words, metric_words
from hetbench.components.analyses.scores import at_horizon
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.means import ARM
from hetbench.core.plotting import color, facets, label, legend
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized, listed

if TYPE_CHECKING:
    from pandas import DataFrame


@component("analysis", "validation_tables")
class ValidationTables(Analysis):
    """Validations side by side: tables of mean (SD), and discrimination against error.

    across: the swept key whose values are the columns.
    discrimination: metrics for the first table; the first of them is plotted.
    error: the metric for the second table and the other axis.
    time: where curves are read; by default at their last time.
    estimators: those shown; by default all.
    """

    across: str = "generator.n"
    discrimination: tuple[str, ...] = ("dynamic_auc", "concordance")
    error: str = "integrated_brier"
    time: NonNegative | None = None
    estimators: tuple[str, ...] = ()

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        rows = at_horizon(sweep.summary, self.time)
        rows = rows[rows["estimator"].isin(self.estimators or rows["estimator"].unique())]
        rows = rows.assign(method=method_words(rows, sweep.words))
        keys = besides_validation(sweep) + [k for k in ["train"] if rows[k].nunique() > 1]
        for name, metrics in (("discrimination", self.discrimination), ("error", (self.error,))):
            if len(own := rows[rows["metric"].isin(metrics)]):
                titles = capitalized(listed(self._titles(sweep, own["metric"].unique())))
                text = "Mean (standard deviation over replicates)."
                yield Finding(f"table_{name}", titles, text, self._wide(own, keys))
        if {*self.discrimination[:1], self.error} <= set(rows["metric"]) and self.discrimination:
            yield self._scatter(sweep, rows, keys)

    def _titles(self, sweep: Sweep, metrics: Iterable[str]) -> list[str]:
        return [metric_words(sweep, metric, self.time) for metric in metrics]

    def _wide(self, rows: "DataFrame", keys: list[str]) -> "DataFrame":
        import pandas as pd

        table: dict[tuple[str, ...], dict[str, str]] = {}
        down = ["method", *(key for key in keys if key != self.across)]
        for row in rows.to_dict("records"):
            column = row["metric"]
            if self.across in keys:
                column = f"{self.across.split('.')[-1]}={label(row[self.across])} {column}"
            line = {key: label(row[key]) for key in down}
            table.setdefault(tuple(line.values()), line)[column] = (
                f"{row['mean']:.3f} ({row['sd']:.3f})"
            )
        order = list(rows["method"].unique())
        return pd.DataFrame(sorted(table.values(), key=lambda line: order.index(line["method"])))

    def _scatter(self, sweep: Sweep, rows: "DataFrame", keys: list[str]) -> Finding:
        first, second = (rows[rows["metric"] == m] for m in (self.discrimination[0], self.error))
        shared = ["job", *ARM]
        pairs = first.merge(second[[*shared, "mean", "sd"]], on=shared, suffixes=("", "_error"))
        if len(ranking := pairs[~pairs["job"].isin(constant_jobs(sweep))]):
            pairs = ranking
        figure, cells = facets(pairs, keys, height=2.0, words=sweep.words)
        methods = list(pairs["method"].unique())
        for ax, own in cells:
            for row in own.itertuples():
                shade = color(methods.index(row.method))
                ax.errorbar(
                    row.mean,
                    row.mean_error,
                    row.sd_error,
                    row.sd,
                    "o",
                    color=shade,
                    ms=3.5,
                    lw=1,
                    label=row.method,
                )
        titles = self._titles(sweep, (self.discrimination[0], self.error))
        figure.supxlabel(capitalized(titles[0]), fontsize=9)
        figure.supylabel(capitalized(titles[1]), fontsize=9)
        legend(figure)
        text = "Means, with one standard deviation over replicates either side."
        return Finding(
            "discrimination_and_error",
            capitalized(" against ".join(titles[::-1])),
            text,
            figure=figure,
        )
