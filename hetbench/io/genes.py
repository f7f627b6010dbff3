"""Match the names of features that were spelt by different tools."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy import ndarray

from hetbench.core.blocks import UNBLOCKED, split_names

_PUNCTUATION = re.compile(r"[\W_]")
# Only accessions have versions: the .1 of NKX2.1 is part of its name.
_VERSIONED = re.compile(r"(ENS[A-Z]*\d{6,}|[NX][MRP]_\d+|uc\d{3}[a-z]{3})\.\d+")
# TP53|7157, TP53 (7157) and ENSG00000141510.16|TP53
_TWO_NAMES = re.compile(
    r"([^|]+)\|(\d+)|(\S+) \((\d+)\)|(ENS[A-Z]*[\d.]+)[|_]([^|]+)|(.+)\|(ENS.+)"
)
_MONTHS = "jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez"
_DATE = re.compile(
    rf"X?\d{{1,2}}[-. ]+({_MONTHS})\.?([-. ]\d+)?|({_MONTHS})-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?"
    r"|\d{1,2}/\d{1,2}/\d{2,4}",
    re.IGNORECASE,
)


def spelling_free(name: str) -> str:
    """A name as it is after R has had its way with it, and whatever its letter case."""
    plain = _PUNCTUATION.sub("-", name.strip().upper())
    return plain[1:] if plain[:1] == "X" and plain[1:2].isdigit() else plain


def _part(name: str, index: int) -> str:
    """The first or second of a feature's two names, without its version."""
    if both := _TWO_NAMES.fullmatch(name):
        name = [part for part in both.groups() if part][index]
    versioned = _VERSIONED.fullmatch(name)
    return spelling_free(versioned[1] if versioned else name)


def _first(name: str) -> str:
    return _part(name, 0)


def _second(name: str) -> str:
    return _part(name, 1)


_RULES: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (spelling_free, spelling_free),
    (_second, _second),  # of SYMBOL|ENTREZ, the number outlives the symbol
    (_first, _first),
    (_first, _second),
    (_second, _first),
]


def match_features(
    wanted: Iterable[str], known: Iterable[str], blocks: Sequence[str] = ()
) -> ndarray:
    """For each of `wanted`, its position in `known`, or -1.

    Failing an exact match, letter case, R's dots (HLA.A), an accession's version and either half
    of SYMBOL|ENTREZ are tried. Such a match counts only if it is the sole one on both sides.
    Names on either side may begin with one of `blocks`.
    """
    wanted = [str(name) for name in wanted]
    known = [str(name) for name in known] if wanted else []
    if blocks:
        return _match_in_blocks(wanted, known, blocks)
    exact = {name: position for position, name in reversed(list(enumerate(known)))}
    positions = np.array([exact.get(name, -1) for name in wanted], dtype=np.int64)
    for wanted_key, known_key in _RULES:
        unmatched = np.flatnonzero(positions < 0).tolist()
        if not unmatched:
            break
        free = np.setdiff1d(np.arange(len(known)), positions).tolist()
        offered = _by_unique_key({k: known_key(known[k]) for k in free})
        for key, index in _by_unique_key({k: wanted_key(wanted[k]) for k in unmatched}).items():
            positions[index] = offered.get(key, -1)
    return positions


def _match_in_blocks(wanted: list[str], known: list[str], blocks: Sequence[str]) -> ndarray:
    """Within each block that both sides have. A name without a block, or in one that the other
    side does not know, matches if no second feature could be meant."""
    ours, our_names = split_names(wanted, blocks)
    theirs, their_names = split_names(known, blocks)
    searches = [(ours == block, theirs == block) for block in np.intersect1d(ours, theirs)]
    searches += [
        (ours == UNBLOCKED, np.ones(len(known), dtype=bool)),
        (np.ones(len(wanted), dtype=bool), theirs == UNBLOCKED),
        (~np.isin(ours, theirs), ~np.isin(theirs, ours)),
    ]
    positions = np.full(len(wanted), -1)
    for seeking, offered in searches:
        taken = np.isin(np.arange(len(known)), positions)
        rows = _unrepeated(our_names, seeking & (positions < 0))
        columns = _unrepeated(their_names, offered & ~taken)
        positions[rows] = np.append(columns, -1)[
            match_features(our_names[rows], their_names[columns])
        ]
    return positions


def _unrepeated(names: ndarray, among: ndarray) -> ndarray:
    _, first, counts = np.unique(names[among], return_index=True, return_counts=True)
    return np.flatnonzero(among)[first[counts == 1]]


def _by_unique_key(keys: dict[int, str]) -> dict[str, int]:
    counts = Counter(keys.values())
    return {key: index for index, key in keys.items() if counts[key] == 1 and key.strip("-")}


def turned_into_dates(names: Iterable[str]) -> list[str]:
    """Names such as 1-Mar, which is what a spreadsheet makes of MARCH1."""
    return [name for name in names if _DATE.fullmatch(name)]
