"""Splits of a cohort. Training sets are weight vectors, so that many can share one matrix."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Draw, Rows, codes
from hetbench.core.errors import SettingError
from hetbench.core.streams import Streams

# The role in which a metric gives the score to expect if predictions and outcomes were unrelated.
NO_INFORMATION = "no_information"


@dataclass(frozen=True, eq=False)
class Test:
    """Rows on which a fit is scored or, without `rows`, every external cohort.

    `role` tells the validation's `combine` what the score is; `name` labels it in the results.
    """

    __test__ = False  # not a pytest class

    role: str
    rows: ndarray | None = None
    name: str = ""


@dataclass(frozen=True, eq=False)
class Split:
    """How many times each row is in the training set, and where to score the fit."""

    weights: ndarray
    tests: tuple[Test, ...]
    name: str = ""

    @classmethod
    def holding_out(cls, held_out: ndarray) -> "Split":
        return cls(1.0 - held_out, (Test("held_out", np.flatnonzero(held_out)),))

    @property
    def seen_roles(self) -> set[str]:
        """Of the tests that hold training samples."""
        return {t.role for t in self.tests if t.rows is not None and self.weights[t.rows].any()}

    def without(self, excluded: ndarray) -> "Split":
        tests = (
            t if t.rows is None else replace(t, rows=t.rows[~excluded[t.rows]]) for t in self.tests
        )
        return Split(self.weights * ~excluded, tuple(tests), self.name)


def all_splits(
    splits_of: Callable[[Cohort, np.random.Generator], Iterable[Split]],
    draw: Draw,
    streams: Streams,
) -> Iterator[tuple[str, Split]]:
    """Every training cohort's splits, each with the cohort's name."""
    for name, cohort in draw.train.items():
        for split in splits_of(cohort, streams("splits", name)):
            yield name, split if cohort.excluded is None else split.without(cohort.excluded)


def patients(cohort: Cohort) -> ndarray:
    """Each row's patient, from 0."""
    return np.arange(len(cohort)) if cohort.patient is None else codes(cohort.patient, len(cohort))


def balancing_strata(cohort: Cohort, rows: Rows = slice(None)) -> ndarray:
    """Groups that a split should spread evenly: event status, and within it study."""
    study = codes(cohort.study, len(cohort))[rows]
    # In order of appearance, so that a study's name does not affect the splits.
    _, first, study = np.unique(study, return_index=True, return_inverse=True)
    study = np.argsort(np.argsort(first))[study]
    return cohort.outcome.status[rows] * (study.max() + 1) + study


def deal(groups: ndarray, strata: ndarray, rng: np.random.Generator) -> ndarray:
    """Rank the groups at random, stratum after stratum; return each row's group's rank."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    ranks = np.empty(len(first), dtype=np.int64)
    ranks[np.lexsort((rng.random(len(first)), strata[first]))] = np.arange(len(first))
    return ranks[group]


def inner_folds(cohort: Cohort, weights: ndarray, count: int, rng: np.random.Generator) -> ndarray:
    """Balanced folds of the training rows, by patient, for tuning; -1 for the other rows."""
    rows = np.flatnonzero(weights)
    folds = np.full(len(cohort), -1)
    folds[rows] = deal(patients(cohort)[rows], balancing_strata(cohort, rows), rng) % count
    return folds


def pick(groups: ndarray, strata: ndarray, fraction: float, rng: np.random.Generator) -> ndarray:
    """Mark the rows of a random `fraction` of the groups, evenly over the strata."""
    count = groups.max() + 1
    ranks, wanted = deal(groups, strata, rng), round(fraction * count)
    return (ranks * wanted + rng.integers(count)) % count < wanted


def check_fraction(cohort: Cohort, fraction: float) -> None:
    count = patients(cohort).max() + 1
    if not 0 < int(fraction * count) <= round(fraction * count) < count:
        problem = f"leaves one side of a split of {count} patients empty. Move it toward 0.5."
        raise SettingError("fraction", fraction, problem)
