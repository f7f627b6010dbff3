from collections.abc import Iterator

from hetbench.components.analyses.shared import add_labels
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "interaction_test")
class InteractionTest(Analysis):
    """Whether the clinical and molecular parts of a score interact.

    It needs mandatory covariates, and a validation that fits everyone: bootstrap or subsample.
    """

    reads = {"interaction"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        tables = [
            add_labels(rows.loc[rows["replicate"] == 0, "term":"p"].dropna(), sweep, job)
            for job, rows in sweep.by_job("interaction")
        ]
        if tables := [table for table in tables if len(table)]:
            yield Finding(
                "interaction_test",
                "Clinical × molecular interaction",
                "A new model of the two parts of the score and their product, "
                "with sandwich errors. "
                "The parts were fitted to these same patients, so the tests are optimistic.",
                pd.concat(tables, ignore_index=True),
            )
