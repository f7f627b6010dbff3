"""Whether batches differ in outcome, so that a model could score well by recognizing them."""

from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.special import chdtrc

from hetbench.core.cohort import TIMED, Cohort, Dataset, Outcome, codes, rows_by_label
from hetbench.core.resampling import patients
from hetbench.numerics.curves import LifeTable

_LEVEL = 0.05


def with_batches_judged(dataset: Dataset) -> Dataset:
    cohort = dataset.cohort
    if cohort.labels is None:
        return dataset
    # Copies of a patient are no further evidence.
    first = np.unique(patients(cohort), return_index=True)[1]
    people = cohort.with_features(np.arange(0)).take(first)
    tests = [batch_association(people)]
    tests += [
        batch_association(replace(people, labels=outcome.take(first)))
        for outcome in dataset.endpoints.values()
    ]
    if not (p_values := [p for p in tests if p is not None]):
        detail = "Batch and outcome: no study has batches to compare."
        return replace(dataset, details=(*dataset.details, detail))
    if (p := min(p_values)) >= _LEVEL:
        detail = f"Batch and outcome: no clear association (p = {p:.2g})."
        return replace(dataset, details=(*dataset.details, detail))
    alert = (
        f"Batch and outcome are associated (p = {p:.2g}), so batch effects could pass for signal. "
        "Concordance and AUC therefore compare only patients of the same batch, and are undefined "
        "if no batch holds different outcomes. naive_concordance compares across batches, and "
        "like the Brier score and the plots, it may be flattered."
    )
    return replace(
        dataset, cohort=replace(cohort, batch_confounded=True), alerts=(*dataset.alerts, alert)
    )


def batch_association(cohort: Cohort) -> float | None:
    """The p-value for batches differing within their study, or None if none can be compared.

    It is the chi-squared approximation to a permutation test. Differences between studies do not
    count, since scores never compare patients of different studies.
    """
    if cohort.batch is None:
        return None
    statistic, freedom = 0.0, 0
    for rows in rows_by_label(cohort.study).values():
        values = _scores(cohort.outcome.take(rows))
        batch = codes(cohort.batch[rows], len(values))
        sizes = np.bincount(batch)
        if 1 < len(sizes) < len(values) and np.ptp(values) > 0:
            sums = np.bincount(batch, values - values.mean())
            statistic += np.sum(sums**2 / sizes) / values.var(ddof=1)
            freedom += len(sizes) - 1
    return float(chdtrc(freedom, statistic)) if freedom else None


def _scores(outcome: Outcome) -> ndarray:
    """For times, log-rank scores: the event less the cumulative hazard so far."""
    if outcome.kind not in TIMED:
        return outcome.value
    # As in the concordance, those with a competing event stay free of the event.
    time = np.where(outcome.status > 1, outcome.value.max(), outcome.value)
    return outcome.event - LifeTable(time, outcome.status).cumulative_hazard().at(time)
