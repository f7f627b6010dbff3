from collections.abc import Iterator

import numpy as np

from hetbench.components.analyses.shared import whole_cohort
from hetbench.components.models.fixed_signature import FixedSignature
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import collecting_notes
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "signature_coverage")
class SignatureCoverage(Analysis):
    """How many of each fixed signature's features the data have, and which they lack."""

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        files = {
            (job.setting("model.path"), job.draws): index
            for index, job in enumerate(sweep.jobs)
            if job.setting("model.path")
            and job.config["model"][COMPONENT] == FixedSignature.component_name
        }
        if not files:
            return
        import pandas as pd

        from hetbench.io.genes import match_features

        rows = []
        for (path, _), job in files.items():
            features = whole_cohort(sweep, job).features
            with collecting_notes():
                signatures = FixedSignature(path=path).on_offer
            for name, terms in signatures.items():
                listed = np.array(list(terms))
                absent = listed[match_features(listed, features) < 0]
                found = len(listed) - len(absent)
                rows.append((name, len(listed), found, found / len(listed), " ".join(absent)))
        table = pd.DataFrame(rows, columns=["signature", "listed", "found", "coverage", "absent"])
        text = "A signature of which little is found is no longer the one that was published."
        yield Finding("signature_coverage", "Coverage of the signatures", text, table)
