"""Carry test samples through a fitted recipe, score them, and collect the rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hetbench.core.attempt import Attempt, Guard, Remark
from hetbench.core.cohort import Cohort
from hetbench.core.contracts import Metric
from hetbench.core.errors import FitFailed
from hetbench.core.pipeline import for_test_samples
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import NO_INFORMATION
from hetbench.core.sweep import FIT_TIMES
from hetbench.core.training import KeyedRecipe, Trained
from hetbench.engine.plan import Planned

SCHEMA = pa.schema(
    {
        "replicate": pa.int32(),
        "split": pa.int32(),
        "train": pa.string(),
        "test": pa.string(),
        "role": pa.string(),
        "cohort": pa.int32(),
        "metric": pa.string(),
        "time": pa.float64(),
        "value": pa.float64(),
        "weight": pa.float64(),
        "state": pa.string(),
        "reason": pa.string(),
    }
)

_TIMES_SCHEMA = pa.schema({"replicate": pa.int32(), "split": pa.int32(), "seconds": pa.float64()})


class Place(NamedTuple):
    """Where a score belongs. `cohort` counts the external cohorts of one name."""

    replicate: int
    split: int
    train: str
    test: str = ""
    role: str = ""
    cohort: int = 0


class TestSamples:
    """Test samples, and what each chain of transforms has made of them so far."""

    def __init__(self, cohort: Cohort, guard: Guard) -> None:
        self.cohort, self._guard = cohort, guard
        self._done: dict[tuple[str | int, ...], Attempt] = {(): Attempt(cohort.blind())}

    def predict(self, planned: Planned, trained: Trained) -> Attempt:
        if not trained.attempt.ok:
            return replace(trained.attempt, remarks=())
        values = self._transformed(planned.recipe, trained)
        if not values.ok:
            return values
        predicted = self._guard.run(predict, planned, trained, values.value, self.cohort)
        return replace(predicted, remarks=values.remarks + predicted.remarks)

    def _transformed(self, recipe: KeyedRecipe, trained: Trained) -> Attempt:
        prefix: tuple[str | int, ...] = ()
        for step, key, learned in zip(
            recipe.steps, recipe.step_keys, trained.transforms, strict=True
        ):
            before = self._done[prefix]
            for transform in for_test_samples([step], [learned]) if before.ok else ():
                # What a step learned is that fit's own, and the fit outlives these samples.
                prefix += (id(learned) if step.learns and transform is learned else key,)
                if prefix not in self._done:
                    after = self._guard.run(transform, before.value)
                    self._done[prefix] = replace(after, remarks=before.remarks + after.remarks)
        return self._done[prefix]


def predict(planned: Planned, trained: Trained, samples: Cohort, cohort: Cohort) -> Prediction:
    """`samples` is `cohort`, blinded and transformed."""
    fit, score = trained.attempt.value, np.zeros(len(samples))
    if planned.workflow.reads_scores:
        score = np.asarray(fit.score(samples), dtype=float)
    if score.shape != (len(samples),):
        raise ValueError(f"the model gave scores of shape {score.shape} for {len(samples)} samples")
    if not np.isfinite(score).all():
        raise FitFailed("the model's scores are not all finite")
    return Prediction(score, cohort.outcome, cohort.study, fit, samples, training=trained.training)


@dataclass(eq=False)
class Sheet:
    """One job's score rows. A row without a metric holds a remark or a failure."""

    planned: Planned
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    records: dict[str, dict[Any, tuple[Place, dict[str, Any]]]] = field(default_factory=dict)
    times: list[tuple[int, int, float]] = field(default_factory=list)
    crashed: bool = False

    def note_fit(self, place: Place, fit: Attempt) -> None:
        self.remark(place, fit.remarks)
        if fit.ok:
            self.times.append((place.replicate, place.split, fit.seconds))

    def remark(self, place: Place, remarks: Iterable[Remark]) -> None:
        self.rows += [(*place, "", math.nan, math.nan, math.nan, *remark) for remark in remarks]

    def report(self, place: Place, attempt: Attempt) -> None:
        """Add the remarks and any failure of something that is no score."""
        self.remark(place, attempt.remarks)
        if not attempt.ok:
            self.crashed |= attempt.state == "crashed"
            self.remark(place, [Remark(attempt.state, attempt.reason)])

    def score(self, place: Place, predicted: Attempt, cohort: Cohort, guard: Guard) -> None:
        """Add each metric's rows for a prediction, or for the failure to make one."""
        self.remark(place, predicted.remarks)
        if predicted.ok:
            origin = replace(cohort, truth=None)
            informed = replace(predicted.value, origin=origin, truth=cohort.truth)
            plain = replace(informed, truth=None, training=None)
            self._record(place, plain, informed, guard)
        for name, metric in self.planned.workflow.metrics.items():
            measure = metric.no_information if place.role == NO_INFORMATION else metric.score
            if measure is None:
                continue
            result, times = predicted, metric.times or (math.nan,)
            weights = [math.nan] * len(times)
            if predicted.ok:
                seen = informed if "truth" in metric.needs else plain
                result = guard.run(_measure, name, metric, measure, seen)
                self.remark(place, result.remarks)
                if result.ok and self.planned.workflow.validation.weighs_studies:
                    if (weighed := guard.run(metric.study_weight, seen)).ok:
                        weights = np.broadcast_to(weighed.value, len(times)).tolist()
                    else:
                        result = weighed
            self.crashed |= result.state == "crashed"
            for index, time in enumerate(times):
                value = result.value[index] if result.ok else math.nan
                if result.ok and math.isnan(value):
                    state, reason = "undefined", metric.undefined_reason
                else:
                    state, reason = result.state, result.reason
                self.rows.append((*place, name, time, value, weights[index], state, reason))

    def tables(self) -> dict[str, pa.Table]:
        """`scores`, the fits' times, and the table of each recorder that recorded anything."""
        tables = {"scores": _table(self.rows, SCHEMA), FIT_TIMES: _table(self.times, _TIMES_SCHEMA)}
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

    def _record(self, place: Place, plain: Prediction, informed: Prediction, guard: Guard) -> None:
        for name, recorder in self.planned.workflow.recorders.items():
            key = place[:2] if recorder.once_per_fit else place[:6]
            wanted = recorder.roles is None or place.role in recorder.roles
            if not wanted or key in self.records.get(name, ()):
                continue
            seen = informed if "truth" in recorder.needs else plain
            if (result := guard.run(recorder.record, seen)).ok:
                self.records.setdefault(name, {})[key] = place, result.value
            else:
                self.report(place, result)


def _table(rows: list[Any], schema: pa.Schema) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [[]] * len(schema)
    return pa.table(list(columns), schema=schema)


def _measure(
    name: str, metric: Metric, measure: Callable[[Prediction], Any], prediction: Prediction
) -> list[float]:
    result = measure(prediction)
    values = (
        [float(result)] if isinstance(result, float) else np.ravel(result).astype(float).tolist()
    )
    expected, (low, high) = len(metric.times or ()) or 1, metric.bounds
    if len(values) != expected:
        raise ValueError(f"the metric {name} returned {len(values)} values, not {expected}")
    for value in values:
        too_high = value > high + 1e-9 and not metric.overshoots
        if value < low - 1e-9 or too_high or math.isinf(value):
            raise ValueError(f"the metric {name} returned {value}, outside its range {low, high}")
    return values
