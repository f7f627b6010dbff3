"""A table seen as samples × features, whichever way round it lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError
from hetbench.io.genes import match_features
from hetbench.io.ids import id_columns, ids_of, match_ids, overlap, own_id_column
from hetbench.io.request import Request
from hetbench.io.table import Table, has_fractions

# Columns that describe a feature beside its name
_ANNOTATIONS = (
    "entrezgeneid", "entrezid", "entrez", "geneid", "description", "length", "genelength", "chr",
    "chromosome", "start", "end", "strand", "width",
)  # fmt: skip
_EDGE = 10


@dataclass(frozen=True, eq=False)
class Matrix:
    """`key` is the column of names: of the samples if they are in rows, or else of the features.

    `positions` are the columns of the features, or else of the samples.
    """

    table: Table
    key: int | None
    samples: ndarray
    features: ndarray
    positions: ndarray
    samples_in_rows: bool

    @classmethod
    def across(cls, table: Table, key: int | None) -> "Matrix":
        """Samples in rows. Every other column is a feature until it is given another role."""
        positions = np.array([k for k in range(len(table.headers)) if k != key], dtype=int)
        features = np.array(table.headers)[positions]
        return cls(table, key, ids_of(table, key), features, positions, True)

    @classmethod
    def down(cls, table: Table, ids: ndarray) -> "Matrix":
        """Features in rows. `ids` are the samples to expect."""
        key, width = _names_column(table, ids), len(table.headers)
        positions = np.array(
            [
                k
                for k in range(width)
                if k != key
                and table.headers[k]
                and (_EDGE <= k < width - _EDGE or not _annotates(table, k))
            ],
            dtype=int,
        )
        features = np.full(len(table), "") if key is None else table.text(key)
        return cls(table, key, np.array(table.headers)[positions], features, positions, False)

    @cached_property
    def names(self) -> frozenset[str]:
        """The `features`, for looking up."""
        return frozenset(self.features.tolist())

    def values(self, samples: ndarray, features: ndarray) -> ndarray:
        """Of the samples and features with these indices."""
        out = np.empty((len(samples), len(features)))
        if not self.samples_in_rows:
            for row, position in enumerate(self.positions[samples].tolist()):
                out[row] = self.table.require_numbers(position, self.features)[features]
            return out
        block = np.empty((256, len(self.samples)))
        for start in range(0, len(features), len(block)):
            part = self.positions[features[start : start + len(block)]]
            for row, position in enumerate(part.tolist()):
                block[row] = self.table.require_numbers(position, self.samples)
            out[:, start : start + len(part)] = block[: len(part)].T[samples]
        return out


def _annotates(table: Table, position: int) -> bool:
    return table.keys[position] in _ANNOTATIONS or table.holds_words(position)


def _names_column(table: Table, ids: ndarray) -> int | None:
    """The first column, unless it is a sample's, or counts the rows beside a column of names."""
    if (first := table.numbers(0)) is None:
        return 0
    if not table.headers[0]:
        return int(len(table.headers) > 1 and table.holds_words(1))
    is_sample = match_ids(np.array(table.headers[:1]), ids)[0] >= 0 or has_fractions(first)
    if not is_sample:
        return 0
    return next((k for k in reversed(range(len(table.headers))) if table.holds_words(k)), None)


def orient(table: Table, ids: ndarray, request: Request) -> tuple[Matrix, int] | None:
    """The view of a table in which the most of `ids` are samples, and how many are."""
    found = [(view, n) for view in _views(table, ids, request) if (n := overlap(view.samples, ids))]
    # Row numbers may match numeric ids by accident, so they yield to any other match.
    found = [(view, n) for view, n in found if not _by_row_numbers(view)] or found
    if not found:
        return None
    most = max(count for _, count in found)
    best = [view for view, count in found if count == most]
    if len({view.samples_in_rows for view in best}) > 1:
        raise UserError(
            f"{table.name}: the sample ids match both its rows and its columns. Add "
            "data.orientation=samples_in_rows or data.orientation=features_in_rows."
        )
    return best[0], most


def _views(table: Table, ids: ndarray, request: Request) -> Iterator[Matrix]:
    settings = request.settings
    if settings.orientation != "features_in_rows":
        for key in id_columns(table, settings.id)[:4] or [0]:
            yield Matrix.across(table, key)
    if settings.orientation != "samples_in_rows":
        yield Matrix.down(table, ids)


def _by_row_numbers(view: Matrix) -> bool:
    key, table = view.key, view.table
    if not view.samples_in_rows or key is None:
        return False
    return not table.headers[key] and table.numbers(key) is not None


def lone_view(table: Table, request: Request) -> Matrix:
    """Without ids to go by, samples are in rows unless the known features are."""
    down = request.settings.orientation == "features_in_rows"
    if request.settings.orientation == "auto" and request.known_features:
        down = known_among(table.text(0), request) > known_among(table.headers, request)
    if down and not request.needs_outcome:
        return Matrix.down(table, np.array([], dtype=str))
    key = own_id_column(table, request.settings.id)
    if key is not None and known_among([table.headers[key]], request):
        key = None
    return Matrix.across(table, key)


def known_among(names: ndarray | list[str], request: Request) -> int:
    return int(np.sum(match_features(request.known_features, names) >= 0))
