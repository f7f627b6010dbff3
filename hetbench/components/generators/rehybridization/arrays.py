"""Virtual arrays: handling effects, with the slide and technician of each."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort, codes
from hetbench.core.errors import UserError

_ARRAYS_PER_SLIDE = 8
# By mean log2 intensity, from the 175 markers that Qin and colleagues published with
# PRECISION.array.
_INTENSITY = (5.3, 5.75, 7.0, 9.0)
_SHIFT_SD = (0.39, 0.40, 0.53, 0.86)
_RESIDUAL_SD = (0.10, 0.19, 0.35, 0.31)
_TECHNICIAN_SHIFT = (-0.26, -0.21, -0.17, -0.13)
_TECHNICIAN_SD = (0.0, 0.08, 0.16, 0.14)
# Background and expressed markers follow two factors, so that their shifts correlate at 0.5.
_ANGLE = np.radians([0, 10, 35, 60])
_SLIDE_SHARE = 0.45


@dataclass(frozen=True, eq=False)
class Arrays:
    effects: ndarray  # arrays × features, on the log2 scale
    technician: ndarray  # from 0
    slide: ndarray
    trains: ndarray

    def take(self, rows: ndarray) -> "Arrays":
        return Arrays(
            self.effects[rows], self.technician[rows], self.slide[rows], self.trains[rows]
        )

    def assign(self, time: ndarray, association: int, rng: Rng) -> ndarray:
        """An array for each sample. With association 1 the shortest times go to the first
        technician, with -1 the longest, and with 0 anyone."""
        count, n = len(self.effects), len(time)
        chosen = np.concatenate([rng.permutation(count) for _ in range(-(-n // count))])[:n]
        if association:
            chosen[np.argsort(association * time, kind="stable")] = chosen[
                np.argsort(self.technician[chosen], kind="stable")
            ]
        return chosen


def synthetic_arrays(biology: Cohort, rng: Rng) -> Arrays:
    """Twice as many arrays as samples. The first technician handles five twelfths of each half."""
    n, level = max(len(biology), 4 * _ARRAYS_PER_SLIDE), biology.x.mean(axis=0)
    position, trains = np.tile(np.arange(n), 2), np.arange(2 * n) < n
    slide = position // _ARRAYS_PER_SLIDE + ~trains * -(-n // _ARRAYS_PER_SLIDE)
    technician = (position // _ARRAYS_PER_SLIDE >= round(n / _ARRAYS_PER_SLIDE * 5 / 12)).astype(
        int
    )

    def curve(values: tuple[float, ...] | ndarray) -> ndarray:
        return np.interp(level, _INTENSITY, values)

    # A few slides stand out, so their effects have heavy tails.
    factors = _SLIDE_SHARE**0.5 * rng.standard_t(5, (slide.max() + 1, 2))[slide] * 0.6**0.5
    factors += (1 - _SLIDE_SHARE) ** 0.5 * rng.standard_normal((2 * n, 2))
    # So few slides would leave the technicians' difference and the correlation to chance.
    group = 2 * trains + technician
    factors -= np.array([factors[group == code].mean(axis=0) for code in range(4)])[group]
    factors = np.linalg.qr(factors)[0] * np.sqrt(2 * n)
    contrast, difference = technician - technician.mean(), curve(_TECHNICIAN_SHIFT)
    shared = np.sqrt(curve(_SHIFT_SD) ** 2 - difference**2 * contrast.var())
    effects = factors @ (shared * np.array([np.cos(curve(_ANGLE)), np.sin(curve(_ANGLE))]))
    effects += np.outer(
        contrast, difference + curve(_TECHNICIAN_SD) * rng.standard_normal(len(level))
    )
    effects += curve(_RESIDUAL_SD) * rng.standard_normal(effects.shape)
    return Arrays(effects, technician, slide + 1, trains)


def measured_arrays(table: Cohort) -> Arrays:
    """From effects with the columns `technician`, `slide` and `split`, as far as there are any.

    Without slides, each array is its own; without technicians, the first half of the arrays is the
    first's; without a split, the first half of each technician's slides train.
    """
    known, order = table.covariates, np.arange(len(table))
    batch = codes(table.batch, len(table))
    slide = known.get("slide", batch if batch.max() >= 3 else order)
    technician = codes(known.get("technician", order >= len(table) / 2), len(table))
    trains = np.zeros(len(table), dtype=bool)
    for code in np.unique(technician):
        slides = list(dict.fromkeys(slide[technician == code].tolist()))
        trains |= (technician == code) & np.isin(slide, slides[: len(slides) // 2])
    arrays = Arrays(table.x, technician, codes(slide, len(table)) + 1, trains)
    if "split" in known:
        arrays = replace(
            arrays, trains=np.char.startswith(np.char.lower(known["split"].astype(str)), "train")
        )
    if arrays.trains.all() or not arrays.trains.any():
        raise UserError(
            "The handling effects need training and test arrays. "
            "Add a column split with train and test."
        )
    return arrays
