"""What a comparison shows, in words."""

from collections.abc import Iterable

from hetbench.components.analyses.contrasts.comparison import (
    FEWEST_REPLICATES,
    SETTING,
    Comparison,
)
from hetbench.components.analyses.wording import (
    CANNOT_TELL,
    a_few,
    figures,
    in_full,
    number,
    paragraph,
    point,
    reconciled,
)
from hetbench.core.errors import counted
from hetbench.core.words import OWN_STEPS_LABEL, capitalized, listed

_MOST_NAMED = 5


def which_is_best(comparison: Comparison) -> str:
    """Answers a question that begins with "which" or "where"."""
    if not (order := comparison.order):
        return _nothing_in_common(comparison)
    scores = _scores(comparison)
    if len(order) == 1:
        return f"Only one option has scores, so nothing is compared. {scores}"
    best, lead = order[0], comparison.lead(*order[:2])
    if obstacle := lack_of_evidence(comparison, lead.note):
        return paragraph(obstacle, scores)
    tied = [name for name in order[1:] if not comparison.lead(best, name).side(comparison.among)]
    upsets = {name: found for name in order[1:] if (found := comparison.ahead_in(name, best))}
    return paragraph(
        _verdict(order, tied, bool(upsets)),
        scores,
        f"The {'two' if len(order) == 2 else 'first two'} differ by {in_full(lead)}.",
        reconciled(lead, comparison.among),
        _on_the_last(comparison),
        _on_the_settings(comparison, upsets),
        _on_gaps(comparison),
    )


def which_depart(comparison: Comparison) -> str:
    """Answers a question such as "Does any option differ from the reference?"."""
    if not (claims := comparison.claims):
        return _nothing_in_common(comparison)
    if obstacle := lack_of_evidence(comparison, next(iter(claims.values())).note):
        return paragraph(obstacle, _scores(comparison))
    reference = comparison.reference or 0.0
    furthest = sorted(claims, key=lambda name: -abs(claims[name].estimate - reference))
    sides = {name: claims[name].side(len(claims)) for name in furthest}
    sentences: list[str] = []
    for side, word in ((1, "above"), (-1, "below")):
        if names := [name for name in furthest if sides[name] == side]:
            subject = "It" if sentences else f"The {comparison.quantity}{averaged_over(comparison)}"
            shown = [f"{name}, at {figures(claims[name])}" for name in names[:3]]
            shown += [f"and {len(names) - 3:,} more"] if len(names) > 3 else []
            sentences.append(f"{subject} is clearly {word} {reference:g} for {'; '.join(shown)}.")
    if rest := [claims[name] for name in furthest if not sides[name] and claims[name].has_interval]:
        low, high = min(claim.low for claim in rest), max(claim.high for claim in rest)
        which = "every option"
        if sentences:
            which = listed(n for n in furthest if not sides[n]) if len(rest) < 3 else "the others"
        subject = "it" if sentences else f"the {comparison.quantity}{averaged_over(comparison)}"
        sentences.append(
            f"For {which}, {subject} cannot be told from {reference:g}, with 95% intervals that "
            f"lie between {number(low, 3)} and {number(high, 3)}."
        )
    verdict = "Yes." if any(sides.values()) else "That is not shown."
    return paragraph(verdict, *sentences, _on_gaps(comparison))


def lack_of_evidence(comparison: Comparison, note: str) -> str:
    """`note` is why an estimate has no interval, if it has none."""
    if not comparison.has_enough:
        return (
            f"With {counted(comparison.replicates, 'replicate')} it is too early to tell: it takes "
            f"at least {FEWEST_REPLICATES}."
        )
    return f"{CANNOT_TELL}, since there is no interval: {note}." if note else ""


def averaged_over(comparison: Comparison) -> str:
    """A clause between commas, or nothing if there is one setting."""
    cells = comparison.balanced
    if (count := cells[SETTING].nunique()) < 2:
        return ""
    keys = [key for key in comparison.keys if key != OWN_STEPS_LABEL]
    return f", averaged over {count} settings ({listed(map(comparison.words.key, keys))}),"


def _nothing_in_common(comparison: Comparison) -> str:
    return f"{CANNOT_TELL}: no setting has a {comparison.quantity} for every option."


def _verdict(order: list[str], tied: list[str], has_upsets: bool) -> str:
    if len(tied) == len(order) - 1:
        return "On average, none is clearly ahead." if has_upsets else f"{CANNOT_TELL}."
    leaders = order[0]
    if tied:
        leaders = f"{listed([order[0], *tied])}, which cannot be told apart"
    if len(tied) > 2:
        leaders = f"{order[0]} leads, but cannot be told from {len(tied)} of the others"
    if has_upsets:
        return f"It depends on the setting. On average: {leaders}."
    return f"{capitalized(leaders)}."


def _scores(comparison: Comparison) -> str:
    scores = [f"{point(comparison.claims[name])} for {name}" for name in comparison.order]
    if len(scores) > _MOST_NAMED:
        scores = [*scores[:3], f"at the other end {scores[-1]}"]
    return f"The {comparison.quantity}{averaged_over(comparison)} is {listed(scores)}."


def _on_the_last(comparison: Comparison) -> str:
    *others, last = comparison.order
    if len(others) < 2 or not all(comparison.lead(n, last).side(comparison.among) for n in others):
        return ""
    below = {name: comparison.ahead_in(last, name) for name in others}
    rival = max(below, key=lambda name: len(below[name]))
    if not below[rival]:
        return f"Clearly last: {last}."
    return (
        f"Last on average is {last}, although it beats {rival} in "
        f"{counted(len(below[rival]), 'setting')}{_which(comparison, below[rival])}."
    )


def _on_the_settings(comparison: Comparison, upsets: dict[str, set[int]]) -> str:
    if (count := comparison.cells[SETTING].nunique()) < 2:
        return ""
    best, *others = comparison.order
    wins = set.intersection(*(comparison.ahead_in(best, name) for name in others))
    if not wins and not upsets:
        return ""
    leads = []
    if wins:
        which = _which(comparison, wins) if len(others) == 1 else ""
        leads.append(f"for {best} in {len(wins)}{which}")
    over = f" over {best}" if len(others) > 1 else ""
    for name in sorted(upsets, key=lambda name: -len(upsets[name]))[:2]:
        leads.append(f"for {name}{over} in {len(upsets[name])}{_which(comparison, upsets[name])}")
    return f"Of the {count} settings taken singly, there is a clear lead {listed(leads)}."


def _which(comparison: Comparison, settings: Iterable[int]) -> str:
    """In brackets, the labels of which these settings have only some values."""
    cells, words, parts = comparison.cells, comparison.words, []
    own = cells[cells[SETTING].isin(settings)]
    for key in comparison.keys:
        values, every = (rows[key].dropna().unique().tolist() for rows in (own, cells))
        if not 0 < len(values) < len(every) or key == OWN_STEPS_LABEL:
            continue
        text = a_few((words.value(key, value) for value in values), 4)
        if len(values) > 2 and not any(isinstance(value, str) for value in every):
            low, high = min(values), max(values)
            if sum(low <= value <= high for value in every) == len(values):
                text = f"{low:g} to {high:g}"
        parts.append(f"{words.key(key)}: {text}")
    return f" ({'; '.join(parts)})" if parts else ""


def _on_gaps(comparison: Comparison) -> str:
    if not (patchy := comparison.patchy):
        return ""
    return f"Many replicates gave no score for {a_few(patchy)}, and the means leave them out."
