"""The answers to a clinical researcher's questions about a model."""

import math
from collections.abc import Mapping
from typing import Any

from hetbench.components.analyses.appraisal.evidence import Calibration, Contender, Yardstick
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
from hetbench.core.cohort import Outcome
from hetbench.core.errors import counted
from hetbench.core.inference.claims import Claim
from hetbench.core.words import capitalized

PREDICTS = "Does it predict the outcome?"
BEATS = "Does it beat the clinical model?"
NO_COVARIATES = (
    "Not tested: no clinical model ran beside it. That needs clinical covariates, as in "
    "`data.covariates=[age,stage]`, and `baselines=[clinical]`."
)
# Collins, Ogundimu and Altman (2016) advise at least this many for a validation.
_ENOUGH_EVENTS = 100
_MOST_GROUPS = 3


def titled_answers(groups: Mapping[str, Any], table: str) -> list[str]:
    """The `answers()` of the first few groups, each under its title if it has one."""
    lines: list[str] = []
    for title, group in list(groups.items())[:_MOST_GROUPS]:
        lines += [f"{capitalized(title)}:", *group.answers()] if title else group.answers()
    if len(groups) > _MOST_GROUPS:
        lines.append(f"{table}.csv has the scores for {len(groups) - _MOST_GROUPS} more.")
    return lines


def on_the_score(ranked: list[Contender], yardstick: Yardstick, how: str) -> str:
    """`ranked` has the best first, and `how` says where it was scored."""
    best, among = ranked[0], len(ranked)
    verdict = "See how it compares with the baselines below."
    if yardstick.chance is not None:
        verdict = {1: "Yes.", -1: "No: it does no better than chance."}.get(
            best.score.side(among), f"{CANNOT_TELL}: its score may be chance."
        )
    if best.score.low == best.score.high == yardstick.chance:
        verdict = "No: it gives all patients the same score."
    if not best.score.has_interval:
        verdict = without_interval(best.score)
    subject = best.name + (f", the best of {among} models," if among > 1 else "")
    return paragraph(
        PREDICTS,
        verdict,
        f"The {yardstick.name} of {subject} is {in_full(best.score)} {how}.",
        reconciled(best.score, among, "models") if yardstick.chance is not None else "",
        yardstick.meaning,
    )


def on_the_models(ranked: list[Contender], gaps: list[Claim], yardstick: Yardstick) -> str:
    """`gaps` has the best model's score less each other's."""
    best, *others = ranked
    pairs = len(ranked) * len(others) // 2
    tied = [
        own.name for own, gap in zip(others, gaps, strict=True) if gap.side(pairs) != yardstick.sign
    ]
    verdict = f"Clearly {best.name}."
    if tied:
        verdict = (
            f"{CANNOT_TELL}: {best.name} is ahead, but its lead over {a_few(tied)} may be luck."
        )
    return paragraph(
        "Which model is best?",
        verdict,
        f"It has {point(best.score)}, against {point(others[0].score)} for {others[0].name}: a "
        f"difference of {figures(gaps[0])}.",
        reconciled(gaps[0], pairs),
        f"The answers below are about {best.name}, and allow for its being one of {len(ranked)}.",
    )


def on_the_clinical_model(ranked: list[Contender], yardstick: Yardstick) -> str:
    best, among = ranked[0], len(ranked)
    if best.clinical is None or best.lead is None:
        return NO_COVARIATES
    verdict = {1: "Yes.", -1: "No, it does worse."}.get(
        yardstick.sign * best.lead.side(among), f"{CANNOT_TELL}."
    )
    winners = [
        own.name for own in ranked[1:] if own.lead and own.lead.side(among) == yardstick.sign
    ]
    return paragraph(
        verdict if best.lead.has_interval else without_interval(best.lead),
        f"In the same patients the clinical model has {point(best.clinical)}, and the paired "
        f"difference is {figures(best.lead)}.",
        reconciled(best.lead, among, "models"),
        f"The clinical model is clearly beaten by {a_few(winners)}." if winners else "",
    )


def on_the_studies(scores: dict[str, Claim], yardstick: Yardstick) -> tuple[str, list[str]]:
    """A sentence on the range of the scores, and the studies that are clearly below chance."""
    defined = {name: own for name, own in scores.items() if not math.isnan(own.estimate)}
    if len(defined) < 2:
        return "", []
    low, *_, high = sorted(defined, key=lambda name: defined[name].estimate)
    text = (
        f"The {len(defined)} studies range from {number(defined[low].estimate)} ({low}) to "
        f"{number(defined[high].estimate)} ({high}), partly by luck."
    )
    wrong = [name for name, own in defined.items() if own.side(len(defined)) < 0]
    if yardstick.chance is None or not wrong:
        return text, []
    return f"{text} It is clearly worse than chance in {a_few(wrong)}.", wrong


def closing(on_transfer: str, on_calibration: str, worries: list[str]) -> list[str]:
    """The last three answers, each under its question."""
    nothing = (
        "Beyond the answers above, none of the checks raised a concern. They cannot see how the "
        "patients were chosen."
    )
    return [
        paragraph("Does it transfer to other studies?", on_transfer),
        paragraph("Is it calibrated?", on_calibration),
        paragraph("What should worry me?", *(worries or [nothing])),
    ]


def on_its_use(
    ranked: list[Contender], yardstick: Yardstick, found: Calibration | None
) -> list[str]:
    """What the other answers mean for using the best model."""
    best, among = ranked[0], len(ranked)
    if not best.score.has_interval:
        return ["Without an interval, the score may be luck."]
    if yardstick.chance is not None and best.score.side(among) <= 0:
        return ["Do not rely on this model: it is not shown to do better than chance."]
    worries = []
    if best.lead and best.lead.side(among) != yardstick.sign:
        worries.append("It is not shown to be better than the clinical data alone.")
    if found and found.is_off(among):
        worries.append("Its predictions need recalibration before one is quoted to a patient.")
    return worries


def on_few_events(outcomes: list[Outcome]) -> list[str]:
    """The rarer class is what limits a binary outcome."""
    events = sum(int(own.event.sum()) for own in outcomes)
    patients = sum(len(own.value) for own in outcomes)
    count, noun = events, "event"
    if outcomes[0].kind == "continuous":
        count, noun = patients, "patient"
    elif outcomes[0].kind == "binary":
        count, noun = min((events, "case"), (patients - events, "control"))
    if count >= _ENOUGH_EVENTS:
        return []
    return [
        f"The scores rest on only {counted(count, noun)}, where a precise validation takes about "
        f"{_ENOUGH_EVENTS}."
    ]


def without_interval(claim: Claim) -> str:
    return f"{CANNOT_TELL} without an interval ({claim.note or 'none could be given'})."
