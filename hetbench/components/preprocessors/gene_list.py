from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hetbench.components.preprocessors.none import NoPreprocessing
from hetbench.components.preprocessors.selection import Selection
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.core.errors import FitFailed, SettingError, UserError, note, some
from hetbench.io.genes import match_features


@component("preprocessor", "gene_list")
class GeneList(Preprocessor):
    """Keep only the features on a list, such as the genes of a pathway.

    genes: their names, or a file: one name per line, a table, or gene sets, which are joined.
        Letter case and the like do not matter. Null keeps all features.
    """

    genes: Any = None

    learns = False

    def resolve(self, cohort: Cohort) -> "GeneList":
        if self.genes is None:
            return self
        wanted = self._names()
        columns = match_features(wanted, cohort.features)
        if not (columns >= 0).any():
            raise UserError(
                f"None of the listed genes ({some(wanted, 3) or 'the list is empty'}) is in the "
                f"data, whose features are {some(cohort.features, 3)}. Use the same kind of names."
            )
        found = cohort.features[np.sort(columns[columns >= 0])].tolist()
        absent = [name for name, column in zip(wanted, columns, strict=True) if column < 0]
        lacking = f" Not in the data: {some(absent)}." if absent else ""
        note(f"Only the listed genes are used: {len(found):,} of {len(wanted):,}.{lacking}")
        return replace(self, genes=tuple(found))

    def fit(self, cohort: Cohort) -> Transform:
        if self.genes is None:
            return NoPreprocessing()
        columns = match_features(self._names(), cohort.features)
        if not (columns >= 0).any():
            raise FitFailed("none of the listed genes is left after the earlier steps")
        return Selection.of(cohort, np.sort(columns[columns >= 0]))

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
