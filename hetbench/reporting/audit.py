"""What `hetbench check` says about a data set."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import stats

from hetbench.core.cohort import TIMED, Cohort, Dataset, Rows, rows_by_label
from hetbench.core.errors import some
from hetbench.core.follow_up import supported_horizon

_FEATURES_COMPARED, _FEWEST_COMPARED, _MOST_SAMPLES_COMPARED = 2000, 30, 20_000


def audit(dataset: Dataset) -> Iterator[str | pd.DataFrame]:
    cohort = dataset.cohort
    studies = {dataset.name: slice(None)} if cohort.study is None else rows_by_label(cohort.study)
    yield dataset.describe()
    yield pd.DataFrame([{"study": name} | _facts(cohort, rows) for name, rows in studies.items()])
    yield from dataset.details
    if len(studies) > 1:
        yield f"Shared features: {len(cohort.features):,}."
    clinical = cohort.covariates if cohort.clinical is None else cohort.clinical
    others = [name for name in cohort.covariates if name not in clinical]
    yield (
        f"Clinical covariates: {some(clinical, 20) or 'none'}."
        + f" Other columns: {some(others)}." * bool(others)
    )
    yield _duplicates(cohort, list(studies.values()))
    if cohort.labels is not None:
        yield _batch_association(cohort)
    if cohort.labels is not None and cohort.outcome.kind in TIMED:
        yield (
            "Latest horizon at which a fifth of every study is still followed: "
            f"{supported_horizon(cohort):g}."
        )


def _facts(cohort: Cohort, rows: Rows) -> dict[str, object]:
    x = cohort.x[rows, :: max(len(cohort.features) // 2000, 1)]
    facts: dict[str, object] = {"samples": len(x)}
    if cohort.labels is not None and (outcome := cohort.outcome.take(rows)).kind != "continuous":
        facts["cases" if outcome.kind == "binary" else "events"] = int(outcome.event.sum())
        facts |= (
            {"competing": int(np.sum(outcome.status > 1))} if outcome.kind == "competing" else {}
        )
        facts |= (
            {
                "median time": f"{np.median(outcome.value):.4g}",
                "longest": f"{outcome.value.max():.4g}",
            }
            if outcome.kind in TIMED
            else {}
        )
    return facts | ({"apparent scale": apparent_scale(x)} if x.size else {})


def apparent_scale(x: ndarray) -> str:
    known = x[np.isfinite(x)]
    low, middle, high = np.quantile(known, [0, 0.5, 1])
    if low >= 0 and high <= 1:
        kind = "proportions"
    elif low >= 0 and high > 100:
        kind = (
            f"unlogged {'counts' if np.all(known == np.round(known)) else 'intensities'}; "
            "consider log2"
        )
    elif abs(middle) < 0.5 and low < 0:
        kind = (
            "z-scores"
            if abs(np.median(np.ma.masked_invalid(x).std(axis=0).compressed()) - 1) < 0.1
            else "log ratios"
        )
    else:
        kind = "log intensities" if high < 100 else "unknown"
    return f"{kind} ({low:.3g} to {high:.3g})"


def _duplicates(cohort: Cohort, studies: list[Rows]) -> str:
    """Pairs that are far more alike than samples usually are to their nearest neighbor."""
    if len(cohort.features) < _FEWEST_COMPARED or not 10 <= len(cohort) <= _MOST_SAMPLES_COMPARED:
        return "Suspected duplicate patients: not checked at this size."
    z = np.array(cohort.x[:, :: -(-len(cohort.features) // _FEATURES_COMPARED)], dtype=np.float32)
    for rows in studies:
        own = np.ma.masked_invalid(z[rows])
        z[rows] = ((own - own.mean(axis=0)) / own.std(axis=0)).filled(0)
    z -= z.mean(axis=1, keepdims=True)
    z /= np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-12)
    nearest, likeness = np.empty(len(z), dtype=int), np.empty(len(z))
    for start in range(0, len(z), 1000):
        block = z[start : start + 1000] @ z.T
        np.fill_diagonal(block[:, start:], -1)
        nearest[start : start + 1000], likeness[start : start + 1000] = (
            block.argmax(axis=1),
            block.max(axis=1),
        )
    fisher = np.arctanh(np.minimum(likeness, 0.999999))
    limit = max(
        np.median(fisher) + 4 * stats.median_abs_deviation(fisher, scale="normal"), np.arctanh(0.7)
    )
    pairs = {
        tuple(sorted((i, nearest[i]))): likeness[i]
        for i in np.argsort(-likeness)
        if fisher[i] > limit
    }
    listed = [
        f"{cohort.samples[i]} and {cohort.samples[j]} (r = {r:.2f})" for (i, j), r in pairs.items()
    ]
    return f"Suspected duplicate patients: {some(listed, 10) or 'none'}."


def _batch_association(cohort: Cohort) -> str:
    groups = [] if cohort.batch is None else list(rows_by_label(cohort.batch).values())
    if not 1 < len(groups) < len(cohort):
        return "Batch and outcome: there are no batches to compare."
    outcome = cohort.outcome
    values = outcome.value
    if outcome.kind in TIMED:  # log-rank scores: events less the Nelson-Aalen hazard so far
        times, slot = np.unique(outcome.value, return_inverse=True)
        at_risk = np.cumsum(np.bincount(slot)[::-1])[::-1]
        values = (
            outcome.event - np.cumsum(np.bincount(slot, outcome.event, len(times)) / at_risk)[slot]
        )
    between = sum(len(values[rows]) * (values[rows].mean() - values.mean()) ** 2 for rows in groups)
    p = stats.chi2.sf(between / values.var(ddof=1), len(groups) - 1)
    verdict = (
        "associated, so batch effects could pass for signal" if p < 0.05 else "no clear association"
    )
    return f"Batch and outcome, over {len(groups)} batches: {verdict} (p = {p:.2g})."
