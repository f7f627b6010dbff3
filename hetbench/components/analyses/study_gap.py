import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.gap_answers import gap_finding
from hetbench.components.analyses.naming import metric_words
from hetbench.components.analyses.scores import leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.plotting import color, facets, legend
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import Words, capitalized

if TYPE_CHECKING:
    from pandas import DataFrame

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
        scores = read_estimates(
            sweep, "replicates", lambda own: _within_and_across(own[own["metric"] == metric])
        )
        for _, own in rows.groupby([*keys, "metric"], dropna=False, sort=False):
            reference = None
            for job in filter(scores.__contains__, own["job"].unique()):
                gap = scores[job].reshaped(_gap)
                line = {key: sweep.jobs[job].labels[key] for key in [*keys, by]}
                line |= scores[job].replicates.mean().to_dict() | _columns("gap", gap)
                line["n"] = len(gap.replicates)
                table.append(line if reference is None else line | _explained(reference, gap))
                reference = gap if reference is None else reference
        text = (
            "Each replicate's mean over the matrix's diagonal (within) and its other cells "
            "(across)."
        )
        if sweep.jobs[0].observed:
            text += " The boxes show only the luck of the splits; the gap's interval is below."
        if scores:
            yield gap_finding(
                sweep, {j: own.reshaped(_gap) for j, own in scores.items()}, by, metric
            )
        figure = _boxes(rows, keys, by, metric_words(sweep, metric), sweep.words)
        yield Finding("within_and_across", "Within and across studies", text, figure=figure)
        yield Finding(
            "gap",
            "The gap, and what explains it",
            "What a scenario removes is the first scenario's gap minus its own, paired by "
            "replicate. The share is that over the first gap, and is blank unless the first gap "
            "is clearly above zero.",
            pd.DataFrame(table),
        )


def _within_and_across(rows: "DataFrame") -> "DataFrame":
    return by_replicate(rows, ["estimator"]).reindex(columns=_ESTIMATORS).dropna()


def _gap(scores: "DataFrame") -> "DataFrame":
    return (scores["within"] - scores["across"]).to_frame("gap").rename_axis(columns="quantity")


def _columns(name: str, estimates: Estimates) -> dict[str, Any]:
    """The mean with its Monte Carlo error or, on real patients, with its 95% interval."""
    found = estimates.table().iloc[0]
    shown = ["mcse"] if estimates.sampling is None else ["low", "high", "note"]
    return {name: found["mean"]} | {f"{name}_{column}": found[column] for column in shown}


def _explained(reference: Estimates, gap: Estimates) -> dict[str, Any]:
    removed = reference - gap
    result = _columns("removed", removed)
    paired = replace(reference, replicates=reference.replicates.loc[removed.replicates.index])
    whole = paired.table().iloc[0]
    if whole["mean"] > 3 * whole["se"]:
        share = result["removed"] / whole["mean"]
        # The error of a ratio is that of its numerator less the ratio times its denominator.
        residual = removed - paired.reshaped(lambda gaps: share * gaps)
        result |= _columns("share", residual.reshaped(lambda gaps: share + gaps / whole["mean"]))
    return result


def _boxes(rows: "DataFrame", keys: list[str], by: str, title: str, words: Words) -> Any:
    figure, cells = facets(rows.dropna(subset="value"), keys, columns=2, words=words)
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
                label=words.value("estimator", estimator),
                manage_ticks=False,
            )
        names = [textwrap.fill(words.value(by, scenario), 12) for scenario in scenarios]
        ax.set_xticks(range(len(scenarios)), names)
        ax.tick_params(axis="x", labelsize=8)
        ax.grid(False, axis="x")
    figure.supylabel(capitalized(title), fontsize=9)
    legend(figure)
    return figure
