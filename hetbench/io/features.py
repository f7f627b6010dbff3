"""The features of one study: their names, and their values for the chosen samples."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.blocks import in_block
from hetbench.core.errors import UserError, counted, some
from hetbench.core.memory import pieces, require_memory
from hetbench.io.columns import FEATURE, KEPT
from hetbench.io.feature_maps import mapped_names
from hetbench.io.genes import match_features, turned_into_dates
from hetbench.io.hints import counts_unassigned_reads, hint
from hetbench.io.layout import Layout
from hetbench.io.request import Decision, Role

_NAMELESS = ("", "NA", "---", "?")


@dataclass(frozen=True, eq=False)
class Features:
    """`x` is samples × `names`, sorted by name. `origins` are the table and the names of each."""

    table: str
    x: ndarray
    names: ndarray
    origins: list[list[tuple[str, str]]]
    kept: ndarray  # by the user, whatever their values

    def only(self, wanted: ndarray) -> "Features":
        """These features, moved up within `x` to spare a copy. That spoils this object."""
        if wanted.all():
            return self
        origins = [own for own, stays in zip(self.origins, wanted.tolist(), strict=True) if stays]
        shape = len(self.x), len(origins)
        x = self.x.reshape(-1)[: math.prod(shape)].reshape(shape)
        for rows in pieces(*self.x.shape):
            x[rows] = self.x[rows].compress(wanted, axis=1)
        return Features(self.table, x, self.names[wanted], origins, self.kept[wanted])


def side_by_side(blocks: dict[str, Features]) -> Features:
    """The features of all blocks, each under its block's name."""
    parts = list(blocks.values())
    require_memory(sum(own.x.nbytes for own in parts), "The matrix", "Remove features or samples.")
    return Features(
        some(own.table for own in parts),
        np.hstack([own.x for own in parts]),
        np.concatenate([in_block(name, own.names.tolist()) for name, own in blocks.items()]),
        [origin for own in parts for origin in own.origins],
        np.concatenate([own.kept for own in parts]),
    )


def assign_rows(layout: Layout) -> list[Decision]:
    """A decision for each row of a matrix that has its features in rows."""
    request, names = layout.request, layout.matrix.features.tolist()
    decisions = [FEATURE] * len(names)
    for index, name in enumerate(names):
        if (suggestion := hint(name)) and suggestion.sure:
            decisions[index] = Decision(Role.SET_ASIDE, "named like a fact about the samples")
    for index in request.ledger.matching(names, request.settings.keep):
        decisions[index] = Decision(Role.FEATURE, KEPT)
    for index in request.ledger.matching(names, request.settings.ignore):
        decisions[index] = Decision(Role.SET_ASIDE, "named in data.ignore")
    known = match_features(request.known_features, names)
    for index in known[known >= 0].tolist():
        decisions[index] = Decision(Role.FEATURE, "the model's")
    return decisions


def read_features(layout: Layout, decisions: list[Decision], samples: ndarray) -> Features:
    """`decisions` are those for the matrix's features; only the role of feature gets in.
    A sample of -1 is one that the matrix lacks."""
    matrix, request = layout.matrix, layout.request
    written = matrix.features.tolist()
    names, probes = list(written), [k for k, own in enumerate(decisions) if own is FEATURE]
    mapped = mapped_names(matrix.features[probes], layout) if probes else None
    for index, gene in zip(probes, [] if mapped is None else mapped.tolist(), strict=False):
        names[index] = gene
    decisions = [_of_name(*facts) for facts in zip(written, names, decisions, strict=True)]
    for name, decision in zip(written, decisions, strict=True):
        request.ledger.assign(matrix.table.name, name, *decision)
    _remark_on_losses(layout, written, decisions)
    indices = [index for index, decision in enumerate(decisions) if decision.role is Role.FEATURE]
    rule = request.settings.repeated_features
    rule = "highest_mean" if rule == "refuse" and mapped is not None else rule
    members = _members(names, indices, rule, layout)
    require_memory(8 * len(samples) * len(members), "The matrix", "Remove features or samples.")
    groups = list(members.values())
    x = matrix.values(samples, np.array([group[0] for group in groups], dtype=int))
    _collapse(x, layout, samples, groups, rule)
    x[samples < 0] = np.nan
    return Features(
        matrix.table.name,
        x,
        np.array(list(members), dtype=str),
        [[(matrix.table.name, written[index]) for index in group] for group in groups],
        np.array([decisions[group[0]].reason == KEPT for group in groups], dtype=bool),
    )


