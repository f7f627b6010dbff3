"""Paired differences between methods, which meet the same data and splits."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.inference.means import ARM, SUMMARY_ROW
from hetbench.core.sweep import Finding, Sweep
from hetbench.reporting.cells import Number
from hetbench.reporting.tables import at_precision

# With more methods than this, each is compared with the first only.
_MOST_FOR_ALL_PAIRS = 6


def paired_differences(sweep: Sweep) -> Iterator[Finding]:
    """Between results that differ only in their preprocessor, their model or their validation."""
    summary = sweep.summary
    brief = summary.groupby("metric")["time"].nunique().loc[lambda times: times <= 3].index
    groups: dict[tuple[Any, ...], list[int]] = {}
    for kind in ("preprocessor", "model", "validation"):
        for index, job in enumerate(sweep.jobs):
            rest = [(key, job.labels[key]) for key in sweep.varying if key.split(".")[0] != kind]
            groups.setdefault((kind, *rest), []).append(index)
    groups = {key: jobs for key, jobs in groups.items() if len(jobs) > 1}
    if not groups or brief.empty:
        return
    estimates = read_estimates(
        sweep, "replicates", lambda own: by_replicate(own[own["metric"].isin(brief)], SUMMARY_ROW)
    )
    influences = dict(sweep.by_job(frozen.TABLE))
    rows = []
    in_words: dict[str, str] = {}
    for (kind, *setting), jobs in groups.items():
        names = {job: _method(sweep, job, kind) for job in jobs}
        in_words |= {name: _method_in_words(sweep, job, kind) for job, name in names.items()}
        # A single fit on new studies and a refitted recipe have no test patients in common.
        refitted = {names[j]: estimates[j] for j in jobs if j in estimates and j not in influences}
        refitted = dict(_by_estimator(refitted)) if kind == "validation" else refitted
        fixed = {names[job]: influences[job] for job in jobs if job in influences}
        for first, second, gaps in [*_compared(refitted, _gaps), *_compared(fixed, _contrasts)]:
            pair = {"compared": kind, "first": first, "second": second} | dict(setting)
            rows += [pair | row for row in _records(gaps) if row["metric"] in brief]
    if not rows:
        return
    table = pd.DataFrame(rows).rename(columns={"mean": "difference"})
    front = [
        "compared",
        "first",
        "second",
        *(k for k in [*sweep.varying, *SUMMARY_ROW] if k in table),
    ]
    columns = [*front, "difference", "mcse", "n", "low", "high"]
    text = "Second minus first, replicate by replicate, with a 95% interval for "
    if sweep.jobs[0].observed:
        columns += ["p", "note"] if table["note"].any() else ["p"]
        text += "the sampling of patients. The p-values are not adjusted for their number."
    else:
        text += "the Monte Carlo error."
    title, table = "Paired differences between methods", table[columns]
    shown = _shown(sweep, table, in_words)
    yield Finding("paired_differences", title, text, table, shown=shown)


def _shown(sweep: Sweep, table: pd.DataFrame, in_words: dict[str, str]) -> pd.DataFrame:
    def method(name: str) -> str:
        """A validation's name may go on with its estimator and its test cohort."""
        known = max((own for own in in_words if f"{name} ".startswith(f"{own} ")), key=len)
        estimator, _, test = name.removeprefix(known).strip().partition(" ")
        if part := sweep.words.part(known.partition(" ")[0], estimator):
            settings = in_words[known].partition(", ")[2] if " " in known else ""
            return ", ".join(filter(None, [part, settings, test]))
        rest = sweep.words.value("estimator", sweep.words.value("test", estimator))
        return ", ".join(dict.fromkeys(filter(None, [in_words[known], rest, test])))

    def difference(size: float, low: float, high: float) -> Number:
        texts = at_precision([size, low, high], high - low)
        return Number(texts[0] if low != low else "{} ({} to {})".format(*texts), size)

    names = {name: method(name) for name in {*table["first"], *table["second"]}}
    shown = table.assign(
        first=table["first"].map(names),
        second=table["second"].map(names),
        metric=list(map(sweep.words.metric, table["metric"], table["time"])),
        difference=list(map(difference, table["difference"], table["low"], table["high"])),
    )
    if {"validation", "estimator"} <= set(shown):
        shown["estimator"] = shown["estimator"].mask(shown["estimator"] == shown["validation"])
    return shown.drop(columns=["compared", "time", "mcse", "n", "low", "high"])


def _compared(
    methods: dict[str, Any], subtract: Callable[[Any, Any], pd.DataFrame]
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    names = list(methods)
    few = len(names) <= _MOST_FOR_ALL_PAIRS
    for first, second in combinations(names, 2) if few else ((names[0], n) for n in names[1:]):
        yield first, second, subtract(methods[first], methods[second])


def _records(table: pd.DataFrame) -> Iterator[dict[Any, Any]]:
    """Its rows, with the levels of its index."""
    for place, values in zip(table.index, table.to_numpy(object), strict=True):
        yield dict(zip([*table.index.names, *table.columns], [*place, *values], strict=True))


def _gaps(first: Estimates, second: Estimates) -> pd.DataFrame:
    return (second - first).table()


def _contrasts(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Between frozen models: in each test study, and pooled."""
    found = frozen.contrasts(first, second).dropna(subset="estimate")
    found = found.rename(columns={"estimate": "mean", "ci_low": "low", "ci_high": "high"})
    notes = found["low"].isna().map({True: frozen.NO_INTERVAL, False: ""})
    return found.assign(mcse=float("nan"), n=1, note=notes).set_index(["metric", "time"])


def _by_estimator(validations: dict[str, Estimates]) -> Iterator[tuple[str, Estimates]]:
    """Each estimator, and each external cohort, is a method of its own."""
    for name, estimates in validations.items():
        cells = estimates.replicates.columns.to_frame(index=False)
        several_tests = cells.groupby(["train", "estimator"])["test"].nunique().max() > 1
        dropped = ARM if cells["train"].nunique() == 1 else ["test", "estimator"]
        keys = ["estimator", "test"] if several_tests else ["estimator"]
        for arm, own in cells.groupby(keys, sort=False):
            words = arm[1:] if cells["estimator"].nunique() == 1 else arm
            yield " ".join([name, *words]), estimates.reshaped(partial(_arm, own.index, dropped))


def _arm(columns: pd.Index, dropped: list[str], table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:, columns].droplevel(dropped, axis=1)


def _method(sweep: Sweep, job: int, kind: str) -> str:
    labels = sweep.jobs[job].labels
    settings = [
        key for key in sweep.varying if key.startswith(f"{kind}.") and labels[key] is not None
    ]
    return " ".join([labels[kind], *(f"{key.partition('.')[2]}={labels[key]}" for key in settings)])


def _method_in_words(sweep: Sweep, job: int, kind: str) -> str:
    settings = [key for key in sweep.varying if key.startswith(f"{kind}.")]
    return sweep.words.job(sweep.jobs[job], [kind, *settings])
