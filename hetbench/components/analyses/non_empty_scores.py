from collections.abc import Iterator

from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.means import ARM
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "non_empty_scores")
class NonEmptyScores(Analysis):
    """Each metric among the replicates whose signature is not empty. Needs `signature_size`."""

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        if "signature_size" not in sweep.manifest.metrics:
            return
        tables = []
        for _, rows in sweep.by_job():
            sized = rows[(rows["metric"] == "signature_size") & (rows["value"] > 0)]
            kept = rows[rows["metric"] != "non_empty"].merge(sized[["replicate", *ARM]])
            cells = kept.groupby([*sweep.varying, *ARM, "metric", "time"], dropna=False, sort=False)
            tables.append(cells["value"].agg(mean="mean", mcse="sem", n="count").reset_index())
        yield Finding(
            "non_empty_scores",
            "Scores among non-empty signatures",
            "Leaving out the replicates in which nothing was selected flatters a method that often "
            "selects nothing. Read these beside the share of non-empty signatures.",
            table=pd.concat(tables, ignore_index=True),
        )