_COUNTER = Decision(Role.SET_ASIDE, "a count of reads that no gene was given")
_NO_NAME = Decision(Role.SET_ASIDE, "it has no name")


def _of_name(written: str, name: str, decision: Decision) -> Decision:
    if decision is not FEATURE:
        return decision
    if counts_unassigned_reads(written):
        return _COUNTER
    if written in _NAMELESS:
        return _NO_NAME
    if name != written:
        no_gene = Decision(Role.SET_ASIDE, "the feature map gives it no single gene")
        return Decision(Role.FEATURE, "renamed by the feature map") if name else no_gene
    return decision


def _remark_on_losses(layout: Layout, written: list[str], decisions: list[Decision]) -> None:
    ledger, table = layout.request.ledger, layout.matrix.table.name
    if counters := [name for name, own in zip(written, decisions, strict=True) if own is _COUNTER]:
        ledger.remark(
            f"{table}: {counted(len(counters), 'counter')} of unassigned reads are not features: "
            f"{some(counters)}."
        )
    if nameless := sum(decision is _NO_NAME for decision in decisions):
        ledger.remark(
            f"{layout.name}: {nameless:,} of the features have no name, and were left out."
        )
    if dates := turned_into_dates(written):
        ledger.alert(
            f"{table}: {some(dates)} look like gene names that a spreadsheet turned into dates, as "
            "it does MARCH1 and SEPT2. They match no gene elsewhere; restore their names."
        )


def _members(
    names: list[str], indices: list[int], rule: str, layout: Layout
) -> dict[str, list[int]]:
    """The rows or columns behind each feature, by the features' sorted names."""
    request, members = layout.request, dict[str, list[int]]()
    counts = Counter(names[index] for index in indices) if rule == "keep" else Counter()
    seen = Counter[str]()
    for index in indices:
        name = names[index]
        if name in counts and counts[name] > 1:
            seen[name] += 1
            name = f"{name}#{seen[name]}"
        members.setdefault(name, []).append(index)
    positions = match_features(request.known_features, members).tolist()
    if max(positions, default=-1) >= 0:  # a saved model's features, under its own names
        groups = list(members.values())
        found = zip(request.known_features, positions, strict=True)
        members = {name: groups[position] for name, position in found if position >= 0}
    if repeated := [name for name, group in members.items() if len(group) > 1]:
        if rule == "refuse":
            dates = (
                " A spreadsheet may have made dates of them." if turned_into_dates(repeated) else ""
            )
            raise UserError(
                f"{layout.matrix.table.name}: {some(repeated, 5)} appear more than once.{dates} "
                "Say what to do with data.repeated_features=mean, median, highest_mean or keep."
            )
        request.ledger.remark(
            f"{layout.name}: {len(repeated):,} repeated features were each collapsed by "
            f"the rule {rule}."
        )
    return {name: members[name] for name in sorted(members)}


def _collapse(
    x: ndarray, layout: Layout, samples: ndarray, groups: list[list[int]], rule: str
) -> None:
    repeated = [column for column, group in enumerate(groups) if len(group) > 1]
    if not repeated:
        return
    values = layout.matrix.values(samples, np.concatenate([groups[column] for column in repeated]))
    stops = np.cumsum([len(groups[column]) for column in repeated])
    parts = np.split(np.ma.masked_invalid(values), stops[:-1], axis=1)
    for column, own in zip(repeated, parts, strict=True):
        if rule == "highest_mean":
            merged = own[:, own.mean(axis=0).argmax()]
        else:
            merged = getattr(np.ma, rule)(own, axis=1)
        x[:, column] = np.ma.filled(merged, np.nan)
