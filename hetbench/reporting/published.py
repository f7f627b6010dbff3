"""Set an experiment's published figures beside the reproduced ones."""

import math
from typing import Any

import pandas as pd

from hetbench.core.sweep import Finding, Sweep

TOO_FEW = "too few to tell"
NOT_EXPECTED = "not expected"
# With fewer, the Monte Carlo error is itself too uncertain to judge by.
_FEWEST_REPLICATES = 20
_PUBLISHED_REPLICATES = 1000
RULE = (
    "A figure agrees if it lies within the study's tolerance or, where it has none, within "
    "three combined standard errors; fewer replicates never widen that. They are too few to "
    f"tell if there are under {_FEWEST_REPLICATES}, or if three Monte Carlo errors exceed the "
    "allowed difference and the figures are not clearly apart."
)


def compare(sweep: Sweep, tables: dict[str, pd.DataFrame]) -> Finding | None:
    """Each entry of `published` names one row of a table by `where` and `given` (which is
    not shown), and has its `value`.

    It may differ by its `tolerance`, or else by three combined standard errors plus half its
    `rounding`. Its error is its `se`, or else what ours would be with its `replicates` (1,000
    unless given). `expected: false` marks a figure that rests on a different method. With `data`,
    it applies only to a cohort so described.
    """
    rows = []
    for entry in (one for listed in sweep.manifest.published for one in _unpack(listed)):
        match = _find(
            sweep,
            tables.get(entry.get("table", "summary")),
            entry["where"] | entry.get("given", {}),
        )
        own_data = "data" not in entry or any(entry["data"] in s for s in sweep.manifest.sources)
        if match is None or not own_data:
            continue
        # A table without errors can be judged only by a tolerance.
        unstated = 0.0 if "tolerance" in entry else math.nan
        ours, error = float(match["mean"]), float(match.get("mcse", unstated))
        replicates = int(match.get("n", sweep.config["replicates"]))
        allowed = allowed_difference(entry, error, replicates)
        doubt = credible_error(entry, error, replicates)
        agrees = verdict(ours - entry["value"], allowed, doubt, replicates)
        rows.append(
            {
                "figure": entry.get("figure", ""),
                "setting": sweep.words.arm(entry["where"]),
                "published": float(entry["value"]),
                "reproduced": ours,
                "mcse": match.get("mcse", math.nan),
                "allowed difference": allowed,
                "agrees": agrees if entry.get("expected", True) else NOT_EXPECTED,
            }
        )
    if not rows:
        return None
    text = RULE
    if changed := sweep.manifest.changed:
        text += f" This run changed {', '.join(changed)}, so its design is not the paper's."
    return Finding("published", "Published and reproduced figures", text, pd.DataFrame(rows))


def allowed_difference(entry: dict[str, Any], error: float, replicates: int) -> float:
    """Our error counts only up to the paper's, so that a noisy run earns no more room."""
    if "tolerance" in entry:
        return float(entry["tolerance"])
    scaled = error * math.sqrt(replicates / entry.get("replicates", _PUBLISHED_REPLICATES))
    theirs = entry.get("se", scaled)
    return float(3 * math.hypot(min(error, theirs), theirs) + entry.get("rounding", 0) / 2)


def credible_error(entry: dict[str, Any], error: float, replicates: int) -> float:
    """At least what the paper's own would be with so few replicates, since a short run that has
    missed a long tail looks more precise than it is."""
    shortfall = entry.get("replicates", _PUBLISHED_REPLICATES) / max(replicates, 1)
    return float(max(error, entry.get("se", 0) * math.sqrt(shortfall)))


def verdict(difference: float, allowed: float, error: float, replicates: int) -> str:
    if replicates < _FEWEST_REPLICATES or math.isnan(difference + allowed + error):
        return TOO_FEW
    if 3 * error > allowed:
        return "no" if abs(difference) > allowed + 3 * error else TOO_FEW
    return "yes" if abs(difference) <= allowed else "no"


def tally(comparison: pd.DataFrame) -> str:
    """The verdicts of `compare`, in a sentence."""
    agree, differ, unknown = (sum(comparison["agrees"] == word) for word in ("yes", "no", TOO_FEW))
    if not unknown:
        return f"{agree} of {agree + differ} published figures agree."
    return (
        f"Published figures: {agree} agree, {differ} differ, and for {unknown} the replicates are "
        f"{TOO_FEW}."
    )


def count_figures(published: list[dict[str, Any]]) -> int:
    return sum(len(_unpack(entry)) for entry in published)


def _unpack(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """A list of values stands for one entry each, along the list that `where` holds."""
    if not isinstance(entry["value"], list):
        return [entry]
    key = next(key for key, wanted in entry["where"].items() if isinstance(wanted, list))
    pairs = zip(entry["where"][key], entry["value"], strict=True)
    return [entry | {"where": entry["where"] | {key: at}, "value": value} for at, value in pairs]


def _find(sweep: Sweep, table: pd.DataFrame | None, where: dict[str, Any]) -> pd.Series | None:
    """The one row that matches. A key that is not a column must hold for the whole sweep."""
    for key, wanted in where.items():
        if table is None:
            break
        if key in table:
            table = table[table[key] == wanted]
        elif any(job.setting(key) != wanted for job in sweep.jobs):
            table = None
    return table.iloc[0] if table is not None and len(table) == 1 else None
