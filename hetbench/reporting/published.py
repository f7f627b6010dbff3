"""Set an experiment's published figures beside the reproduced ones."""

import math
from typing import Any

import pandas as pd

from hetbench.core.sweep import Finding, Sweep
from hetbench.reporting.tables import label


def compare(sweep: Sweep, tables: dict[str, pd.DataFrame]) -> Finding | None:
    """Each entry of `published` names one row of a table by `where` and `given` (which is
    not shown), and has its `value`.

    It agrees within its `tolerance`, or else within three standard errors: ours and its `se`
    (taken as ours if unknown), plus half its `rounding`. `expected: false` marks a figure that
    rests on a different method. With `data`, it applies only to a cohort so described.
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
        ours, error = float(match["mean"]), float(match.get("mcse", math.nan))
        sampling = 3 * math.hypot(error, entry.get("se", error)) + entry.get("rounding", 0) / 2
        allowed = entry.get("tolerance", sampling)
        verdict = "yes" if abs(ours - entry["value"]) <= allowed else "no"
        if math.isnan(allowed + ours):
            verdict = "unknown"
        rows.append(
            {
                "figure": entry.get("figure", ""),
                "setting": ", ".join(_term(key, value) for key, value in entry["where"].items()),
                "published": float(entry["value"]),
                "reproduced": ours,
                "mcse": error,
                "allowed difference": allowed,
                "agrees": verdict if entry.get("expected", True) else "not expected",
            }
        )
    if not rows:
        return None
    text = (
        "A figure agrees if it lies within the study's tolerance or, where it has none, within "
        "three combined standard errors."
    )
    if changed := sweep.manifest.changed:
        text += f" This run changed {', '.join(changed)}, so its design is not the paper's."
    return Finding("published", "Published and reproduced figures", text, pd.DataFrame(rows))


def _unpack(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """A list of values stands for one entry each, along the list that `where` holds."""
    if not isinstance(entry["value"], list):
        return [entry]
    key = next(key for key, wanted in entry["where"].items() if isinstance(wanted, list))
    pairs = zip(entry["where"][key], entry["value"], strict=True)
    return [entry | {"where": entry["where"] | {key: at}, "value": value} for at, value in pairs]


def _term(key: str, value: Any) -> str:
    return label(value) if key in ("metric", "quantity") else f"{key.split('.')[-1]} {label(value)}"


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
