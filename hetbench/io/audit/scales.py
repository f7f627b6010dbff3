"""What scale values are on, and what to do if the samples of one cohort differ in it.

Standardizing within study undoes a shift or a factor, but not a logarithm. So unlogged values
beside logged ones are logged, by a fixed rule that learns nothing from any sample.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Dataset, Rows, rows_by_label
from hetbench.core.errors import UserError, counted, some
from hetbench.core.memory import pieces

_FEATURES_JUDGED, _SAMPLES_JUDGED = 1000, 500
# No logarithm of a measurement is this large.
_ABOVE_LOGS = 40
_FEWEST_FEATURES_TO_JUDGE_A_SAMPLE = 5


def spread_over(count: int, most: int) -> slice:
    """At most `most` of `count` positions, evenly spaced."""
    return slice(None, None, max(-(-count // most), 1))


@dataclass(frozen=True)
class Scale:
    """A summary of a matrix. `skew` and `variation`, which is the deviation over the mean, are
    those of its typical abundant feature."""

    low: float
    middle: float
    top: float  # the 99th percentile
    high: float
    skew: float
    variation: float
    spread: float
    whole: bool
    sums_to_100: bool

    @classmethod
    def of(cls, x: ndarray) -> "Scale":
        x = x[spread_over(len(x), _SAMPLES_JUDGED)]
        totals = np.nansum(x, axis=1)
        values = np.ma.masked_invalid(x[:, spread_over(x.shape[1], _FEATURES_JUDGED)])
        known = values.compressed() if values.count() else np.zeros(1)
        means, spreads = values.mean(axis=0), values.std(axis=0)
        z = (values - means) / spreads
        # Logged counts are skewed too, where most of them are zero.
        abundant = (means >= np.ma.median(means)).filled(False)
        low, middle, top, high = np.quantile(known, [0, 0.5, 0.99, 1]).tolist()
        return cls(
            low,
            middle,
            top,
            high,
            skew=_typical((z * z * z).mean(axis=0)[abundant]),
            variation=_typical((spreads / means)[abundant]),
            spread=_typical(spreads),
            whole=bool(np.all(known == np.round(known))),
            sums_to_100=bool(totals.max() < 101 and np.median(totals) > 95 and np.ptp(totals) < 50),
        )

    @property
    def kind(self) -> str:
        if self.whole and self.low >= -2 and self.high <= 2:
            return "indicators"
        if self.low >= 0 and self.high <= 1:
            return "proportions"
        if self.low >= 0 and self.sums_to_100:
            return "percentages"
        long_tailed = self.low >= 0 and self.skew > 1 and self.variation > 0.4
        # Subtracting a background leaves a few values below zero.
        if (self.top > _ABOVE_LOGS and self.low > -self.top) or long_tailed:
            return "unlogged counts" if self.whole else "unlogged values"
        if self.low < 0 and abs(self.middle) < 0.5:
            return "z-scores" if abs(self.spread - 1) < 0.1 else "log ratios"
        return "log intensities" if self.top <= _ABOVE_LOGS else "unknown"

    @property
    def is_unlogged(self) -> bool:
        return self.kind.startswith("unlogged") or self.kind in ("proportions", "percentages")

    @property
    def offset(self) -> float:
        """What to add before a logarithm: one count, or one part per million."""
        return {"proportions": 1e-6, "percentages": 1e-4}.get(self.kind, 1.0)

    def logged(self, x: ndarray) -> ndarray:
        return np.log2(np.maximum(x, 0) + self.offset)

    def __str__(self) -> str:
        return f"{self.kind} ({self.low:.3g} to {self.high:.3g})"


def _typical(values: np.ma.MaskedArray) -> float:
    return float(np.median(values.compressed())) if values.count() else 0.0


def on_one_scale(dataset: Dataset) -> Dataset:
    """Each block is judged by itself."""
    cohort = dataset.cohort
    if not cohort.blocks:
        return _matrix_on_one_scale(dataset)
    for block, columns in cohort.columns_by_block().items():
        given, prefix = Dataset(cohort.as_one_block(columns), dataset.name), f"Block {block}: "
        try:
            judged = _matrix_on_one_scale(given)
        except UserError as error:
            raise UserError(f"{prefix}{error}") from None
        if judged.cohort is not given.cohort:
            x = cohort.x.copy()
            x[:, columns] = judged.cohort.x
            cohort = cohort.with_values(x)
        dataset = replace(
            dataset,
            cohort=cohort,
            alerts=(*dataset.alerts, *(prefix + text for text in judged.alerts)),
            remarks=(*dataset.remarks, *(prefix + text for text in judged.remarks)),
            details=(*dataset.details, *(prefix + text for text in judged.details)),
        )
    return dataset


def _matrix_on_one_scale(dataset: Dataset) -> Dataset:
    studies = rows_by_label(dataset.cohort.study)
    for name, rows in studies.items():
        dataset = _samples_on_one_scale(dataset, name or dataset.name, rows)
    return dataset if len(studies) == 1 else _studies_on_one_scale(dataset, studies)


def _studies_on_one_scale(dataset: Dataset, studies: dict[str, Rows]) -> Dataset:
    scales = {name: Scale.of(dataset.cohort.x[rows]) for name, rows in studies.items()}
    # With a margin on both sides, so that like studies are never treated differently.
    logged = [name for name, own in scales.items() if _is_clearly_logged(own)]
    proportions = any(own.kind == "proportions" for own in scales.values())
    unchanged: dict[str, list[str]] = {}
    for name, own in scales.items():
        rows = studies[name]
        if logged and _is_clearly_unlogged(own):
            alert = (
                f"{name} holds {own}, beside logged values in {some(logged, 3)}. Its values were "
                f"replaced by log2(value + {own.offset:g}); do the same to samples that you score."
            )
            dataset = _changed(dataset, rows, own.logged(dataset.cohort.x[rows]), alert)
        elif proportions and own.kind == "percentages":
            alert = f"{name} holds percentages, beside proportions. They were divided by 100."
            dataset = _changed(dataset, rows, dataset.cohort.x[rows] / 100, alert)
        else:
            unchanged.setdefault(own.kind, []).append(name)
    if len(unchanged) < 2:
        return dataset
    kinds = "; ".join(f"{kind} in {some(names, 3)}" for kind, names in unchanged.items())
    remark = (
        f"The studies' scales differ: {kinds}. Standardizing within study, as evaluate does by "
        "default, makes them comparable."
    )
    return replace(dataset, remarks=(*dataset.remarks, remark), details=(*dataset.details, remark))


def _is_clearly_logged(scale: Scale) -> bool:
    if scale.kind == "log intensities":
        return scale.skew < 0.6 or scale.variation < 0.3
    return scale.kind in ("log ratios", "z-scores") and scale.skew < 1.2


def _is_clearly_unlogged(scale: Scale) -> bool:
    long_tailed = scale.skew > 1.3 and (scale.high > 20 or scale.offset < 1)
    return scale.is_unlogged and (long_tailed or scale.top > 2 * _ABOVE_LOGS)


def _samples_on_one_scale(dataset: Dataset, study: str, rows: Rows) -> Dataset:
    """Within a study nothing is standardized apart, so a conversion must make its samples agree."""
    cohort = dataset.cohort
    if len(cohort.features) < _FEWEST_FEATURES_TO_JUDGE_A_SAMPLE:
        return dataset
    x = cohort.x[rows, spread_over(len(cohort.features), _FEATURES_JUDGED)]
    if (odd := _on_another_scale(x)) is None:
        return dataset
    own, rest = Scale.of(x[odd]), Scale.of(x[~odd])
    chosen = np.arange(len(cohort))[rows][odd]
    if rest.kind == "proportions":
        rule, values = "value / 100", cohort.x[chosen] / 100
    else:
        rule, values = f"log2(value + {own.offset:g})", own.logged(cohort.x[chosen])
    found = f"In {study}, {counted(len(chosen), 'sample')} hold {own}, and the rest {rest}."
    after = Scale.of(values[:, spread_over(len(cohort.features), _FEATURES_JUDGED)])
    if abs(after.middle - rest.middle) > rest.top / 8 + rest.spread or after.top < rest.top / 3:
        raise UserError(
            f"{found} Taking {rule} does not make them agree. Put them on one scale, or tell them "
            "apart in a column named by data.study=..., so that each set is standardized alone. "
            f"The former are {some(cohort.samples[chosen], 5)}."
        )
    return _changed(dataset, chosen, values, f"{found} The former were replaced by {rule}.")


def _on_another_scale(x: ndarray) -> ndarray | None:
    """Marks the unlogged samples among logged ones, or the larger ones among proportions."""
    lowest, level, highest = np.empty((3, len(x)))
    whole, rank = np.empty(len(x), dtype=bool), int(0.8 * x.shape[1])
    for rows in pieces(*x.shape):
        values = np.nan_to_num(x[rows], posinf=0, neginf=0)
        lowest[rows], highest[rows] = values.min(axis=1), values.max(axis=1)
        level[rows] = np.partition(values, rank, axis=1)[:, rank]
        whole[rows] = (values == np.round(values)).all(axis=1)
    shares = (lowest >= 0) & (highest <= 1)

    def splits(odd: ndarray, size: ndarray) -> bool:
        """Shallow libraries are small too, but they are whole, and trail off without a gap."""
        if odd.all() or not odd.any() or whole[~odd].all():
            return False
        return bool(np.median(size[odd]) > 3 * size[~odd].max() > 0)

    large = level > _ABOVE_LOGS
    if splits(large, level) and level[large].min() > 3 * level[~large].max():
        return large if Scale.of(x[~large]).top <= _ABOVE_LOGS else None
    counts = whole & (highest > 2)
    if splits(counts, highest) and highest[~counts].max() <= _ABOVE_LOGS:
        return counts
    if splits(~shares, highest) and highest[~shares].min() > 3 and shares.sum() > 2:
        return ~shares
    return None


def _changed(dataset: Dataset, rows: Rows, values: ndarray, alert: str) -> Dataset:
    x = dataset.cohort.x.copy()
    x[rows] = values
    return replace(dataset, cohort=dataset.cohort.with_values(x), alerts=(*dataset.alerts, alert))
