"""The HTML page: one file, which needs no network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from hetbench.core.sweep import Finding
from hetbench.core.words import Words
from hetbench.reporting.sections import Section, write_section

# A short question or label that opens a paragraph of the answer. It may hold numbers, as in
# `With patients: 100, signal: 0.5:`.
_LEAD = re.compile(r"((?:[^.?:]|\.(?=\d)|: (?=\d[^:]{0,40}: )){3,100}[?:]) (.*)", re.DOTALL)
_LARGEST_EMBEDDED_FILE = 300_000


@dataclass(frozen=True)
class Chapter:
    name: str
    title: str
    sections: list[Section]


@dataclass(frozen=True, kw_only=True)
class Page:
    """Its fields are in the order in which they are read."""

    title: str
    facts: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    withheld: str = ""  # what the copy for MLflow lacks; empty in the full report
    alerts: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    evidence: list[Section] = field(default_factory=list)  # for the answer
    caveats: list[str] = field(default_factory=list)
    description: str = ""
    chapters: list[Chapter] = field(default_factory=list)
    command: str = ""
    footer: str = ""

    @property
    def sections(self) -> list[Section]:
        return self.evidence + [own for chapter in self.chapters for own in chapter.sections]

    def html(self, embedded: Sequence[Path] = ()) -> str:
        """`embedded` CSV files open within the page, for a viewer that follows no link."""
        texts = {
            file.name: file.read_text(encoding="utf-8")
            for file in embedded
            if file.suffix == ".csv" and file.stat().st_size <= _LARGEST_EMBEDDED_FILE
        }
        return _template().render(page=self, embedded=texts)


def write_page(
    folder: Path,
    *,
    title: str,
    description: str,
    answer: list[str],
    errors: list[str],
    findings: list[Finding],
    command: str,
) -> None:
    """A report.html that belongs to no single sweep. Each finding keeps its own headline."""
    sections = [
        replace(write_section(finding, folder, Words()), paragraphs=finding.headline)
        for finding in findings
    ]
    page = Page(
        title=title,
        answer=answer,
        errors=errors,
        description=description,
        chapters=[Chapter("results", "Results", sections)],
        command=command,
    )
    (folder / "report.html").write_text(page.html(), encoding="utf-8")


def _with_code(text: str) -> Markup:
    """Text between backticks is set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _with_lead(text: str) -> Markup:
    if match := _LEAD.fullmatch(text):
        return Markup("<b>{}</b> {}").format(*map(_with_code, match.groups()))
    return _with_code(text)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("template")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"with_code": _with_code, "with_lead": _with_lead}
    return environment.get_template("page.html.j2")
