"""Find values that are far off the scale on which a saved model was trained."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.components.preprocessors.standardize_features import Scaling
from hetbench.core.cohort import Cohort, rows_by_label
from hetbench.core.errors import note, some
from hetbench.core.part_traits import declared_by
from hetbench.core.ranges import Ranges
from hetbench.core.saved_model import SavedModel

# From so many samples on, their medians show a shift that no single sample would.
_FEWEST_FOR_A_SHIFT = 10
_FEWEST_FOR_A_FACTOR = 10  # features
_LARGEST_FACTOR = 25  # real gut samples come to about 20
_LARGEST_SHIFT = 1.5  # in training standard deviations, of the median feature
_OTHER_SCALE = "Put the values on the training scale: the same units, logarithm and normalization."
_OTHER_STUDY = "If they were measured differently from the training samples, add new_study=true."


def scale_problems(
    normalized: Cohort, model: SavedModel, placeholders: ndarray, new_study: bool
) -> Iterator[str]:
    """What is wrong with the samples' values, and the remedy. `placeholders` are not judged."""
    yield from _covariate_problems(normalized, model)
    if not (by_study := model.ranges or _implied_ranges(model)):
        note("This model does not record its training values, so the samples' scale is unchecked.")
        return
    later = model.transforms[model.normalizing_steps :]
    adapts = any(declared_by(step).adapts_to_new_studies for step in later)
    remedy = f"{_OTHER_SCALE} {_OTHER_STUDY}" if adapts else _OTHER_SCALE
    for study, rows in rows_by_label(normalized.study).items():
        samples = normalized.take(rows)
        ranges = by_study.get(study) or Ranges.spanning(list(by_study.values()))
        ranges = ranges.take(~np.isin(ranges.names, placeholders))
        if not len(ranges.names):
            continue
        x = samples.x[:, samples.locate(ranges.names)]
        if new_study and adapts:
            yield from _logarithm_problems(x, ranges)
        else:
            yield from (f"{problem} {remedy}" for problem in _shifts(x, samples.samples, ranges))
            yield from _stray_values(x, samples, ranges, model)


def _implied_ranges(model: SavedModel) -> dict[str, Ranges]:
    """Files of format 1 record no ranges, but standardization holds means and deviations."""
    for step in () if model.normalizing_steps else model.transforms:
        if isinstance(step, Scaling):
            implied = {}
            for group, (mean, factor) in step.moments.items():
                spread = np.divide(1, factor, out=np.zeros_like(factor), where=factor > 0)
                low, high = mean - 3 * spread, mean + 3 * spread
                implied[group] = Ranges(model.features, low, mean, high, spread)
            return implied
        if not declared_by(step).imputes:
            break
    return {}


def _example(x: ndarray, wrong: ndarray, ids: ndarray, ranges: Ranges) -> str:
    row, column = np.argwhere(wrong)[0]
    return (
        f"{ranges.names[column]} is {x[row, column]:.4g} for {ids[row]}, where training had "
        f"{ranges.low[column]:.3g} to {ranges.high[column]:.3g}."
    )


def _covariate_problems(samples: Cohort, model: SavedModel) -> Iterator[str]:
    if (ranges := model.covariate_ranges) is None:
        return
    x = np.column_stack([samples.covariates[name] for name in ranges.names])
    # An age in years is less than a width below ages in days.
    other_unit = (ranges.low >= 10) & (x < ranges.low / 10)
    if (wrong := ranges.beyond(x, 2) | other_unit).any():
        example = _example(x, wrong, samples.samples, ranges)
        yield f"A covariate is far off the training scale: {example} Check its unit."


def _shifts(x: ndarray, ids: ndarray, ranges: Ranges) -> Iterator[str]:
    """Samples of which many features are out of range, and sets that are shifted as a whole."""
    outside = ranges.beyond(x, 0.5)
    if (off := outside.sum(axis=1) > max(x.shape[1] / 4, 1)).any():
        example = _example(x, outside & off[:, None], ids, ranges)
        yield f"The features of {some(ids[off], 5)} are far off the training scale: {example}"
    elif (off := np.maximum(factors := _factors(x, ranges), 1 / factors) > _LARGEST_FACTOR).any():
        yield (
            f"The features of {some(ids[off], 5)} are far off the training scale: they are "
            f"typically {factors[off][0]:.2g} times as large."
        )
    elif len(x) >= _FEWEST_FOR_A_SHIFT:
        distance = np.abs(Ranges.of(ranges.names, x).middle - ranges.middle)
        # Indicators have no scale, and their medians jump between 0 and 1.
        measured = (ranges.low < ranges.middle) & (ranges.middle < ranges.high)
        shifted = (distance > _LARGEST_SHIFT * ranges.spread) & measured
        if shifted.sum() > max(measured.sum() / 2, 2):
            yield (
                "These samples are off the training scale: most features' medians differ from "
                f"training by over {_LARGEST_SHIFT} standard deviations."
            )


def _factors(x: ndarray, ranges: Ranges) -> ndarray:
    """Each sample's typical ratio to the training medians; 1 if it has too few to tell.

    Abundances range so widely that even percentages in place of proportions may stay in range.
    """
    usually_present = (ranges.low >= 0) & (ranges.middle > 0)
    ratios = x[:, usually_present] / ranges.middle[usually_present]
    enough = np.sum(ratios > 0, axis=1) >= _FEWEST_FOR_A_FACTOR
    factors = np.ones(len(x))
    if enough.any():
        factors[enough] = np.nanmedian(np.where(ratios > 0, ratios, np.nan)[enough], axis=1)
    return factors


def _stray_values(x: ndarray, samples: Cohort, ranges: Ranges, model: SavedModel) -> Iterator[str]:
    """Single values far out of range. Among thousands of features there are always some, so they
    count only if they move the prediction."""
    stray = ranges.beyond(x, 1) & np.isin(ranges.names, model.signature_features)
    if not (rows := stray.any(axis=1)).any():
        return
    x, stray, samples = x[rows], stray[rows], samples.take(rows)
    tamed = samples.x.copy()
    tamed[:, samples.locate(ranges.names)] = np.where(stray, x.clip(ranges.low, ranges.high), x)
    given, usual = model.finish(samples), model.finish(replace(samples, x=tamed))
    quantiles = model.score_quantiles
    tolerated = 0.5 if quantiles is None else (quantiles[8] - quantiles[2]) / 2
    moved = np.abs(model.fit.score(given) - model.fit.score(usual)) > tolerated
    if model.horizon and declared_by(model.fit).link:  # it may rest on a second signature
        times = np.array([model.horizon])
        change = model.fit.probability(given, times) - model.fit.probability(usual, times)
        moved |= np.abs(change[:, 0]) > 0.1
    if moved.any():
        stray &= moved[:, None]
        example = _example(x, stray, samples.samples, ranges)
        yield f"A value far off the training scale decides the risk: {example} Check it."


def _logarithm_problems(x: ndarray, ranges: Ranges) -> Iterator[str]:
    """Standardizing a new study undoes its level and spread, but not a logarithm."""
    theirs = np.nanquantile(Ranges.of(ranges.names, x).high, 0.9)
    ours = np.nanquantile(ranges.high, 0.9)
    if max(theirs, ours) > 100 and min(theirs, ours) < 25:
        yield (
            f"These samples' features reach about {theirs:.3g}, and the training samples' about "
            f"{ours:.3g}, so only one of the two seems to be logged. {_OTHER_SCALE}"
        )
