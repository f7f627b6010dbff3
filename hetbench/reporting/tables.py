"""Tables for people: in a spreadsheet, in the report and in the terminal."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from hetbench.core.inference.means import ARM
from hetbench.core.sweep import Sweep
from hetbench.core.words import label

_MOST_METRICS = 5
_MOST_TIMES = 3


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


def distinguishing(sweep: Sweep, rows: pd.DataFrame) -> list[str]:
    """The label and arm columns that vary among these summary rows."""
    keys = [key for key in [*sweep.labels, *ARM] if rows[key].nunique(dropna=False) > 1]
    if "validation" in keys and (rows["validation"] == rows["estimator"]).all():
        keys.remove("estimator")
    # A job's only cohort follows from its labels.
    cohorts = rows.groupby(["job", "estimator"])[["train", "test"]].nunique().max()
    return [key for key in keys if cohorts.get(key) != 1]


def without_idle(rows: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Drop what cannot affect this metric, such as the test cohort for a signature's size."""
    for key in [key for key in ("test", "preprocessor") if key in keys]:
        rest = [other for other in keys if other != key]
        rounded = rows.round({"mean": 10, "sd": 10})
        fewer = rows.drop_duplicates([*rest, "metric"])
        if len(rounded.drop_duplicates([*rest, "mean", "sd"])) == len(fewer):
            rows, keys = fewer, rest
    return rows, keys


def number(value: Any) -> str:
    """Three significant digits, or more for a large value; a dash for a missing one."""
    if not isinstance(value, float):
        return "–" if value is None else str(value)
    if math.isnan(value):
        return "–"
    if abs(value) < 1e9 and (abs(value) >= 100 or value.is_integer()):
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def with_error(mean: float, error: float) -> str:
    """Both to the second significant digit of the error, but with no more than four decimals."""
    if not (math.isfinite(mean) and math.isfinite(error) and error > 1e-12):
        return number(mean)
    digits = min(max(1 - math.floor(math.log10(error)), 0), 4)
    return f"{mean:.{digits}f} ± {error:.{digits}f}"


def at_precision(values: list[float], width: float) -> list[str]:
    """With the decimals that an interval of this width deserves."""
    if not width > 1e-12:
        return [number(value) for value in values]
    digits = max(1 - math.floor(math.log10(width)), 2 if width < 10 else 0)
    return [f"{value:z,.{digits}f}" for value in values]


def estimate(row: Any, observed: bool) -> str:
    """A summary row's mean, with its Monte Carlo error or, on real patients, its interval."""
    if not observed:
        return with_error(row.mean, row.mcse)
    if not row.ci_low < row.ci_high:
        return number(row.mean)
    return f"{row.mean:.3f} ({row.ci_low:.3f} to {row.ci_high:.3f})"


def legend(sweep: Sweep) -> str:
    """What `estimate` writes."""
    if not sweep.jobs[0].observed:
        return "Mean ± Monte Carlo standard error."
    if sweep.summary["ci_low"].notna().any():
        return "Mean (95% interval for the sampling of patients)."
    return "Mean, without an interval: other patients could give quite another."


def without_curves(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows of metrics that have a few times at most, unless there are only curves."""
    is_brief = summary.groupby("metric")["time"].transform("nunique") <= _MOST_TIMES
    if is_brief.any():
        return summary[is_brief]
    return summary[summary["time"] == summary.groupby("metric")["time"].transform("max")]


def compact(sweep: Sweep) -> tuple[pd.DataFrame, str]:
    """For the terminal: a row per arm and a column per metric, and a line that explains them."""
    summary, observed = without_curves(sweep.summary), sweep.jobs[0].observed
    names = summary["metric"] + summary["time"].map(lambda t: "" if math.isnan(t) else f"@{t:g}")
    shown = list(dict.fromkeys(names))[:_MOST_METRICS]
    keys = distinguishing(sweep, summary) or ["model"]
    rows: dict[tuple[Any, ...], dict[str, str]] = {}
    labels = summary[keys].map(label).itertuples(index=False, name=None)
    for key, name, row in zip(labels, names, summary.itertuples(), strict=True):
        if name in shown:
            rows.setdefault(key, dict(zip(keys, key, strict=True)))[name] = estimate(row, observed)
    text = legend(sweep)
    if len(shown) < len(sweep.summary.drop_duplicates(["metric", "time"])):
        text += " The report has more metrics or times."
    return pd.DataFrame(rows.values(), columns=[*keys, *shown]).fillna(""), text
