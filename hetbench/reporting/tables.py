"""Tables for people: in a spreadsheet, in the report and in the terminal."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from hetbench.core.errors import counted
from hetbench.core.plotting import label
from hetbench.core.sweep import Sweep

ARM = ["train", "test", "estimator"]
_MOST_METRICS = 5


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which no text can be taken for a spreadsheet formula."""
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "fiub":
            safe.isetitem(position, safe.iloc[:, position].map(_inert))
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_text(csv_text(table), encoding="utf-8")


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


def public_summary(sweep: Sweep) -> pd.DataFrame:
    """`summary.csv`: the columns on intervals and leaks appear only if they say something."""
    summary = sweep.summary.drop(columns="job")
    idle = ["ci_low", "ci_high"] if summary["ci_low"].isna().all() else []
    idle += [name for name in ("ci_note", "leak") if name in summary and not summary[name].any()]
    return summary.drop(columns=idle)


def caveats(sweep: Sweep) -> list[str]:
    """What to know before reading the numbers."""
    lines = [*_missing_intervals(sweep), *sweep.manifest.caveats]
    if not any(job.observed and not job.frozen for job in sweep.jobs):
        return lines
    luck = (
        "Repeats on an observed cohort measure only the luck of the split, "
        "so their Monte Carlo error says nothing about other patients."
    )
    if sweep.summary["ci_low"].notna().any():
        luck += " The 95% interval does."
    return [luck, *lines]


def _missing_intervals(sweep: Sweep) -> list[str]:
    """One line per reason, with what its rows have in common."""
    summary, lines = sweep.summary, []
    if "ci_note" not in summary:  # made by an earlier version
        return []
    keys = [key for key in [*sweep.varying, "estimator", "metric"] if summary[key].nunique() > 1]
    for note, rows in summary.groupby("ci_note", sort=False):
        if note:
            shared = [f"{k}={label(rows[k].iloc[0])}" for k in keys if rows[k].nunique() == 1]
            which = counted(len(rows), "estimate") + (f" ({' '.join(shared)})" if shared else "")
            lines.append(f"No interval for {which}: {note}.")
    return lines


def distinguishing(sweep: Sweep, rows: pd.DataFrame) -> list[str]:
    """The label and arm columns that vary among these summary rows."""
    keys = [key for key in [*sweep.labels, *ARM] if rows[key].nunique(dropna=False) > 1]
    if "validation" in keys and (rows["validation"] == rows["estimator"]).all():
        keys.remove("estimator")
    return keys


def number(value: Any) -> str:
    """Three significant digits, or more for a large value; a dash for a missing one."""
    if not isinstance(value, float):
        return "–" if value is None else str(value)
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def with_error(mean: float, error: float) -> str:
    """Both to the second significant digit of the error, but with no more than four decimals."""
    if not (math.isfinite(mean) and math.isfinite(error) and error > 1e-12):
        return number(mean)
    digits = min(max(1 - math.floor(math.log10(error)), 0), 4)
    return f"{mean:.{digits}f} ± {error:.{digits}f}"


def estimate(row: Any, observed: bool) -> str:
    """A summary row's mean, with its Monte Carlo error or, on real patients, its interval."""
    if not observed:
        return with_error(row.mean, row.mcse)
    if math.isnan(row.ci_low):
        return number(row.mean)
    return f"{row.mean:.3f} ({row.ci_low:.3f} to {row.ci_high:.3f})"


def shows_overview(sweep: Sweep, answer: list[str]) -> bool:
    """An answer in words takes the place of a simulation's scores, but not of real patients'."""
    return sweep.jobs[0].observed or not answer


def compact(sweep: Sweep) -> tuple[pd.DataFrame, str]:
    """One row per job and arm and one column per metric, with a line that explains the cells."""
    summary, observed = sweep.summary, sweep.jobs[0].observed
    names = summary["metric"] + summary["time"].map(lambda t: "" if math.isnan(t) else f"@{t:g}")
    few_times = summary.groupby("metric")["time"].transform("nunique") <= 3
    shown = list(dict.fromkeys(names[few_times] if few_times.any() else names))[:_MOST_METRICS]
    keys = distinguishing(sweep, summary) or ["model"]
    rows: dict[tuple[Any, ...], dict[str, str]] = {}
    labels = summary[keys].map(label).itertuples(index=False, name=None)
    for key, name, row in zip(labels, names, summary.itertuples(), strict=True):
        if name in shown:
            rows.setdefault(key, dict(zip(keys, key, strict=True)))[name] = estimate(row, observed)
    legend = "Mean ± Monte Carlo standard error."
    if observed:
        given = summary["ci_low"].notna().any()
        legend = "Mean (95% interval for the sampling of patients)." if given else "Mean."
    return pd.DataFrame(rows.values(), columns=[*keys, *shown]).fillna(""), legend
