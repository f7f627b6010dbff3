from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "none")
class NoAnalysis(Analysis):
    """Only the standard summary and figures."""

    def run(self, sweep: Sweep) -> list[Finding]:
        return []
