import re
from dataclasses import replace

import numpy as np

from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Preprocessor, Transform
from hetbench.core.errors import SettingError


@component("preprocessor", "median_summary")
class MedianSummary(Preprocessor):
    """Replace replicate probes by their median.

    suffix: a regular expression. Features whose names are equal without it are replicates. The
        default suits the names that `data.repeated_features=keep` gives.
    """

    suffix: str = r"#\d+$"

    learns = False
    keeps_units = True

    def __post_init__(self) -> None:
        try:
            re.compile(self.suffix)
        except re.error as error:
            raise SettingError(
                "suffix", self.suffix, f"is no regular expression: {error}."
            ) from None

    def fit(self, cohort: Cohort) -> Transform:
        return self

    def __call__(self, samples: Cohort) -> Cohort:
        groups: dict[str, list[int]] = {}
        for column, name in enumerate(samples.features.tolist()):
            groups.setdefault(re.sub(self.suffix, "", name), []).append(column)
        members, x = list(groups.values()), np.empty((len(samples), len(groups)))
        sizes = np.array([len(columns) for columns in members])
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            x[:, alike] = np.median(samples.x[:, [members[index] for index in alike]], axis=2)
        return replace(samples, x=x, features=np.array(list(groups)))
