"""Carry test samples through a fitted recipe, score them, and collect the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hetbench.core.cohort import Cohort
from hetbench.core.errors import FitFailed
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import NO_INFORMATION
from hetbench.engine.attempt import Attempt, Guard
from hetbench.engine.recipe import Recipe, needs
from hetbench.engine.training import Trained

SCHEMA = pa.schema(
    {
        "replicate": pa.int32(),
        "split": pa.int32(),
        "train": pa.string(),
        "test": pa.string(),
        "role": pa.string(),
        "cohort": pa.int32(),
        "test_share": pa.float64(),
        "metric": pa.string(),
        "time": pa.float64(),
        "value": pa.float64(),
        "state": pa.string(),
        "reason": pa.string(),
    }
)


class Place(NamedTuple):
    """Where a score belongs. `cohort` counts the external cohorts of one name."""

    replicate: int
    split: int
    train: str
    test: str = ""
    role: str = ""
    cohort: int = 0
    test_share: float = math.nan


def bounds_of(metric: Any) -> tuple[float, float]:
    return getattr(metric, "bounds", (-math.inf, math.inf))


class TestSamples:
    """Test samples, and what each chain of transforms has made of them so far."""

    def __init__(self, cohort: Cohort, guard: Guard) -> None:
        self.cohort, self._guard = cohort, guard
        self._done: dict[tuple[Any, ...], Attempt] = {(): Attempt(cohort.blind())}

    def through(self, recipe: Recipe, trained: Trained) -> Attempt:
        prefix: tuple[Any, ...] = ()
        for step, transform in zip(recipe.steps, trained.transforms, strict=True):
            before = self._done[prefix]
            if step.at_test == "skip" or not before.ok:
                continue
            refit = step.at_test == "refit"
            prefix += (step.key if refit or not step.learns else _Same(transform),)
            if prefix not in self._done:
                run = _refitted(step.method) if refit else transform
                after = self._guard.run(run, before.value)
                self._done[prefix] = replace(after, notes=before.notes + after.notes)
        return self._done[prefix]


@dataclass(frozen=True, eq=False)
class _Same:
    """A dictionary key that matches only this very object."""

    thing: object

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.thing is self.thing


def _refitted(method: Any) -> Callable[[Cohort], Cohort]:
    return lambda samples: method.fit(samples)(samples)


def predict(fit: Any, samples: Cohort, cohort: Cohort) -> Prediction:
    """`samples` is `cohort`, blinded and transformed."""
    score = np.asarray(fit.score(samples), dtype=float)
    if score.shape != (len(samples),):
        raise ValueError(f"the model gave scores of shape {score.shape} for {len(samples)} samples")
    if not np.isfinite(score).all():
        raise FitFailed("the model's scores are not all finite")
    return Prediction(score, cohort.outcome, cohort.study, fit, samples)


@dataclass
class Sheet:
    """One job's score rows."""

    recipe: Recipe
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    records: dict[str, dict[Any, tuple[Place, dict[str, Any]]]] = field(default_factory=dict)
    crashed: bool = False

    def note(self, place: Place, notes: tuple[str, ...]) -> None:
        self.rows += [(*place, "", math.nan, math.nan, "note", text) for text in notes]

    def score(self, place: Place, predicted: Attempt, cohort: Cohort, guard: Guard) -> None:
        """Add each metric's rows for a prediction, or for the failure to make one."""
        self.note(place, predicted.notes)
        if predicted.ok:
            plain = replace(predicted.value, origin=replace(cohort, truth=None))
            informed = replace(plain, truth=cohort.truth)
            self._record(place, informed, guard)
        for name, metric in self.recipe.metrics.items():
            result = predicted
            if place.role == NO_INFORMATION and not hasattr(metric, NO_INFORMATION):
                continue
            if predicted.ok:
                seen = informed if needs(metric, "truth") else plain
                result = guard.run(_measure, name, metric, seen, place.role)
                self.note(place, result.notes)
            times = getattr(metric, "times", None) or (math.nan,)
            self.crashed |= result.state == "crashed"
            if not result.ok:
                self.rows += [
                    (*place, name, t, math.nan, result.state, result.reason) for t in times
                ]
                continue
            for time, value in zip(times, result.value, strict=True):
                why = getattr(metric, "undefined_reason", "not a number") * (value != value)
                self.rows.append((*place, name, time, value, "undefined" if why else "ok", why))

    def tables(self) -> dict[str, pa.Table]:
        """`scores`, and the table of each recording metric that had anything to record."""
        columns = zip(*self.rows, strict=True) if self.rows else [[]] * len(SCHEMA)
        tables = {"scores": pa.table(list(columns), schema=SCHEMA)}
        for name, entries in self.records.items():
            places, records = zip(*entries.values(), strict=True)
            sizes = [len(next(iter(record.values()))) for record in records]
            front = pa.table(
                list(zip(*places, strict=True))[:5], schema=pa.schema(list(SCHEMA)[:5])
            )
            tables[name] = front.take(np.repeat(np.arange(len(sizes)), sizes))
            for column in records[0]:
                values = np.concatenate([record[column] for record in records])
                tables[name] = tables[name].append_column(column, pa.array(values))
        return tables

    def _record(self, place: Place, prediction: Prediction, guard: Guard) -> None:
        for name, recorder in self.recipe.recorders.items():
            key = place[:2] if getattr(recorder, "once_per_fit", False) else place[:6]
            if key in self.records.get(name, ()) or place.role not in getattr(
                recorder, "roles", [place.role]
            ):
                continue
            seen = prediction if needs(recorder, "truth") else replace(prediction, truth=None)
            if (result := guard.run(recorder.record, seen)).ok:
                self.records.setdefault(name, {})[key] = place, result.value
            else:
                self.crashed |= result.state == "crashed"
                self.rows.append((*place, "", math.nan, math.nan, result.state, result.reason))


def _measure(name: str, metric: Any, prediction: Prediction, role: str) -> list[float]:
    result = (metric.no_information if role == NO_INFORMATION else metric.score)(prediction)
    values = (
        [float(result)] if isinstance(result, float) else np.ravel(result).astype(float).tolist()
    )
    expected, (low, high) = len(getattr(metric, "times", None) or "1"), bounds_of(metric)
    if len(values) != expected:
        raise ValueError(f"the metric {name} returned {len(values)} values, not {expected}")
    for value in values:
        if value < low - 1e-9 or value > high + 1e-9 or math.isinf(value):
            raise ValueError(f"the metric {name} returned {value}, outside its range {low, high}")
    return values
