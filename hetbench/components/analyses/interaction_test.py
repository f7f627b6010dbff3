from collections.abc import Iterator

from hetbench.components.analyses.beyond_clinical import held_out_evidence
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.sweep import Finding, Sweep

_TERMS = {"residual_correlation": "molecular", "interaction": "clinical × molecular"}


@component("analysis", "interaction_test")
class InteractionTest(Analysis):
    """Whether the features' held-out score adds to the clinical one, and interacts with it."""

    reads = set(_TERMS)

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        tables = []
        for recorded, term in _TERMS.items():
            if (table := held_out_evidence(sweep, recorded)) is not None:
                table.insert(list(table).index("estimate"), "term", term)
                tables.append(table)
        if tables:
            yield Finding(
                "interaction_test",
                "Clinical × molecular interaction",
                "Each term's correlation, in held-out patients, with the part of the outcome that "
                "the simpler terms leave unexplained, and its 95% interval. A positive interaction "
                "means that the features matter more where the clinical risk is high.",
                pd.concat(tables).sort_values("job", kind="stable").drop(columns="job"),
            )
