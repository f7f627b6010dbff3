"""Blocks are the matrices of one cohort, such as expression and mutations of the same patients.

A feature carries its block in its name, as in `rna:TP53`. So the block follows it through every
step, signature and saved model, and `cnv:TP53` is another feature.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy import ndarray

SEPARATOR = ":"
# The block of features that belong to none: those of a single matrix, or of a step that mixes all.
UNBLOCKED = "features"


def in_block(block: str, names: Iterable[str]) -> ndarray:
    return np.array([f"{block}{SEPARATOR}{name}" for name in names], dtype=str)


def split_names(features: Iterable[str], blocks: Sequence[str]) -> tuple[ndarray, ndarray]:
    """Each feature's block, and its name within that block."""
    owners, names = [], []
    for feature in features:
        block, _, name = feature.partition(SEPARATOR)
        belongs = bool(name) and block in blocks
        owners.append(block if belongs else UNBLOCKED)
        names.append(name if belongs else feature)
    return np.array(owners, dtype=str), np.array(names, dtype=str)
