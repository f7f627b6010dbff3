"""Samples, their outcomes and, when simulated, the truth behind them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.core.blocks import UNBLOCKED, split_names
from hetbench.core.errors import FitFailed, some

if TYPE_CHECKING:
    from hetbench.core.contracts import Fit

OutcomeKind = Literal["continuous", "binary", "survival", "competing"]
TIMED: frozenset[OutcomeKind] = frozenset({"survival", "competing"})
Rows = ndarray | slice


def _read_only(array: ndarray) -> ndarray:
    """Methods share their input, so none may change it."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Outcome:
    """`value` is the measurement, the 0/1 class, or the time.

    `status` is 0 for censored, 1 for the event of interest and 2 or more for competing events.
    For a binary outcome it repeats the class; for a continuous one it is 1. A generator may
    suggest a `horizon` for time-dependent metrics. `unit` is that of the times, if it is known.
    """

    kind: OutcomeKind
    value: ndarray
    status: ndarray
    horizon: float | None = None
    unit: str | None = None  # days, weeks, months or years

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _read_only(np.asarray(self.value, dtype=float)))
        object.__setattr__(self, "status", _read_only(np.asarray(self.status, dtype=np.int64)))

    @classmethod
    def continuous(cls, value: ndarray) -> "Outcome":
        return cls("continuous", value, np.ones(len(value)))

    @classmethod
    def binary(cls, case: ndarray) -> "Outcome":
        return cls("binary", case, case)

    @classmethod
    def timed(cls, time: ndarray, status: ndarray, unit: str | None = None) -> "Outcome":
        return cls("competing" if np.max(status) > 1 else "survival", time, status, unit=unit)

    @property
    def event(self) -> ndarray:
        return self.status == 1

    def take(self, rows: Rows) -> "Outcome":
        return Outcome(self.kind, self.value[rows], self.status[rows], self.horizon, self.unit)


@dataclass(frozen=True, eq=False)
class Truth:
    """The features that carry signal and, if the generator has them, the true model and the true
    `parameters`. A coefficient is named after its feature or covariate."""

    informative: frozenset[str] = frozenset()
    model: "Fit | None" = None
    parameters: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Cohort:
    """A matrix `x` of samples × features, with everything known about its samples.

    `batch` is the unit of technical effects and `study` the unit within which scores are
    compared. Rows that share a `patient` are copies or repeated samples of one person. Rows
    marked `excluded` take part in drawing splits, but in no fit or score.
    Covariates are float arrays (NaN if missing) or string arrays (empty if missing).
    """

    x: ndarray
    features: ndarray
    samples: ndarray
    labels: Outcome | None = None
    covariates: Mapping[str, ndarray] = field(default_factory=dict)
    batch: ndarray | None = None
    study: ndarray | None = None
    patient: ndarray | None = None
    source: ndarray | None = None  # of a simulated study: the real one that it was drawn from
    excluded: ndarray | None = None
    truth: Truth | None = None
    clinical: tuple[str, ...] | None = None  # covariates fit for a clinical model, if not all
    batch_confounded: bool = False  # batches differ in outcome, so scores compare within them
    blocks: tuple[str, ...] = ()  # which begin their features' names; see `core.blocks`

    def __post_init__(self) -> None:
        object.__setattr__(self, "x", _read_only(np.ascontiguousarray(self.x, dtype=float)))

    def __len__(self) -> int:
        return len(self.x)

    @property
    def outcome(self) -> Outcome:
        if self.labels is None:
            raise AttributeError("the outcome of test samples is withheld")
        return self.labels

    @property
    def clinical_covariates(self) -> tuple[str, ...]:
        """The names of those that a clinical model uses by default."""
        return tuple(self.covariates) if self.clinical is None else self.clinical

    def take(self, rows: Rows) -> "Cohort":
        """The given rows, which may repeat."""
        groups = {
            name: getattr(self, name)
            for name in ("batch", "study", "patient", "source", "excluded")
        }
        return replace(
            self,
            x=self.x[rows],
            samples=self.samples[rows],
            labels=None if self.labels is None else self.labels.take(rows),
            covariates={name: values[rows] for name, values in self.covariates.items()},
            **{name: values[rows] for name, values in groups.items() if values is not None},
        )

    def resample(self, counts: ndarray) -> "Cohort":
        """Each row as often as `counts` says; copies share a patient."""
        if np.all(counts == 1):
            return self
        named = self if self.patient is not None else replace(self, patient=np.arange(len(self)))
        return named.take(np.repeat(np.arange(len(self)), counts.astype(int)))

    def with_values(self, x: ndarray) -> "Cohort":
        return replace(self, x=x)

    def with_features(self, columns: ndarray) -> "Cohort":
        return replace(self, x=self.x.take(columns, axis=1), features=self.features[columns])

    def columns_by_block(self) -> dict[str, ndarray]:
        """The columns of each block that has any."""
        if not self.blocks:
            return {UNBLOCKED: np.arange(len(self.features))} if len(self.features) else {}
        owners, _ = split_names(self.features.tolist(), self.blocks)
        columns = {block: np.flatnonzero(owners == block) for block in (*self.blocks, UNBLOCKED)}
        return {block: own for block, own in columns.items() if len(own)}

    def as_one_block(self, columns: ndarray) -> "Cohort":
        """These columns of a block, as if theirs were the only matrix."""
        if not self.blocks and len(columns) == len(self.features):
            return self
        _, names = split_names(self.features[columns].tolist(), self.blocks)
        return replace(self, x=self.x.take(columns, axis=1), features=names, blocks=())

    def blind(self) -> "Cohort":
        """Without outcome or truth: what a fitted method may see of test samples."""
        return replace(self, labels=None, truth=None)

    def locate(self, names: ndarray, hint: ndarray | None = None) -> ndarray:
        """The columns of the named features; `hint` is where they probably are."""
        if hint is not None and len(self.features):
            hint = np.minimum(hint, len(self.features) - 1)
            if np.array_equal(self.features.take(hint), names):
                return hint
        column = {name: index for index, name in enumerate(self.features.tolist())}
        if missing := [name for name in names.tolist() if name not in column]:
            raise FitFailed(f"these samples lack the features {some(missing)}")
        return np.array([column[name] for name in names.tolist()], dtype=np.int64)


