"""Find samples that are copies or repeat measurements of one patient.

Two samples are duplicates if they are much closer to each other than either is to its further
neighbors. That standard is local, so it holds however many of the samples are duplicates.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hetbench.core.cohort import Cohort, Dataset, rows_by_label
from hetbench.core.errors import counted, some
from hetbench.core.resampling import patients
from hetbench.io.audit.scales import Scale, spread_over

_MOST_FEATURES, _MOST_CELLS = 2000, 10_000_000
_FEWEST_SAMPLES, _FEWEST_FOR_CORRELATION, _SMALLEST_CENTERED_BATCH = 12, 30, 8
_NEIGHBORS = 24
# The neighbor that sets the standard, and the share of its squared distance that a duplicate may
# have. A large group must be tighter than a pair, or a subtype would count as one patient.
_STANDARDS = ((4, 0.35), (_NEIGHBORS, 0.1))
_FALSE_PAIRS = 0.01  # expected in a cohort without duplicates
# Beyond this, samples are compared within blocks of similar ones, so that time grows linearly.
_MOST_COMPARED_AT_ONCE, _BLOCK, _PARTITIONS = 3000, 500, 4


def with_duplicates_grouped(dataset: Dataset) -> Dataset:
    cohort = dataset.cohort
    blocks = map(cohort.as_one_block, cohort.columns_by_block().values())
    pairs = np.vstack([duplicate_pairs(block) for block in blocks])
    known = patients(cohort)
    patient = _components(known[pairs], known.max() + 1)[known]
    new = np.flatnonzero(np.bincount(patient)[patient] > np.bincount(known)[known])
    groups = [new[rows] for rows in rows_by_label(patient[new]).values()]
    listed = [" and ".join(cohort.samples[rows][:5]) for rows in groups]
    details = (*dataset.details, f"Suspected duplicate patients: {some(listed, 10) or 'none'}.")
    if not groups:
        return replace(dataset, details=details)
    alert = f"{len(new):,} samples seem to be duplicates, of {counted(len(groups), 'patient')}"
    if cohort.study is not None and len(np.unique(cohort.study)) > 1:
        where = dict.fromkeys(" and ".join(np.unique(cohort.study[rows])) for rows in groups)
        alert += f" (in {some(where, 5)})"
    alert += ". Copies stay on one side of every split. `hetbench check` names them."
    return replace(
        dataset,
        cohort=replace(cohort, patient=patient),
        details=details,
        alerts=(*dataset.alerts, alert),
    )


def duplicate_pairs(cohort: Cohort) -> ndarray:
    """Pairs of rows, shape (pairs, 2)."""
    most = min(_MOST_FEATURES, max(_MOST_CELLS // len(cohort), 100))
    x = cohort.x[:, spread_over(len(cohort.features), most)]
    needed = 2 * math.log(len(x)) + 8  # the log odds against any two strangers agreeing
    measured = np.fmax.reduce(x, axis=1) > np.fmin.reduce(x, axis=1)  # blanks are alike too
    pairs = [_exact_copies(x, needed)]
    if cohort.labels is not None:
        pairs.append(_exact_copies(np.column_stack([x, cohort.outcome.value]), needed))
    agreement = _chance_of_agreement(x)
    informative = agreement < 0.7  # not rare mutations or species
    if -np.log(agreement[informative]).sum() > needed:
        x = x[:, informative]
        distinct = np.sort(_identical_rows(x)[0])
        distinct = distinct[measured[distinct]]
        if len(distinct) >= _FEWEST_SAMPLES:
            pairs.append(distinct[_near_pairs(_profiles(x, cohort)[distinct])])
    found = np.vstack(pairs)
    return found[measured[found[:, 0]]]


def _identical_rows(x: ndarray) -> tuple[ndarray, ndarray]:
    """The first row of each set of equal ones, and each row's set. Values that went through
    single precision are still equal."""
    rows = np.ascontiguousarray(np.nan_to_num(x), np.float32)
    keys = rows.view(f"V{rows.shape[1] * 4}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _exact_copies(x: ndarray, needed: float) -> ndarray:
    """Equal rows whose values are too rare for that to be chance."""
    first, group = _identical_rows(x)
    later = np.flatnonzero(first[group] != np.arange(len(x)))
    evidence = np.zeros(len(later))
    for column in x.T if len(later) else ():
        ordered, values = np.sort(column[first]), column[first[group[later]]]
        count = ordered.searchsorted(values, "right") - ordered.searchsorted(values)
        weight = np.where(count > 1, 0.5, 1)  # values that recur, such as mutations, go together
        evidence -= np.where(np.isnan(values), 0, weight * np.log(count / len(first)))
    later = later[evidence > needed]
    return np.column_stack([first[group[later]], later])


def _chance_of_agreement(x: ndarray) -> ndarray:
    """For each feature, that two samples have the same value. Gaps count as one value."""
    ordered = np.sort(np.nan_to_num(x[spread_over(len(x), 1000)].T), axis=1)
    position = np.arange(ordered.shape[1])
    starts = np.where(np.diff(ordered, prepend=-np.inf) > 0, position, 0)
    earlier_equals = position - np.maximum.accumulate(starts, axis=1)
    return (2 * earlier_equals + 1).sum(axis=1) / len(position) ** 2


def _profiles(x: ndarray, cohort: Cohort) -> ndarray:
    """Each sample's values without what its study's scale and its batch add to them."""
    z = np.empty(x.shape, np.float32)
    for rows in rows_by_label(cohort.study).values():
        scale = Scale.of(x[rows])
        own = _centered(scale.logged(x[rows]) if scale.is_unlogged else x[rows])
        for members in rows_by_label(None if cohort.batch is None else cohort.batch[rows]).values():
            if _SMALLEST_CENTERED_BATCH <= len(own[members]) < len(own):
                own[members] = _centered(own[members])
        spread = own.std(axis=0)
        z[rows] = np.clip(own / np.where(spread > 0, spread, 1), -4, 4)
    if x.shape[1] >= _FEWEST_FOR_CORRELATION:
        z -= z.mean(axis=1, keepdims=True)
        z /= np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-12)
    return z


def _centered(x: ndarray) -> ndarray:
    """Gaps become zero."""
    known = np.isfinite(x)
    means = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, x - means, 0)


def _near_pairs(z: ndarray) -> ndarray:
    found = []
    for block in _blocks(z):
        neighbors, distances = _nearest(z[block], min(_NEIGHBORS, len(block) // 2))
        count = distances.shape[1]
        # In m dimensions, twice as many samples lie within 2^(2/m) times the squared distance.
        # In few dimensions, strangers come very close by chance.
        growth = np.median(np.log2(distances[:, -1] / distances[:, count // 2 - 1]))
        for rank, share in _STANDARDS:
            if rank <= count:
                by_chance = (_FALSE_PAIRS / (len(z) * rank)) ** growth
                standard = distances[:, rank - 1]
                limit = min(share, by_chance) * np.minimum(standard[:, None], standard[neighbors])
                rows, ranks = np.nonzero(distances < limit)
                found.append(block[np.column_stack([rows, neighbors[rows, ranks]])])
    return np.vstack(found)


def _nearest(z: ndarray, count: int) -> tuple[ndarray, ndarray]:
    """Each row's nearest others, and their squared distances, nearest first."""
    lengths = np.einsum("ij,ij->i", z, z)
    distances = lengths[:, None] + lengths - 2 * (z @ z.T)
    np.fill_diagonal(distances, np.inf)
    neighbors = np.argpartition(distances, count, axis=1)[:, :count]
    distances = np.take_along_axis(distances, neighbors, axis=1)
    order = np.argsort(distances, axis=1)
    # What is smaller than this is rounding error.
    distances = np.maximum(np.take_along_axis(distances, order, axis=1), 1e-5 * lengths.mean())
    return np.take_along_axis(neighbors, order, axis=1), distances


def _blocks(z: ndarray) -> Iterator[ndarray]:
    """Sets of rows to compare: all, or the leaves of a few trees that halve them at random."""
    if len(z) <= _MOST_COMPARED_AT_ONCE:
        yield np.arange(len(z))
        return
    rng, pending = np.random.default_rng(0), [np.arange(len(z))] * _PARTITIONS
    while pending:
        if len(rows := pending.pop()) <= _BLOCK:
            yield rows
        else:
            direction = rng.standard_normal(z.shape[1], np.float32)
            pending += np.array_split(rows[np.argsort(z[rows] @ direction)], 2)


def _components(pairs: ndarray, count: int) -> ndarray:
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1]
