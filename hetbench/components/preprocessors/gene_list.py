from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hetbench.components.preprocessors.none import NoPreprocessing
from hetbench.components.preprocessors.selection import Selection
from hetbench.core.blocks import UNBLOCKED, split_names
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.core.errors import FitFailed, SettingError, UserError, note, some
from hetbench.io.genes import match_features


@component("preprocessor", "gene_list")
class GeneList(Preprocessor):
    """Keep only the features on a list, such as the genes of a pathway.

    genes: their names, or a file: one name per line, a table, or gene sets, which are joined.
        Letter case and the like do not matter. Null keeps all features. A name without a
        block means that gene in every block.
    """

    genes: Any = None

    learns = False

    def resolve(self, cohort: Cohort) -> "GeneList":
        if self.genes is None:
            return self
        wanted = self._names()
        columns = _columns(wanted, cohort)
        if not (columns >= 0).any():
            raise UserError(
                f"None of the listed genes ({some(wanted, 3) or 'the list is empty'}) is in the "
                f"data, whose features are {some(cohort.features, 3)}. Use the same kind of names."
            )
        found = cohort.features[np.unique(columns[columns >= 0])].tolist()
        absent = np.array(wanted)[(columns < 0).all(axis=0)].tolist()
        lacking = f" Not in the data: {some(absent)}." if absent else ""
        used = len(wanted) - len(absent)
        note(f"Only the listed genes are used: {used:,} of {len(wanted):,}.{lacking}")
        return replace(self, genes=tuple(found))

    def fit(self, cohort: Cohort) -> Transform:
        if self.genes is None:
            return NoPreprocessing()
        columns = _columns(self._names(), cohort)
        if not (columns >= 0).any():
            raise FitFailed("none of the listed genes is left after the earlier steps")
        return Selection.of(cohort, np.unique(columns[columns >= 0]))

    def _names(self) -> list[str]:
        if isinstance(self.genes, int | float):
            raise SettingError("genes", self.genes, "must be a file, or a list such as [TP53,MYC].")
        if not isinstance(self.genes, str | Path):
            return list(dict.fromkeys(map(str, self.genes)))
        from hetbench.io.signatures import read_signatures

        if not (path := Path(self.genes).expanduser()).is_file():
            raise UserError(
                f"genes={self.genes}: there is no such file. Correct the path, or list the genes "
                "in brackets, such as [TP53,MYC]."
            )
        return list(dict.fromkeys(name for own in read_signatures(path).values() for name in own))


def _columns(genes: list[str], cohort: Cohort) -> np.ndarray:
    """Each gene's column in each block, or -1; shape (blocks, genes)."""
    owners, names = split_names(genes, cohort.blocks)
    blocks = cohort.columns_by_block()
    found = np.full((len(blocks), len(genes)), -1)
    for row, (block, columns) in enumerate(blocks.items()):
        meant = np.isin(owners, [block, UNBLOCKED])
        _, known = split_names(cohort.features[columns].tolist(), cohort.blocks)
        found[row, meant] = np.append(columns, -1)[match_features(names[meant], known)]
    return found
