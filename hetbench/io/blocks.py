"""Join matrices of the same patients, as the blocks of one study."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np
from numpy import ndarray

from hetbench.core.errors import SettingError, UserError, counted, some
from hetbench.io.hints import hint
from hetbench.io.ids import is_off_target, match_ids
from hetbench.io.inputs import is_called
from hetbench.io.layout import Block, Layout
from hetbench.io.matrix import Matrix
from hetbench.io.outcomes import same_outcome
from hetbench.io.sheets import Sheet
from hetbench.io.table import Table, text_column

_SUFFIXES = re.compile(r"(\.(gz|bz2|xz|zip|zst))?$", re.IGNORECASE)
_FEATURES_COMPARED = 30
# A gene's expression follows its copy number or its protein less closely than this.
_SAME_MEASUREMENT = 0.7


def with_blocks_joined(layouts: list[Layout]) -> list[Layout]:
    """From a layout per matrix, one per study."""
    studies: list[list[Layout]] = []
    for layout in layouts:
        for members in studies:
            if any(_are_blocks(member, layout) for member in members):
                members.append(layout)
                break
        else:
            studies.append([layout])
    return [
        _joined(members) if len(members) > 1 or members[0].request.settings.blocks else members[0]
        for members in studies
    ]


def share_outcomes(first: Layout, second: Layout) -> bool:
    """Whether the two have samples in the same rows of one table."""
    ours, theirs = first.sheets[0], second.sheets[0]
    return (
        ours.table is theirs.table and np.isin(ours.rows[ours.rows >= 0], theirs.rows).any().item()
    )


def _are_blocks(first: Layout, second: Layout) -> bool:
    """Equal ids alone prove nothing, since two studies may both count their patients from 1."""
    request = first.request
    if share_outcomes(first, second):
        return True
    if any(own.matrix.samples_in_rows and own.matrix.key is None for own in (first, second)):
        return False
    if request.settings.blocks:
        differ = _given_name(first) != _given_name(second)
    elif request.needs_outcome and not all(own.has_outcome_in_matrix for own in (first, second)):
        return False  # a matrix with a table of outcomes to itself is a study
    else:
        known = set(_names_of_files([first, second])) <= set(request.known_blocks)
        differ = known or not any(_shared_features(first.matrix, second.matrix))
    if not differ or ((rows := _rows_in(second, first.matrix.samples)) < 0).all():
        return False
    return not request.needs_outcome or same_outcome(
        first.sheets[0], _through(second.sheets[0], rows), request
    )


def _joined(members: list[Layout]) -> Layout:
    request = members[0].request
    given = request.settings.blocks
    names = _given_names(members) if given else _names_of_files(members)
    ordered = sorted(zip(names, members, strict=True), key=lambda pair: pair[0])
    samples, places = _roster([member for _, member in ordered])
    blocks, sheets = [], dict[Table, Sheet]()
    for (name, member), rows in zip(ordered, places, strict=True):
        blocks.append(Block(name, member.matrix, rows))
        for sheet in (_through(own, rows) for own in member.sheets):
            known = sheets.get(sheet.table, sheet)
            sheets[sheet.table] = replace(
                known, rows=np.where(known.rows < 0, sheet.rows, known.rows)
            )
    if not given:
        for position, block in enumerate(blocks):
            for other in blocks[:position]:
                _require_complementary(other, block)
    listing = some((f"{block.name} ({block.matrix.table.name})" for block in blocks), 20)
    request.ledger.remark(f"These matrices are read as blocks of the same patients: {listing}.")
    roster = Table(next(iter(sheets)).name, [""], [text_column(samples)])
    return Layout(
        members[0].name, Matrix.across(roster, 0), list(sheets.values()), request, tuple(blocks)
    )


def _roster(members: list[Layout]) -> tuple[ndarray, list[ndarray]]:
    """Every sample of any matrix, and each one's position in every matrix."""
    samples, places = np.empty(0, dtype=str), list[ndarray]()
    for member in members:
        ids, rows = member.matrix.samples, _rows_in(member, samples)
        if places and (rows < 0).all() and share_outcomes(members[0], member):
            rows = _rows_by_outcome(member, _through(members[0].sheets[0], places[0]))
        new = np.setdiff1d(_first_of_each(member), rows)
        samples = np.append(samples, ids[new])
        places = [np.append(earlier, np.full(len(new), -1)) for earlier in places]
        places.append(np.append(rows, new))
    return samples, places


def _rows_in(layout: Layout, samples: ndarray) -> ndarray:
    """A tumor is never matched with its patient's normal tissue."""
    ids = layout.matrix.samples
    rows = match_ids(samples, np.where(is_off_target(ids), "", ids))
    return np.where(is_off_target(samples), _exact_rows(samples, ids), rows)


