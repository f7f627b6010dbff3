"""How the answers write their numbers."""

import math
from collections.abc import Iterable

from hetbench.core.inference.claims import Claim
from hetbench.core.words import listed

CANNOT_TELL = "The data cannot tell"


def number(value: float, decimals: int | None = None) -> str:
    """By default with three significant digits."""
    if decimals is None and 0 < abs(value) < math.inf:
        decimals = max(2 - math.floor(math.log10(abs(value))), 0)
    return f"{value:z,.{decimals or 0}f}".replace("-", "−")


def decimals_of(claim: Claim) -> int | None:
    """As many as its interval calls for, but at least three for a share or a concordance."""
    reach = (claim.high - claim.low) / 2
    if not 1e-9 < reach < math.inf:
        return None
    first_digit = -math.floor(math.log10(reach))
    if max(abs(claim.low), abs(claim.high)) <= 1 or first_digit >= 3:
        return max(first_digit, 3)
    return max(first_digit + 1, 2 if abs(claim.estimate) < 10 else 0)


def point(claim: Claim) -> str:
    return number(claim.estimate, decimals_of(claim))


def ends(claim: Claim) -> str:
    decimals = decimals_of(claim)
    return f"{number(claim.low, decimals)} to {number(claim.high, decimals)}"


def figures(claim: Claim, label: str = "") -> str:
    """Such as `0.661 (0.584 to 0.730)`, with `label` before the ends."""
    return f"{point(claim)} ({label}{ends(claim)})" if claim.has_interval else point(claim)


def in_full(claim: Claim) -> str:
    """For a paragraph's first figure, which says what the brackets hold."""
    return figures(claim, "95% interval ")


def reconciled(claim: Claim, among: int, noun: str = "comparisons") -> str:
    """Explains a verdict that the interval alone would not give, if so."""
    if claim.side_in_each(among):
        return (
            f"The mean's interval is wide, but each of the {len(claim.studies)} studies is clear."
        )
    if claim.side() and not claim.side(among):
        return f"Among {among:,} {noun}, that could be luck."
    return ""


def a_few(names: Iterable[str], limit: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    every = list(names)
    rest = [f"{len(every) - limit:,} more"] if len(every) > limit + 1 else every[limit:]
    return listed([*every[:limit], *rest])


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
