"""What `hetbench check` says about a data set."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hetbench.core.cohort import TIMED, Cohort, Dataset, Rows, rows_by_label
from hetbench.core.errors import some
from hetbench.core.follow_up import supported_horizon
from hetbench.io.audit.scales import Scale


def audit(dataset: Dataset) -> Iterator[str | pd.DataFrame]:
    cohort = dataset.cohort
    studies = {dataset.name: slice(None)} if cohort.study is None else rows_by_label(cohort.study)
    yield dataset.describe()
    yield pd.DataFrame([{"study": name} | _facts(cohort, rows) for name, rows in studies.items()])
    if cohort.blocks:
        yield _blocks(cohort, studies)
    yield from dataset.alerts
    yield from (detail for detail in dataset.details if detail not in dataset.alerts)
    if len(studies) > 1:
        yield f"Shared features: {len(cohort.features):,}."
    clinical = cohort.clinical_covariates
    others = [name for name in cohort.covariates if name not in clinical]
    listing = f"Clinical covariates: {some(clinical, 20) or 'none'}."
    yield f"{listing} Other columns: {some(others)}." if others else listing
    if cohort.labels is not None and cohort.outcome.kind in TIMED:
        yield (
            "Latest horizon at which a fifth of every study is still followed: "
            f"{supported_horizon(cohort):g}."
        )


def _facts(cohort: Cohort, rows: Rows) -> dict[str, object]:
    facts: dict[str, object] = {"samples": len(cohort.samples[rows])}
    if cohort.labels is not None and (outcome := cohort.outcome.take(rows)).kind != "continuous":
        facts["cases" if outcome.kind == "binary" else "events"] = int(outcome.event.sum())
        if outcome.kind == "competing":
            facts["competing"] = int(np.sum(outcome.status > 1))
        if outcome.kind in TIMED:
            facts["median time"] = f"{np.median(outcome.value):.4g}"
            facts["longest"] = f"{outcome.value.max():.4g}"
    if len(cohort.features) and not cohort.blocks:
        facts["apparent scale"] = _scale(cohort.x[rows])
    return facts


def _blocks(cohort: Cohort, studies: Mapping[str, Rows]) -> pd.DataFrame:
    table = [
        (block, study, len(columns), _scale(cohort.x[rows][:, columns]))
        for block, columns in cohort.columns_by_block().items()
        for study, rows in studies.items()
    ]
    return pd.DataFrame(table, columns=["block", "study", "features", "apparent scale"])


def _scale(x: np.ndarray) -> str:
    scale = Scale.of(x)
    return f"{scale}; consider log2" if scale.kind.startswith("unlogged") else str(scale)
