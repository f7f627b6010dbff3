"""The tables that form one study."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.io.matrix import Matrix
from hetbench.io.request import Request
from hetbench.io.sheets import Sheet
from hetbench.io.table import Table


@dataclass(frozen=True, eq=False)
class Block:
    """`rows[i]` is the sample of `matrix` that is the study's sample i, or -1."""

    name: str  # empty for a study's only matrix
    matrix: Matrix
    rows: ndarray


@dataclass(frozen=True, eq=False)
class Layout:
    """The first of the `sheets` holds the outcome, if one is needed. If the features are in
    `blocks`, then `matrix` has none, and only lists the samples of them all."""

    name: str
    matrix: Matrix
    sheets: list[Sheet]
    request: Request
    blocks: tuple[Block, ...] = ()

    @property
    def holders(self) -> tuple[Block, ...]:
        """Whatever holds its features."""
        return self.blocks or (Block("", self.matrix, np.arange(len(self.matrix.samples))),)

    @property
    def has_outcome_in_matrix(self) -> bool:
        return self.matrix.table is self.sheets[0].table

    @property
    def tables(self) -> list[Table]:
        return [*(own.matrix.table for own in self.holders), *(own.table for own in self.sheets)]