class Assignment(NamedTuple):
    """The role that the reader gave to a file, a column or a row, and why. It names no patient."""

    table: str
    column: str
    role: str
    reason: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """What a data component loads. `source` and `remarks` are shown in the report, and `alerts`,
    which are findings that changed the analysis, open it."""

    cohort: Cohort
    name: str
    source: str = ""
    synthetic: bool = False
    remarks: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # the remarks, with the samples that they concern
    endpoints: Mapping[str, Outcome] = field(default_factory=dict)  # alternatives, by name
    outliers: tuple[str, ...] = ()  # samples known to be suspect
    coefficients: Mapping[str, ndarray] = field(default_factory=dict)  # true, by synthetic study
    roles: tuple[Assignment, ...] = ()
    alerts: tuple[str, ...] = ()

    def describe(self) -> str:
        cohort, outcome = self.cohort, self.cohort.labels
        facts = [f"{len(cohort):,} samples", f"{len(cohort.features):,} features"]
        if outcome is not None and outcome.kind != "continuous":
            facts.append(
                f"{outcome.event.sum():,} {'events' if outcome.kind in TIMED else 'cases'}"
            )
        if (studies := codes(cohort.study, 1).max() + 1) > 1:
            facts.append(f"{studies} studies")
        return f"{self.name}: {', '.join(facts)}. {self.source}".strip()


@dataclass(frozen=True, eq=False)
class Draw:
    """One replicate's cohorts. External ones are drawn only when asked for, and may be many."""

    train: Mapping[str, Cohort]
    external: Mapping[str, Sequence[Callable[[], Cohort]]] = field(default_factory=dict)


def is_missing(values: ndarray) -> ndarray:
    """Where a covariate has gaps."""
    return np.isnan(values) if values.dtype.kind == "f" else values == ""


@lru_cache(maxsize=32)
def numbered(prefix: str, count: int) -> ndarray:
    """Names from prefix001 on."""
    width = len(str(count))
    return _read_only(np.array([f"{prefix}{index:0{width}d}" for index in range(1, count + 1)]))


def codes(labels: ndarray | None, size: int) -> ndarray:
    """Group labels as 0, 1, 2, ...; without labels, one group."""
    if labels is None:
        return np.zeros(size, dtype=np.int64)
    return np.unique(labels, return_inverse=True)[1]


def rows_by_label(labels: ndarray | None) -> dict[str, Rows]:
    """Each label's rows, in the order of `codes`. Adjacent rows come as a slice, to save a copy."""
    if labels is None:
        return {"": slice(None)}
    if len(labels) and (labels == labels[0]).all():
        return {str(labels[0]): slice(0, len(labels))}
    names, code = np.unique(labels, return_inverse=True)
    order, stops = np.argsort(code, kind="stable"), np.cumsum(np.bincount(code)).tolist()
    groups: dict[str, Rows] = {}
    for name, start, stop in zip(names.tolist(), [0, *stops], stops, strict=False):
        first, last = order[start], order[stop - 1]
        adjacent = last - first == stop - start - 1
        groups[str(name)] = slice(first, last + 1) if adjacent else order[start:stop]
    return groups
