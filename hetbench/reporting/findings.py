"""Run a sweep's analyses, and the comparisons that every sweep gets."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from hetbench.core.contracts import Analysis
from hetbench.core.plotting import styled
from hetbench.core.sweep import Finding, Sweep
from hetbench.reporting.answer import general_answer
from hetbench.reporting.choices import choices
from hetbench.reporting.differences import paired_differences
from hetbench.reporting.nested_loop import nested_loops
from hetbench.reporting.published import compare


def analyze(sweep: Sweep, analyses: dict[str, Analysis]) -> tuple[list[Finding], list[str]]:
    """The findings, and a message for each analysis that failed; the others still run."""
    runs: dict[str, Callable[[Sweep], Iterable[Finding]]] = {
        key: partial(_findings_of, analysis) for key, analysis in analyses.items()
    }
    runs |= {"The nested-loop plot": nested_loops, "Pairing the methods": paired_differences}
    runs["Listing the choices"] = choices
    findings: list[Finding] = []
    errors = []

    def answer_if_none_did(sweep: Sweep) -> Iterable[Finding]:
        return [] if any(finding.headline for finding in findings) else general_answer(sweep)

    runs["Finding the best"] = answer_if_none_did
    for key, run in runs.items():
        try:
            with styled():
                findings.extend(run(sweep))
        except (Exception, SystemExit) as error:
            errors.append(f"{key} failed: {type(error).__name__}: {error}")
    tables = {finding.name: finding.table for finding in findings if finding.table is not None}
    published = compare(sweep, tables | {"summary": sweep.summary})
    return ([published] if published else []) + findings, errors


def _findings_of(analysis: Analysis, sweep: Sweep) -> Iterator[Finding]:
    """Even the title of a plugin's private finding might name a patient."""
    for finding in analysis.run(sweep):
        if analysis.is_foreign and not finding.withheld_as:
            finding = replace(finding, withheld_as=f"results of {analysis.component_name}")
        yield finding
