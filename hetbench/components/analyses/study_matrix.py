from collections.abc import Iterator
from typing import TYPE_CHECKING

from hetbench.components.analyses.jobs import constant_jobs
from hetbench.components.analyses.scores import add_labels, leading_metric
from hetbench.components.validations.studies import ALL_OTHERS
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.inference.scales import Scale
from hetbench.core.plotting import facets, heat_map
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_ROLES = ["within", "across"]
_TALLEST = 10  # inches


@component("analysis", "study_matrix")
class StudyMatrix(Analysis):
    """The study × study matrix of a cross-study validation, as a heat map.

    metric: by default the sweep's first measure of discrimination.
    """

    metric: str | None = None

    reads = {"scores"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        metric = self.metric or leading_metric(sweep)
        scores = sweep.table("scores", metric=metric, role=_ROLES).dropna(subset="value")
        if (scores := scores[~scores["job"].isin(constant_jobs(sweep))]).empty:
            return
        for side in ("train", "test"):
            scores[side] = scores[side].str.replace(r"#\d+$", "", regex=True)
        # A study tested on its own simulated copy would blur the diagonal.
        scores = scores[(scores["role"] == "within") | (scores["train"] != scores["test"])]
        keys = [key for key in sweep.varying if key != "validation" or _several_matrices(scores)]
        cells = scores.groupby([*keys, "train", "test"], dropna=False, sort=False)["value"]
        table = cells.agg(mean="mean", scores="count").reset_index()
        if sweep.jobs[0].observed:
            table = table.merge(_intervals(sweep, metric, keys), "left", [*keys, "train", "test"])
        size = table["train"].nunique()
        columns, height = 3 if size <= 6 else 2 if size <= 12 else 1, 1.4 + 0.26 * size
        most = columns * max(int(_TALLEST / height), 1)
        panel = table.assign(all=0).groupby(["all", *keys], sort=False, dropna=False).ngroup()
        figure, panels = facets(table[panel < most], keys, height, columns, sweep.words)
        order = sorted(table["train"].unique(), key=lambda name: (name == ALL_OTHERS, name))
        for ax, own in panels:
            matrix = own.pivot(index="train", columns="test", values="mean")
            matrix = matrix.reindex(index=order, columns=sorted(table["test"].unique()))
            heat_map(ax, matrix, "Blues", table["mean"].min(), table["mean"].max(), "{:.2f}")
        figure.supxlabel("Test study", fontsize=9)
        figure.supylabel("Training study", fontsize=9)
        text = "The diagonal is cross-validation within a study. "
        if panel.max() >= most:
            text += f"The figure has the first {most} matrices, and the table all. "
        if sweep.jobs[0].observed:
            text += "The table has 95% intervals for the sampling of patients."
        else:
            text += "Simulated studies count under their source."
        yield Finding(
            "study_matrix",
            f"{sweep.manifest.metrics[metric].title} from study to study",
            text,
            table,
            figure,
        )


def _intervals(sweep: Sweep, metric: str, keys: list[str]) -> "DataFrame":
    import pandas as pd

    def pairs_of_studies(scores: "DataFrame") -> "DataFrame":
        own = scores[(scores["metric"] == metric) & scores["role"].isin(_ROLES)]
        return by_replicate(own, ["train", "test", "metric"])

    scales = {metric: Scale.of(sweep.manifest.metrics[metric])}
    tables = [
        add_labels(estimates.table(scales).reset_index(), sweep, job, keys)
        for job, estimates in read_estimates(sweep, "scores", pairs_of_studies).items()
    ]
    cell = [*keys, "train", "test"]
    return pd.concat(tables).drop_duplicates(cell)[[*cell, "low", "high", "note"]]


def _several_matrices(scores: "DataFrame") -> bool:
    return bool(scores.loc[scores["train"] != ALL_OTHERS, "validation"].nunique() > 1)
