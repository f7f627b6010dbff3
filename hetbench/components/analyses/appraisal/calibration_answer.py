"""The answer to "Is it calibrated?"."""

import math

from hetbench.components.analyses.appraisal.evidence import Calibration
from hetbench.components.analyses.appraisal.sentences import without_interval
from hetbench.components.analyses.wording import (
    CANNOT_TELL,
    a_few,
    figures,
    number,
    paragraph,
    point,
)
from hetbench.core.inference.claims import Claim
from hetbench.core.words import listed


def on_calibration(found: Calibration, models: int) -> str:
    among = found.comparisons(models)
    off = {name: own.claim for name, own in found.by_study.items() if own.fault(among)}
    off = dict(sorted(off.items(), key=lambda study: -_error(found, study[1])))
    return paragraph(
        _verdict(found, off, among),
        _on_the_studies(found, off),
        _on_the_level(found, among),
        _on_the_slope(found.slope.claim),
    )


def _verdict(found: Calibration, off: dict[str, Claim], among: int) -> str:
    """`off` has the studies whose level is clearly wrong, the worst first."""
    slope, level = found.slope, found.level
    what = "predictions" if found.continuous else "predicted risks"
    faults = []
    if off:
        worst, *others = off
        also = f" (and is also off in {a_few(others)})" if others else ""
        faults.append(f"in {worst} it {_misstates(found, off[worst])}{also}")
    if level.fault(among):
        faults.append(f"on average it {_misstates(found, level.claim)}")
    if side := slope.fault(among):
        faults.append(f"its {what} {'vary too little' if side > 0 else 'are too extreme'}")
    if faults:
        return f"No: {listed(faults)}."
    if slope.is_close and found.level_is_shown_close:
        return "Yes, on average." if found.by_study else "Yes."
    if slope.is_close and found.tested_in != "new_patients":
        return f"In part: its {what} are spread as they should be, but their level is not settled."
    if not (slope.claim.has_interval or level.claim.has_interval):
        return without_interval(level.claim)
    return f"{CANNOT_TELL}: no large fault is clear, but neither is one ruled out."


def _error(found: Calibration, level: Claim) -> float:
    """How far a level is off in either direction: a difference, or a factor of at least 1."""
    return abs(level.estimate) if found.continuous else max(level.estimate, 1 / level.estimate)


def _misstates(found: Calibration, level: Claim) -> str:
    verb = "understates" if level.estimate > level.reference else "overstates"
    if found.continuous:
        return f"{verb} the outcome by about {number(_error(found, level))}"
    return f"{verb} the risk about {number(_error(found, level), 1)}-fold"


def _observed(found: Calibration, amount: str) -> str:
    if found.continuous:
        return f"the mean of the observed less the predicted outcome is {amount}"
    return f"the observed risk{found.when} is {amount} times the predicted one"


def _on_the_studies(found: Calibration, off: dict[str, Claim]) -> str:
    """Those that are off, each with its interval, and then the range of the others."""
    rest = [own.claim for name, own in found.by_study.items() if name not in off]
    rest = sorted((own for own in rest if not math.isnan(own.estimate)), key=lambda c: c.estimate)
    span = " to ".join(dict.fromkeys(map(point, rest[:1] + rest[-1:])))
    if not off:
        is_evidence = rest and found.tested_in != "own_cohort"
        return f"From study to study, {_observed(found, span)}." if is_evidence else ""
    worst, *others = off
    where = f"In {worst}," if others else "There"
    also = a_few(f"{figures(off[name])} in {name}" for name in others)
    return paragraph(
        f"{where} {_observed(found, figures(off[worst]))}.",
        f"It is {also}." if also else "",
        f"Elsewhere it is {span}, with no clear fault." if rest else "",
    )


def _on_the_level(found: Calibration, among: int) -> str:
    """Where it is near the ideal by construction, it is quoted only if it is off even so."""
    level = found.level
    if found.tested_in == "new_patients" or level.fault(among):
        if math.isnan(level.claim.estimate):
            return ""
        return f"Overall, {_observed(found, figures(level.claim))}."
    if found.tested_in == "left_out_studies":
        return "Each study was predicted by a model that was not trained on it."
    return (
        "Only new patients can show whether the predictions are too high or too low overall, "
        "since a model matches the average of its own cohort by construction."
    )


def _on_the_slope(slope: Claim) -> str:
    if math.isnan(slope.estimate):
        return "The calibration slope cannot be estimated."
    return (
        f"The calibration slope is {figures(slope)}, where 1 is ideal: below 1 the predictions are "
        "too extreme, and above 1 they vary too little between patients."
    )
