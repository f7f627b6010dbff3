from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hetbench.components.analyses.jobs import whole_cohort
from hetbench.components.models.fixed_signature import FixedSignature
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import collecting_notes
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame


@component("analysis", "signature_coverage")
class SignatureCoverage(Analysis):
    """How many of each fixed signature's features the data have, and which they lack."""

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        if (table := coverage(sweep)) is not None:
            text = "A signature of which little is found is no longer the one that was published."
            yield Finding("signature_coverage", "Coverage of the signatures", text, table)


def coverage_worries(sweep: Sweep, job: int) -> list[str]:
    """A sentence if the data lack some of the job's signature."""
    if (table := coverage(sweep, [job])) is None:
        return []
    name = sweep.jobs[job].setting("model.signature")
    own = table[table["signature"] == name] if len(table) > 1 else table
    return [
        f"The data have only {row.found:,} of the signature's {row.listed:,} features."
        for row in own[own["coverage"] < 1].itertuples()
    ]


def coverage(sweep: Sweep, jobs: list[int] | None = None) -> "DataFrame | None":
    """A row for each signature in the files of these or else all jobs, if they have any."""
    import pandas as pd

    from hetbench.io.genes import match_features

    files = {
        (path, job.draws): index
        for index, job in enumerate(sweep.jobs)
        if (jobs is None or index in jobs)
        and job.config["model"][COMPONENT] == FixedSignature.component_name
        and (path := job.setting("model.path"))
    }
    rows = []
    for (path, _), job in files.items():
        cohort = whole_cohort(sweep, job)
        with collecting_notes():  # the sweep made them already
            signatures = FixedSignature(path=path).on_offer
        for name, terms in signatures.items():
            listed = np.array(list(terms))
            absent = listed[match_features(listed, cohort.features, cohort.blocks) < 0]
            found = len(listed) - len(absent)
            rows.append((name, len(listed), found, found / len(listed), " ".join(absent)))
    columns = ["signature", "listed", "found", "coverage", "absent"]
    return pd.DataFrame(rows, columns=columns) if rows else None
