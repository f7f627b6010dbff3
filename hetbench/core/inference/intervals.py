"""95% intervals: from a standard error, or from validations in halves of the patients."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from hetbench.core.inference.scales import Scale

UNBOUNDED = Scale()
TOO_FEW = "too few halves of the patients give a score"
_MOST_EMPTY = 0.9
_MOST_WIDENING = 2
_ROUNDING = 1e-12


class Interval(NamedTuple):
    """`p` is two-sided, for a true value of zero. Where there are no ends, `note` says why."""

    low: float = math.nan
    high: float = math.nan
    se: float = math.nan
    p: float = math.nan
    note: str = ""


def margin(se: Any, freedom: Any) -> Any:
    """Half the width of Student's interval. Takes numbers, arrays or columns."""
    from scipy.special import stdtrit

    return stdtrit(freedom, 0.975) * se


def p_value(estimate: Any, se: Any, freedom: Any) -> Any:
    """Two-sided, for a true value of zero. Takes what `margin` does."""
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -abs(estimate) / se)


def t_interval(estimate: float, se: float, freedom: float, scale: Scale = UNBOUNDED) -> Interval:
    """Student's interval, formed on `scale` so that it stays within the metric's range."""
    reach = margin(se, freedom)
    if scale.low < estimate < scale.high:
        center, reach = scale.forward(estimate), reach * scale.slope(estimate)
        low, high = scale.back(center - reach), scale.back(center + reach)
    else:
        end = min(max(estimate, scale.low), scale.high)
        low, high = max(end - reach, scale.low), min(end + reach, scale.high)
    return Interval(float(low), float(high), se, float(p_value(estimate, se, freedom)))


def interval_from_halves(
    estimate: float,
    halves: ndarray,
    scale: Scale = UNBOUNDED,
    empty_share: float = 0.0,
    obstacle: str = TOO_FEW,
) -> Interval:
    """`halves` has the same estimate from each half, in the order of `half_of`; NaN if undefined.
    If most are, there is no interval, for the reason `obstacle`.

    Held-out scores depend on each other, since each patient helps to predict the others. Disjoint
    halves do not. If their estimates differ by d, then d² / 2 estimates the variance at half the
    size (Nadeau and Bengio 2003), and d² / 4 that at the full size. See docs/intervals.md.

    `empty_share` is that of the halves' tuned fits which found nothing. They score alike in every
    half, and so shrink d by that share, whereas the whole cohort may well find something.
    """
    if math.isnan(estimate):
        return Interval()
    gaps = halves[0::2] - halves[1::2]
    defined = gaps[~np.isnan(gaps)]
    if not len(defined) or 2 * len(defined) < len(gaps):
        return Interval(note=obstacle)
    if empty_share > _MOST_EMPTY:
        return Interval(note="in half of the patients the model almost never selects anything")
    widening = min(1 / (1 - empty_share), _MOST_WIDENING)
    se = widening * math.sqrt(np.mean(defined**2) / 4)
    if se > _ROUNDING:
        return t_interval(estimate, se, len(defined), scale)
    # A constant prediction's C is one half in any patients. A perfect score may be luck.
    if abs(estimate - np.nanmean(halves)) < _ROUNDING and scale.low < estimate < scale.high:
        return Interval(estimate, estimate, 0.0)
    return Interval(note="the score is the same in all halves of the patients")
