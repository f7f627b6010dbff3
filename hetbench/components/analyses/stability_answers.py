"""In words: how stable a signature is across resamples, and across modelling choices."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hetbench.components.analyses.selections import Selections
from hetbench.components.analyses.wording import a_few, number, paragraph
from hetbench.core.errors import counted
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.intervals import t_interval
from hetbench.core.words import Words

if TYPE_CHECKING:
    from pandas import DataFrame

# The inclusion frequency from which a feature counts as stable.
STABLE = 0.6
_FEWEST_RESAMPLES = 20
# A smaller change in a feature's frequency is not worth a mention, however clear it is.
_LARGE_SHIFT = 0.1


def stability_answers(arms: list[Selections], stability: "DataFrame", words: Words) -> list[str]:
    """`stability` has a row per arm."""
    question = "Is the signature stable?"
    if (fewest := min(arm.fits for arm in arms)) < _FEWEST_RESAMPLES:
        return [
            f"{question} With {counted(fewest, 'resample')} it is too early to tell: it takes at "
            f"least {_FEWEST_RESAMPLES}."
        ]
    answers = [paragraph(question, _on_the_first(arms[0], stability.iloc[0]))]
    if len(arms) > 1:
        answers.append(paragraph("Do the modelling choices matter?", _on_the_choices(arms, words)))
    return answers


def _on_the_first(arm: Selections, row: Any) -> str:
    where = f" ({arm.name})" if arm.name else ""
    if not arm.size:
        return f"There is none: no feature was ever selected{where}."
    shares = arm.frequencies
    stable = shares[shares >= STABLE]
    verdict = "Mostly." if stable.sum() > arm.size / 2 else "Only in part."
    if len(stable) < arm.size / 5:
        verdict = "Hardly." if len(stable) else "No."
    named = a_few(f"{name} ({share:.0%})" for name, share in shares.head(len(stable) or 1).items())
    which = f"None is selected in {STABLE:.0%} of them; the most frequent is {named}."
    if len(stable):
        which = f"Stable, that is selected in at least {STABLE:.0%} of them: {named}."
    error = arm.errors.max()
    return paragraph(
        verdict,
        f"A signature has {number(arm.size, 1)} features on average over {arm.fits:,} "
        f"resamples{where}.",
        which,
        f"Shares have Monte Carlo errors of up to {100 * error:.1f} points." if error > 0 else "",
        f"The stability index is {number(row['nogueira'], 2)}, where 0 is a random choice and 1 is "
        "always the same one."
        if np.isfinite(row["nogueira"])
        else "",
        "Resamples of one cohort overlap, so a frequent feature may still be a chance finding."
        if len(stable) and not arm.simulated
        else "",
    )


class _Shift(NamedTuple):
    """A feature's share of the resamples in two arms that differ only in `key`."""

    key: str
    feature: str
    values: tuple[Any, Any]
    shares: tuple[float, float]


def _on_the_choices(arms: list[Selections], words: Words) -> str:
    points = f"{100 * _LARGE_SHIFT:.0f} points"
    if not (shifts := list(_clear_shifts(arms))):
        return f"That is not shown: no single choice clearly moves a feature's share by {points}."
    moved = Counter(key for key, _ in {(shift.key, shift.feature): 0 for shift in shifts})
    counts = (f"{count} by “{words.key(key)}”" for key, count in moved.most_common())
    largest = max(shifts, key=lambda shift: abs(shift.shares[1] - shift.shares[0]))
    before, after = (
        f"{share:.0%} ({words.term(largest.key, value)})"
        for share, value in zip(largest.shares, largest.values, strict=True)
    )
    stable = [set(arm.frequencies[arm.frequencies >= STABLE].index) for arm in arms]
    ever, always = len(set.union(*stable)), len(set.intersection(*stable))
    return paragraph(
        f"Yes. Features whose share is clearly moved by {points} or more: {a_few(counts, 5)}.",
        f"The largest change is for the feature {largest.feature}, from {before} to {after}.",
        f"Stable in at least one of the {len(arms)} analyses: {ever}. In all of them: {always}."
        if ever
        else "",
    )


def _clear_shifts(arms: list[Selections]) -> Iterator[_Shift]:
    """The errors are taken as independent, which overstates them for shared resamples."""
    import pandas as pd

    shares = pd.DataFrame([arm.frequencies for arm in arms]).fillna(0).reset_index(drop=True)
    errors = pd.DataFrame([arm.errors for arm in arms]).reset_index(drop=True)
    errors = errors.where(shares > 0, 0)
    pairs = [
        (keys[0], a, b)
        for a, b in combinations(range(len(arms)), 2)
        if len(keys := _differing(arms[a], arms[b])) == 1
    ]
    for key, a, b in pairs:
        gaps, spread = shares.loc[b] - shares.loc[a], np.hypot(errors.loc[a], errors.loc[b])
        units = min(_units(arms[a]), _units(arms[b]))
        for feature, gap in gaps[gaps.abs() >= _LARGE_SHIFT].items():
            low, high, _, p, _ = t_interval(gap, max(spread[feature], 1 / units), units - 1)
            if Claim(gap, low, high, p).side(len(pairs) * len(gaps)):
                values = arms[a].labels[key], arms[b].labels[key]
                yield _Shift(key, feature, values, (shares.loc[a, feature], shares.loc[b, feature]))


def _differing(first: Selections, second: Selections) -> list[str]:
    """A setting that only one of the two models has is no difference of its own."""
    pairs = ((key, value, second.labels.get(key)) for key, value in first.labels.items())
    return [key for key, a, b in pairs if a != b and None not in (a, b)]


def _units(arm: Selections) -> int:
    """How many independent draws its shares rest on."""
    return len(set(arm.replicate)) if arm.simulated else arm.fits
