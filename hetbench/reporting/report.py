"""Write a sweep's CSV files, figures and HTML report, and the copy that MLflow gets."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hetbench.core.component import KINDS
from hetbench.core.errors import counted
from hetbench.core.plotting import styled
from hetbench.core.sweep import SCORECARD, Finding, Sweep
from hetbench.core.words import listed
from hetbench.reporting import methods, tables
from hetbench.reporting.answer import LEADERS, main_metric
from hetbench.reporting.caveats import caveats, merged
from hetbench.reporting.cells import Table
from hetbench.reporting.figures import metric_figures
from hetbench.reporting.overview import SUMMARY, metric_table, overview
from hetbench.reporting.page import Chapter, Page
from hetbench.reporting.problems import QUOTING, problem_table
from hetbench.reporting.sections import Section, write_section

_PROBLEMS = "problems"


@dataclass(frozen=True)
class Shareable:
    """What may go to MLflow: nothing that concerns a single patient."""

    html: str
    files: list[Path]
    answer: list[str]


def write_report(sweep: Sweep, findings: list[Finding], errors: list[str]) -> Shareable:
    manifest, problems = sweep.manifest, sweep.table("problems")
    tables.write_csv(tables.public_summary(sweep), sweep.folder / SUMMARY)
    if len(problems):
        tables.write_csv(problems.drop(columns="job"), sweep.folder / "problems.csv")
    evidence, analyses, metrics = _sections(sweep, findings)
    page = Page(
        title=manifest.title,
        facts=_facts(sweep),
        answer=[line for finding in findings for line in finding.headline],
        alerts=merged(manifest.alerts),
        errors=errors,
        evidence=evidence,
        caveats=caveats(sweep),
        description=manifest.description,
        chapters=[
            Chapter(
                "overview", "Overview", [] if manifest.name == SCORECARD else [overview(sweep)]
            ),
            Chapter("analyses", "Analyses", analyses),
            Chapter("results", "Each measure", metrics),
            _problems(sweep, problems, "problems.csv"),
            Chapter("design", "Methods", _methods(sweep)),
        ],
        command=manifest.command,
        footer=_footer(sweep),
    )
    (sweep.folder / "report.html").write_text(page.html(), encoding="utf-8")
    shared = _shared(page, sweep, findings, problems)
    names = dict.fromkeys(file for section in shared.sections for file in section.files)
    files = [sweep.folder / name for name in {SUMMARY: None} | names]
    return Shareable(shared.html(embedded=files), files, shared.answer)


def _sections(
    sweep: Sweep, findings: list[Finding]
) -> tuple[list[Section], list[Section], list[Section]]:
    """Those that support the answer, the other analyses, and one for each metric."""
    evidence: list[Section] = []
    analyses: list[Section] = []
    metrics: list[Section] = []
    for finding in findings:
        if finding.text or finding.table is not None or finding.figure or finding.local_files:
            section = write_section(finding, sweep.folder, sweep.words)
            (evidence if finding.display == "first" else analyses).append(section)
    lacks_support = not evidence and any(finding.name == LEADERS for finding in findings)
    with styled():
        for finding in metric_figures(sweep):
            section = write_section(finding, sweep.folder, sweep.words)
            section = replace(section, table=metric_table(sweep, finding.name))
            supports = lacks_support and finding.name == main_metric(sweep)
            (evidence if supports else metrics).append(section)
    return evidence, analyses, metrics


def _facts(sweep: Sweep) -> list[str]:
    sources = sweep.manifest.sources
    facts = list(dict.fromkeys(": ".join(methods.data_facts(source)) for source in sources))
    if len(facts) > 2:
        facts = [counted(len(facts), "data set")]
    if not sweep.jobs[0].observed:
        facts.insert(0, f"Simulation with {methods.replicates_of(sweep.jobs)}")
    return [*facts, sweep.manifest.started[:10]]


def _problems(sweep: Sweep, problems: pd.DataFrame, file: str = "") -> Chapter:
    skipped = [f"Skipped {line}" for line in sweep.manifest.skipped]
    if problems.empty:
        fine = "Every fit succeeded, and every score is defined."
        section = Section(_PROBLEMS, "", paragraphs=[fine, *skipped])
    else:
        text = (
            "Means leave undefined scores and failed fits out; nothing was redrawn. "
            "A note changes no result."
        )
        table = Table.of(problem_table(sweep, problems), sweep.words, file)
        section = Section(_PROBLEMS, "", text, table, paragraphs=skipped)
    return Chapter(_PROBLEMS, "Undefined scores and failures", [section])


def _methods(sweep: Sweep) -> list[Section]:
    manifest, words = sweep.manifest, sweep.words
    sections = [Section("methods", "", paragraphs=methods.methods_paragraphs(sweep))]
    if notes := [*manifest.sources, *merged(manifest.data_notes)]:
        sections.append(Section("data", "The data, and how they were read", paragraphs=notes))
    codes = Table.of(methods.codes_table(sweep), words)
    settings = Table.of(methods.settings_table(sweep), words)
    configuration = [name for name in ["config.yaml"] if (sweep.folder / name).is_file()]
    return [
        *sections,
        Section("codes", "Code names", table=codes, folded=True),
        Section("settings", "Every setting", table=settings, folded=True, downloads=configuration),
    ]


def _footer(sweep: Sweep) -> str:
    manifest = sweep.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    return (
        f"{versions}. {manifest.computed:,} replicates were computed, in {manifest.seconds:.0f} s; "
        "any others came from the store."
    )


def _shared(page: Page, sweep: Sweep, findings: list[Finding], problems: pd.DataFrame) -> Page:
    """The page without all that could show a patient, and with a note of what that was."""

    def public(sections: list[Section]) -> list[Section]:
        return [section for section in sections if not section.private]

    quoting = problems["state"].isin(QUOTING)
    unquoted = problems.assign(reason=problems["reason"].mask(quoting, "See the full report."))
    chapters = [
        _problems(sweep, unquoted)
        if chapter.name == _PROBLEMS
        else replace(chapter, sections=public(chapter.sections))
        for chapter in page.chapters
    ]
    command = _public_command(sweep)
    withheld = [own.withheld_as or f"“{own.title}”" for own in findings if own.private]
    withheld += [
        file for finding in findings if not finding.private for file in finding.local_files
    ]
    if quoting.any() or page.errors:
        withheld.append("the texts of errors and warnings")
    if shlex.split(command) != shlex.split(page.command):
        withheld.append("the settings in the command that may name patients")
    return replace(
        page,
        answer=[line for finding in findings if not finding.private for line in finding.headline],
        withheld=_withheld_note(sweep, withheld),
        errors=[],
        evidence=public(page.evidence),
        chapters=chapters,
        command=command,
    )


def _withheld_note(sweep: Sweep, withheld: list[str]) -> str:
    where = "/".join(sweep.folder.resolve().parts[-2:])
    full = f"The full report is report.html in the folder {where}."
    if not withheld:
        return f"Nothing was withheld from this copy for MLflow. {full}"
    return (
        "Withheld from this copy for MLflow, since they could show single patients: "
        f"{listed(dict.fromkeys(withheld))}. {full}"
    )


def _public_command(sweep: Sweep) -> str:
    """Without the overrides whose values may identify patients."""

    def is_private(word: str) -> bool:
        key, _, value = word.lstrip("+~").partition("=")
        chooses_option = key in KINDS and not value.startswith("{")
        return not chooses_option and any(job.is_private(key) for job in sweep.jobs)

    return shlex.join(word for word in shlex.split(sweep.manifest.command) if not is_private(word))
