"""One page for all the papers: what each found and published, beside what was reproduced."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from hetbench.core.errors import counted, some
from hetbench.core.sweep import Finding
from hetbench.core.words import clock
from hetbench.reporting.cells import Link
from hetbench.reporting.page import write_page
from hetbench.reporting.published import NOT_EXPECTED, RULE, TOO_FEW

_VERDICTS = {"yes": "agree", "no": "differ", TOO_FEW: TOO_FEW, NOT_EXPECTED: "another method"}
_DESCRIPTION = (
    "The papers' simulation studies, run again with hetbench. Each experiment's own report has its "
    "figures and all its results."
)
_QUICK = (
    "This is the quick size, with few conditions and replicates. `hetbench reproduce` tops it up "
    "to the papers' own."
)
_COLUMNS = (
    "The counts are of published figures. One is not compared if the run lacks its condition or "
    "the paper's data. One by another method is shown, but cannot match. A sitting is one "
    "command's work on the experiment. Times are summed over the sittings, and CPU time over all "
    "their processes on this machine."
)


@dataclass(frozen=True)
class Outcome:
    """What became of one experiment. It has no `command` if it was not run, and no `report` if it
    failed as a whole."""

    experiment: str
    command: str = ""
    report: str = ""  # its path from the page
    answer: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    stand_in: str = ""
    sources: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # keys that depart from the paper's design
    published: int = 0  # figures
    compared: list[dict[str, Any]] = field(default_factory=list)  # those that it has results for
    sittings: int = 0
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    fully_timed: bool = True

    @property
    def state(self) -> str:
        if not self.report:
            return "failed" if self.command else "not run"
        return "done, with errors" if self.errors else "done"

    @property
    def uncompared(self) -> int:
        return self.published - len(self.compared)

    def count(self, verdict: str) -> int:
        return sum(row["agrees"] == verdict for row in self.compared)


@dataclass(frozen=True)
class PaperOutcomes:
    name: str
    citation: str
    found: str
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Overview:
    """The page that was written into `folder`."""

    folder: Path
    answer: list[str]
    outcomes: list[Outcome]


def write_overview(
    folder: Path, papers: list[PaperOutcomes], quick: bool, command: str
) -> Overview:
    outcomes = [outcome for paper in papers for outcome in paper.outcomes]
    answer = [_agreement(outcomes), *_gaps(outcomes), _time_taken(outcomes)]
    if quick:
        answer.append(_QUICK)
    findings = [
        Finding("experiments", "Experiments", _COLUMNS, _experiments(papers), display="first")
    ]
    findings += [_paper(paper) for paper in papers if any(own.report for own in paper.outcomes)]
    if figures := [{"paper": p.citation} | row for p in papers for row in _figures(p)]:
        title = "All published and reproduced figures"
        findings.append(Finding("published", title, RULE, pd.DataFrame(figures), display="folded"))
    write_page(
        folder,
        title="The papers, reproduced",
        description=_DESCRIPTION,
        answer=answer,
        errors=[f"{own.experiment}: {error}" for own in outcomes for error in own.errors],
        findings=findings,
        command=command,
    )
    return Overview(folder, answer, outcomes)


def _agreement(outcomes: list[Outcome]) -> str:
    agree, differ, unsure = (sum(own.count(v) for own in outcomes) for v in ("yes", "no", TOO_FEW))
    parts = ["Are the published figures reproduced?"]
    if agree + differ:
        parts.append(f"Of the {agree + differ} that can be judged, {agree} agree.")
    else:
        parts.append("None can be judged from this run.")
    if differ:
        where = (f"{own.count('no')} in {own.experiment}" for own in outcomes if own.count("no"))
        parts.append(f"Those that differ: {some(where, len(outcomes))}.")
    if unsure:
        parts.append(f"For {counted(unsure, 'figure')} the replicates are {TOO_FEW}.")
    if absent := sum(own.uncompared for own in outcomes):
        parts.append(f"For {absent} more, this run lacks the condition or the paper's data.")
    if changed := [own.experiment for own in outcomes if own.changed and own.compared]:
        parts.append(f"This run changed the paper's design in {some(changed, len(outcomes))}.")
    return " ".join(parts)


def _gaps(outcomes: list[Outcome]) -> list[str]:
    """The experiments for which the answer does not speak."""
    kinds = {
        "Failed": [own for own in outcomes if own.state == "failed"],
        "Not run yet": [own for own in outcomes if own.state == "not run"],
        "On synthetic data, in place of the papers' own": [
            own for own in outcomes if own.report and own.stand_in
        ],
    }
    return [
        f"{kind}: {', '.join(own.experiment for own in listed)}."
        for kind, listed in kinds.items()
        if listed
    ]


def _time_taken(outcomes: list[Outcome]) -> str:
    run = [own for own in outcomes if own.command]
    wall, cpu = sum(own.wall_seconds for own in run), sum(own.cpu_seconds for own in run)
    text = (
        f"Time: {clock(wall)} on the clock and {clock(cpu)} of CPU, for {len(run)} of "
        f"{counted(len(outcomes), 'experiment')}."
    )
    if untimed := [own.experiment for own in run if not own.fully_timed]:
        text += f" That leaves out what other commands had computed for {', '.join(untimed)}."
    return text


def _experiments(papers: list[PaperOutcomes]) -> pd.DataFrame:
    rows = [
        {
            "paper": paper.citation,
            "experiment": own.experiment,
            "report": Link("open", own.report) if own.report else None,
            "state": own.state,
            **{heading: own.count(verdict) for verdict, heading in _VERDICTS.items()},
            "not compared": own.uncompared,
            "wall minutes": own.wall_seconds / 60,
            "CPU minutes": own.cpu_seconds / 60,
            "sittings": own.sittings,
        }
        for paper in papers
        for own in paper.outcomes
    ]
    return pd.DataFrame(rows)


def _paper(paper: PaperOutcomes) -> Finding:
    done = [own for own in paper.outcomes if own.report]
    paragraphs = [f"The paper: {paper.found}"]
    # An answer's first paragraph is about the paper's main question.
    paragraphs += [f"{own.experiment}: {own.answer[0]}" for own in done if own.answer]
    notes = [line for own in done for line in _notes(own)]
    figures = _figures(paper)
    return Finding(
        f"published_{paper.name}",
        paper.citation,
        " ".join(dict.fromkeys(notes)),
        pd.DataFrame(figures) if figures else None,
        headline=paragraphs,
    )


def _notes(outcome: Outcome) -> list[str]:
    """Its data, its departures from the paper, and its own caveats."""
    notes = [outcome.stand_in] if outcome.stand_in else [f"Data: {s}" for s in outcome.sources]
    if outcome.changed:
        notes.append(f"In {outcome.experiment}, this run changed {', '.join(outcome.changed)}.")
    return notes + outcome.caveats


def _figures(paper: PaperOutcomes) -> list[dict[str, Any]]:
    return [{"experiment": own.experiment} | row for own in paper.outcomes for row in own.compared]
