"""Comparisons as the finding that opens a report."""

from typing import Any, NamedTuple

from hetbench.components.analyses.contrasts.comparison import Comparison
from hetbench.components.analyses.contrasts.figure import CAPTION, comparison_figure
from hetbench.components.analyses.contrasts.sentences import which_depart, which_is_best
from hetbench.components.analyses.wording import paragraph
from hetbench.core.sweep import Finding
from hetbench.core.words import capitalized

MOST_PARAGRAPHS = 6


class Asked(NamedTuple):
    """A question about the part of the grid that has these `labels`."""

    question: str
    comparison: Comparison
    labels: dict[str, Any]
    remark: str = ""

    @property
    def scope(self) -> str:
        return self.comparison.words.arm(self.labels)

    def answer(self) -> str:
        say = which_is_best if self.comparison.reference is None else which_depart
        scope = f"({capitalized(self.scope)}.)" if self.labels else ""
        return paragraph(self.question, scope, say(self.comparison), self.remark)


def answered(name: str, title: str, asked: list[Asked]) -> Finding:
    import pandas as pd

    tables = []
    for own in asked:
        about = {"question": own.question, "scope": own.scope, "quantity": own.comparison.quantity}
        table = own.comparison.table()
        tables.append(pd.DataFrame(about, table.index).join(table))
    headline = [own.answer() for own in asked[:MOST_PARAGRAPHS]]
    if len(asked) > MOST_PARAGRAPHS:
        headline.append(f"{name}.csv has the figures for {len(asked) - MOST_PARAGRAPHS} more.")
    titled = [(paragraph(own.question, capitalized(own.scope)), own.comparison) for own in asked]
    text = (
        f"{CAPTION} The options are paired by replicate, so a difference can be more precise than "
        "these intervals suggest. An answer calls a difference clear only after allowing for all "
        "the comparisons that it could have made (Bonferroni)."
    )
    table, figure = pd.concat(tables, ignore_index=True), comparison_figure(titled)
    return Finding(name, title, text, table, figure, headline=headline, display="first")