def _exact_rows(wanted: ndarray, known: ndarray) -> ndarray:
    first = {value: row for row, value in reversed(list(enumerate(known.tolist())))}
    return np.array([first.get(value, -1) for value in wanted.tolist()], dtype=int)


def _rows_by_outcome(layout: Layout, sheet: Sheet) -> ndarray:
    """Each assay may have ids of its own, which the table of outcomes lists side by side."""
    return np.where(sheet.rows < 0, -1, _exact_rows(sheet.rows, layout.sheets[0].rows))


def _first_of_each(layout: Layout) -> ndarray:
    ids, table = layout.matrix.samples, layout.matrix.table.name
    repeated = [name for name, count in Counter(ids.tolist()).items() if name and count > 1]
    if repeated and layout.request.settings.repeated_samples == "refuse":
        raise UserError(
            f"{table}: the ids {some(repeated)} appear more than once, so the "
            "blocks cannot be joined. Give each sample its own id, or keep the first with "
            "data.repeated_samples=first."
        )
    if repeated:
        text = f"Left out of {table}: the repeats of {counted(len(repeated), 'id')}."
        layout.request.ledger.remark(text, repeated)
    return np.unique(ids, return_index=True)[1]


def _through(sheet: Sheet, rows: ndarray) -> Sheet:
    """The sheet for other samples, which are these `rows` of its own."""
    return replace(sheet, rows=np.where(rows < 0, -1, sheet.rows[rows]))


def _given_name(layout: Layout) -> str:
    given, table = layout.request.settings.blocks, layout.matrix.table
    names = [name for name, pattern in given.items() if is_called(table, pattern)]
    if len(names) != 1:
        raise SettingError("blocks", given, f"{table.name} must be in one block, not {len(names)}.")
    return names[0]


def _given_names(members: list[Layout]) -> list[str]:
    given, names = members[0].request.settings.blocks, list(map(_given_name, members))
    tables = some(member.matrix.table.name for member in members)
    if lacking := [name for name in given if name not in names]:
        problem = (
            f"no table of {some(lacking)} has the samples of {tables}. Check that they agree in "
            "their ids, and in any outcomes."
        )
        raise SettingError("blocks", given, problem)
    if len(names) > len(given):
        raise SettingError("blocks", given, f"a block is one table, but these mean {tables}.")
    return names


def _names_of_files(members: list[Layout]) -> list[str]:
    """The words that tell the tables apart: rna and cnv for LUAD_rna.csv and LUAD_cnv.csv."""
    words = [_words(member.matrix.table.name) for member in members]
    common = set(words[0]).intersection(*words)
    for dropped in (common, set[str]()):
        names = ["_".join(word for word in own if word not in dropped) for own in words]
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"block{number}" for number in range(1, len(members) + 1)]


def _words(name: str) -> list[str]:
    file, _, part = name.rpartition("/")[2].partition(":")
    return re.findall(r"[^\W_]+", f"{PurePath(_SUFFIXES.sub('', file)).stem} {part}")


def _shared_features(first: Matrix, second: Matrix) -> Iterator[str]:
    """One at a time, since every two studies are compared and the first is proof enough."""
    return (name for name in first.names if name in second.names and name and not hint(name))


def _require_complementary(first: Block, second: Block) -> None:
    """Unless the user says that they are blocks, two matrices must look it."""
    ours, theirs = first.rows >= 0, second.rows >= 0
    if 2 * (both := np.sum(ours & theirs)) < min(ours.sum(), theirs.sum()):
        problem = f"have only {both:,} of their samples in common"
    elif _measure_the_same(first, second):
        problem = "seem to hold the same measurements of the same samples"
    else:
        return
    files = [PurePath(block.matrix.table.name).name for block in (first, second)]
    larger = files[len(second.matrix.features) > len(first.matrix.features)]
    raise UserError(
        f"{files[0]} and {files[1]} {problem}. Choose one, as in data.features={larger}, or use "
        f"both with 'data.blocks={{{first.name}:{files[0]},{second.name}:{files[1]}}}'."
    )


def _measure_the_same(first: Block, second: Block) -> bool:
    """As do counts and TPM, or a table and a part of it."""
    import pandas as pd

    shared = sorted(_shared_features(first.matrix, second.matrix))
    if 2 * len(shared) < min(len(first.matrix.features), len(second.matrix.features)) or not shared:
        return False
    names = np.array(shared[:: len(shared) // _FEATURES_COMPARED + 1])
    both, ranks = (first.rows >= 0) & (second.rows >= 0), []
    for block in (first, second):
        try:
            x = block.matrix.values(block.rows[both], _exact_rows(names, block.matrix.features))
        except UserError:  # text, which reading the features will report
            return False
        ranks.append(pd.DataFrame(x).rank())
    varies = (ranks[0].std() > 0) & (ranks[1].std() > 0)
    correlations = ranks[0].loc[:, varies].corrwith(ranks[1].loc[:, varies])
    return bool(correlations.median() > _SAME_MEASUREMENT)
