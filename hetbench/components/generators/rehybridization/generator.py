from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.data.files import Files
from hetbench.components.data.public.datasets import HANDLING_EFFECTS, folder_of
from hetbench.components.generators.rehybridization.arrays import (
    Arrays,
    measured_arrays,
    synthetic_arrays,
)
from hetbench.components.models.linear import timeline_of
from hetbench.components.preprocessors.abundance_filter import AbundanceFilter
from hetbench.core.cohort import Cohort, Dataset, Draw, Truth
from hetbench.core.component import Count, NonNegative, component
from hetbench.core.contracts import Generator
from hetbench.core.errors import Inapplicable, SettingError, note, some
from hetbench.core.streams import Streams
from hetbench.numerics.cox_regression import Regression

Pattern = Literal[
    "HE00Asso00", "HE10Asso00", "HE10Asso10", "HE11Asso00",
    "HE11Asso10", "HE11Asso01", "HE11Asso11", "HE11Asso1-1",
]  # fmt: skip
# The automatically chosen markers correlate less than this with each other.
_WEAK_CORRELATION = 0.5


@dataclass(frozen=True, eq=False)
class _Bench:
    biology: Cohort
    score: ndarray
    arrays: tuple[Arrays, Arrays]  # for training and for testing


@component("generator", "rehybridization")
class Rehybridization(Generator):
    """Virtual samples on virtual arrays: log2 biology plus handling effects.

    The observed times and statuses are dealt out to the samples anew, in order of their risk, once
    for training and once for testing. Each sample then gets an array. Batches are slides.
    Its true parameters are the markers' log hazard ratios, per unit of log2 biology.

    pattern: after HE, whether training and test data have handling effects; after Asso, whether
        these are associated with the outcome (-1: in reverse).
    signal: `moderate` gives `markers` a multiple of their univariate Cox coefficients; `weak`
        gives `weak_markers` random abundant ones `weak_effect` each.
    markers: if the data have none of them, the `marker_count` abundant, weakly correlated ones
        with the smallest p-values.
    abundance: the mean log2 value from which a marker is abundant.
    handling_scale: multiplies the handling effects.
    effects_path: a table of handling effects, one row per array; `published` downloads Ni and
        Qin's, for `data=mskcc`.
    paired_path: or the same samples, measured again without uniform handling. Without either, the
        effects are synthetic.
    """

    pattern: Pattern = "HE11Asso00"
    signal: Literal["moderate", "weak", "none"] = "moderate"
    markers: tuple[str, ...] = ()
    marker_count: Count = 6
    multiple: NonNegative = 4.0
    weak_markers: Count = 30
    weak_effect: float = 0.35
    abundance: float = 8.0
    handling_scale: NonNegative = 1.0
    effects_path: str | None = None
    paired_path: str | None = None

    needs = {"data"}

    def __post_init__(self) -> None:
        if self.effects_path and self.paired_path:
            raise SettingError(
                "paired_path", self.paired_path, "give this or effects_path, not both."
            )

    def setup(self, data: Dataset, rng: Rng) -> _Bench:
        if data.cohort.outcome.kind != "survival":
            raise Inapplicable(
                "generator=rehybridization is for survival outcomes, "
                f"but this one is {data.cohort.outcome.kind}."
            )
        array_rng, marker_rng = rng.spawn(2)
        biology, arrays = self._inputs(data.cohort, array_rng)
        measured = self.effects_path or self.paired_path
        note(
            f"The biological effects are {'synthetic' if data.synthetic else 'real'}; "
            "the handling effects are "
            + ("real." if measured else "synthetic, calibrated to published microRNA arrays.")
        )
        coefficients = self._coefficients(biology, marker_rng)
        truth = Truth(
            frozenset(biology.features[coefficients != 0].tolist()),
            parameters=dict(zip(biology.features.tolist(), coefficients.tolist(), strict=True)),
        )
        halves = arrays.take(arrays.trains), arrays.take(~arrays.trains)
        return _Bench(replace(biology, study=None, truth=truth), biology.x @ coefficients, halves)

    @property
    def training_part(self) -> "Rehybridization":
        pattern: Any = f"HE{self.pattern[2]}0Asso{self.pattern[8]}0"
        return replace(self, pattern=pattern)

    def inputs(self, setup: _Bench) -> object:
        return setup.arrays if self.effects_path or self.paired_path else None

    def draw(self, setup: _Bench, streams: Streams) -> Draw:
        test = partial(self._cohort, setup, 1, streams)
        return Draw({"training": self._cohort(setup, 0, streams)}, {"test": [test]})

    def _cohort(self, bench: _Bench, side: int, streams: Streams) -> Cohort:
        biology, arrays, rng = bench.biology, bench.arrays[side], streams("cohort", side)
        # Taking samples in turn with chances exp(score) is sorting by exponential waiting times.
        waiting = np.log(rng.standard_exponential(len(biology))) - bench.score
        outcome = biology.outcome.take(
            np.argsort(biology.outcome.value, kind="stable")[np.argsort(np.argsort(waiting))]
        )
        association = int(self.pattern[8] if side == 0 else self.pattern[9:])
        rows, x = arrays.assign(outcome.value, association, rng), biology.x
        if self.pattern[2 + side] == "1":
            x = x + self.handling_scale * arrays.effects[rows]
        return replace(
            biology, x=x.copy() if x is biology.x else x, labels=outcome, batch=arrays.slide[rows]
        )

    def _inputs(self, biology: Cohort, rng: Rng) -> tuple[Cohort, Arrays]:
        field, path = (
            ("paired_path", self.paired_path)
            if self.paired_path
            else ("effects_path", self.effects_path)
        )
        if path is None:
            return biology, synthetic_arrays(biology, rng)
        try:
            other = (
                Files(
                    path=str(folder_of("mskcc_handling", HANDLING_EFFECTS))
                    if path == "published"
                    else path
                )
                .read_unlabelled(biology.features)
                .cohort
            )
        except SettingError as error:
            raise SettingError(field, path, error.problem) from None
        other = other.take(np.lexsort((other.samples, np.asarray(other.study))))
        shared = biology.features[np.isin(biology.features, other.features)]
        if not len(shared):
            raise SettingError(
                field, path, "these features share no name with the data's. Check both."
            )
        if len(shared) < len(biology.features):
            note(f"Only the {len(shared):,} features that have handling effects are used.")
        biology, other = (
            cohort.with_features(cohort.locate(shared)) for cohort in (biology, other)
        )
        if self.paired_path:
            other = other.take(np.isin(other.samples, biology.samples))
            if len(other) < 4:
                raise SettingError(
                    field, path, "fewer than four sample ids are in both data sets. Check them."
                )
            row = {sample: index for index, sample in enumerate(biology.samples.tolist())}
            other = other.with_values(
                other.x - biology.x[[row[sample] for sample in other.samples.tolist()]]
            )
        return biology, measured_arrays(other)

    def _coefficients(self, biology: Cohort, rng: Rng) -> ndarray:
        coefficients = np.zeros(len(biology.features))
        if self.signal == "weak":
            abundant = self._enough(
                np.flatnonzero(biology.x.mean(axis=0) >= self.abundance), "weak_markers"
            )
            coefficients[rng.choice(abundant, self.weak_markers, replace=False)] = self.weak_effect
        elif self.signal == "moderate":
            columns = self._markers(biology)
            fits = Regression(timeline_of(biology), biology.x[:, columns]).fit_each()
            coefficients[columns] = self.multiple * fits.coefficients
        return coefficients

    def _markers(self, biology: Cohort) -> ndarray:
        present = np.isin(self.markers, biology.features)
        if present.any() and not present.all():
            raise SettingError(
                "markers", self.markers, f"the data lack {some(np.array(self.markers)[~present])}."
            )
        if present.any():
            return biology.locate(np.array(self.markers))
        abundant = self._enough(
            AbundanceFilter(minimum=self.abundance).columns(biology.x), "marker_count"
        )
        z = Regression(timeline_of(biology), biology.x[:, abundant]).fit_each().z
        chosen = list[int]()
        for column in abundant[np.argsort(-np.abs(z), kind="stable")]:
            others = (
                abs(np.corrcoef(biology.x[:, column], biology.x[:, other])[0, 1])
                for other in chosen
            )
            if len(chosen) < self.marker_count and all(r < _WEAK_CORRELATION for r in others):
                chosen.append(column)
        note(
            "The markers of the moderate signal were chosen from the data: "
            f"{some(biology.features[chosen])}."
        )
        return np.array(chosen)

    def _enough(self, columns: ndarray, field: str) -> ndarray:
        if len(columns) < getattr(self, field):
            problem = (
                f"only {len(columns)} features are abundant. Lower it, or generator.abundance."
            )
            raise SettingError(field, getattr(self, field), problem)
        return columns
