from collections.abc import Iterator
from dataclasses import field
from typing import TYPE_CHECKING, Any, Literal

from hetbench.components.analyses.scorecard.figure import lead_panels
from hetbench.components.analyses.scorecard.pairs import read_entries
from hetbench.components.analyses.scorecard.tables import (
    FAILED,
    NOT_SCORED,
    against_the_best,
    pair_tables,
)
from hetbench.components.analyses.verdicts import LOSS, MOST_FAILED, TIE, UNTESTED, WIN
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import UserError
from hetbench.core.sweep import SCORECARD, Finding, Manifest, Sweep
from hetbench.core.words import Words, listed

if TYPE_CHECKING:
    from pandas import DataFrame

_HEADINGS = {
    WIN: "Wins",
    TIE: "Ties",
    LOSS: "Loses",
    FAILED: "Fails",
    UNTESTED: "Cannot be tested",
    NOT_SCORED: "Gives no score",
}
_AT_A_GLANCE = [
    "design", "metric", "method", "verdict", "score", "baseline", "difference", "se", "failed",
    "seconds_per_fit", "baseline_seconds_per_fit",
]  # fmt: skip
_RULE = (
    "A win beats every baseline, and a loss is to at least one. The baseline shown is the one "
    "against which the method fares worst, and the difference is the method minus that baseline. "
    f"If the share of the method's fits that failed is {100 * MOST_FAILED:.0f} points above the "
    "baseline's, that is the verdict. The last two columns are the seconds per fit, with "
    "preprocessing."
)
_ERRORS = (
    " A validation's score is its mean absolute error: how far its estimate of the metric lies "
    "from the fitted model's score in an external cohort."
)


@component("analysis", SCORECARD)
class Scorecard(Analysis):
    """Where a method wins, ties and loses against the papers' own. `hetbench scorecard` sets it.

    compared: the method's kind.
    estimators: by design, those that count, if not all.
    unfit: by design, why the method does not fit it.
    """

    compared: Literal["model", "preprocessor", "validation"] = "model"
    estimators: dict[str, Any] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)

    def check(self, manifest: Manifest) -> None:
        if manifest.name != SCORECARD:
            raise UserError("analysis=scorecard is made by a command: hetbench scorecard model=...")

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        by_error = self.compared == "validation"
        signs = {
            name: -1 if by_error else info.sign
            for name, info in sweep.manifest.metrics.items()
            if info.direction
        }
        entries = list(read_entries(sweep, self.compared, self.estimators))
        pairs, conditions = pair_tables(entries, signs)
        card = against_the_best(pairs, signs, self.unfit)
        scored = card[card["metric"] != ""]
        yield Finding(
            "verdicts",
            "Where it wins, ties and loses",
            _RULE + (_ERRORS if by_error else ""),
            scored[_AT_A_GLANCE],
            headline=[
                *_tallies(scored, sweep.words),
                *(f"Does not fit {k}: {v}" for k, v in self.unfit.items()),
            ],
        )
        compared = pairs[pairs["n"] > 0]
        yield Finding(
            "scorecard_pairs",
            "Against each baseline",
            "Paired differences with their 95% intervals. In the figure, right is always better, "
            "so an error such as the MSE has its sign turned. Green is a win and orange a loss, "
            f"after Holm's correction for all {len(compared)} comparisons: the chance of any false "
            "one is 5%. The intervals are not corrected, so a tie's may exclude 0. "
            "The errors are those of the simulation or, in a design with one cohort, those "
            "of the sampling of its patients.",
            pairs,
            lead_panels(compared, signs, sweep.words) if len(compared) else None,
            display="first",
        )
        yield Finding(SCORECARD, "The verdicts with every column", table=card, display="folded")
        yield Finding(
            "scorecard_conditions",
            "In each condition",
            "A mean over conditions can hide a gain in one and a loss in another. These intervals "
            "are not corrected for their number.",
            conditions,
            display="folded",
        )


def _tallies(card: "DataFrame", words: Words) -> Iterator[str]:
    for method, rows in card.groupby("method", sort=False):
        counts = rows["verdict"].value_counts()
        failures = f" It fails in {counts[FAILED]} more." if FAILED in counts else ""
        yield (
            f"How does {method} fare? Against the best of each paper's methods, {method} wins "
            f"{counts.get(WIN, 0)}, ties {counts.get(TIE, 0)} and loses {counts.get(LOSS, 0)}."
            f"{failures} The chance of any false win or loss is 5%, and a tie means only that no "
            "difference was shown. A figure after ± is a standard error."
        )
        for verdict, heading in _HEADINGS.items():
            own = rows[rows["verdict"] == verdict]
            places = [
                _place(design, found, words) for design, found in own.groupby("design", sort=False)
            ]
            if places:
                yield f"{heading}: {'; '.join(places)}."


def _place(design: Any, rows: "DataFrame", words: Words) -> str:
    metrics = listed(_mention(row, words) for row in rows.itertuples())
    return f"{design.replace('_', ' ')} design, by {metrics}"


def _mention(row: Any, words: Words) -> str:
    metric = words.metric(row.metric)
    if row.verdict not in (WIN, LOSS):
        return metric
    gap = f"{abs(row.difference):.3g} ± {row.se:.1g}"
    rival = words.value("model", row.baseline)
    return f"{metric} ({gap} {'behind' if row.verdict == LOSS else 'ahead of'} {rival})"
