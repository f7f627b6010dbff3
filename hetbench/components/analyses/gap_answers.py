"""In words: whether models do worse in other studies, and which scenario removes that gap."""

from hetbench.components.analyses.contrasts.answers import Asked
from hetbench.components.analyses.contrasts.comparison import Comparison
from hetbench.components.analyses.contrasts.figure import CAPTION, comparison_figure
from hetbench.components.analyses.contrasts.grid import Grid
from hetbench.components.analyses.contrasts.sentences import averaged_over, lack_of_evidence
from hetbench.components.analyses.jobs import constant_jobs
from hetbench.components.analyses.naming import metric_words, option_keys
from hetbench.components.analyses.wording import (
    CANNOT_TELL,
    figures,
    in_full,
    number,
    paragraph,
)
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import Estimates
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized, listed

_QUESTION = "Do models do worse in other studies?"
_MOST_IN_FULL = 2
_MOST_IN_BRIEF = 5


def gap_finding(sweep: Sweep, gaps: dict[int, Estimates], by: str, metric: str) -> Finding:
    """`gaps` has each job's score within less that across studies. Models are averaged."""
    sign = sweep.manifest.metrics[metric].sign
    jobs = [job for job in gaps if job not in constant_jobs(sweep)] or list(gaps)
    grid = Grid.of(sweep, {job: gaps[job].reshaped(lambda gap: sign * gap) for job in jobs})
    averaged, name = [by, *option_keys(grid.varying, "model")], metric_words(sweep, metric)
    quantity = f"loss in {name} in other studies"
    shown = [
        (sweep.words.arm(labels), Comparison(part, [by], quantity, sweep.words, reference=0))
        for labels, part in grid.split([key for key in grid.varying if key not in averaged])
    ]
    detailed = shown if len(shown) <= _MOST_IN_FULL else shown[:1]
    headline = [_answer(own, scope, name) for scope, own in detailed]
    if others := shown[len(detailed) :]:
        headline.append(_in_brief(others))
    if data := option_keys(grid.varying, "data"):
        first = grid.where(grid.cells[by] == grid.cells[by].iloc[0]) if by in grid.varying else grid
        across_data = Comparison(first, data, quantity, sweep.words, sign=-1)
        labels = {by: first.cells[by].iloc[0]} if by in grid.varying else {}
        headline.insert(0, Asked("Which data lose least elsewhere?", across_data, labels).answer())
    return Finding(
        "gap_by_scenario",
        "What is lost in other studies",
        f"The score within a model's own study, against that in the others. {CAPTION}",
        figure=comparison_figure(shown),
        headline=headline,
        display="first",
    )


def _answer(gaps: Comparison, scope: str, metric: str) -> str:
    """`gaps` compares the scenarios' gaps, of which the first is the reference."""
    scope = f"({capitalized(scope)}.)" if scope else ""
    if not gaps.claims:
        return paragraph(_QUESTION, scope, f"{CANNOT_TELL}: no setting has every scenario.")
    (first, gap), *others = gaps.claims.items()
    obstacle = lack_of_evidence(gaps, gap.note)
    verdict = {1: "Yes.", -1: "No, they do better."}.get(gap.side(), "No loss is shown.")
    where = f"With {first}, the" if others else "The"
    size = (
        f"{where} loss in {metric} from a model's own study to the others{averaged_over(gaps)} is "
        f"{in_full(gap)}."
    )
    causes = _on_the_causes(gaps, first) if others and gap.side() > 0 and not obstacle else ""
    return paragraph(_QUESTION, scope, obstacle or verdict, size, causes)


def _in_brief(settings: list[tuple[str, Comparison]]) -> str:
    """Only the first scenario's gap in each."""
    losses = [
        f"{capitalized(scope)}: {figures(next(iter(gaps.claims.values())))}."
        for scope, gaps in settings[:_MOST_IN_BRIEF]
        if gaps.claims
    ]
    rest = "gap.csv has every setting and scenario."
    return paragraph("How large is the loss in the other settings?", *losses, rest)


def _on_the_causes(gaps: Comparison, first: str) -> str:
    removed = {
        name: Claim.of(gaps.means[first] - own) for name, own in gaps.means.items() if name != first
    }
    order = sorted(removed, key=lambda name: -removed[name].estimate)
    sentences = [
        f"With {name} it {'shrinks' if side > 0 else 'grows'} by "
        f"{figures(removed[name] if side > 0 else removed[name].negated())}, which leaves "
        f"{figures(gaps.claims[name])}."
        for name in order
        if (side := removed[name].side(len(removed)))
    ]
    if idle := [name for name in order if not removed[name].side(len(removed))]:
        most = max(removed[name].high for name in idle)
        sentences.append(
            f"No clear change comes with {listed(idle)}: at most {number(most, 3)} is removed."
        )
    return paragraph(*sentences)
