from dataclasses import replace

import numpy as np
from numpy.random import Generator as Rng

from hetbench.core.cohort import Dataset, Draw
from hetbench.core.component import component
from hetbench.core.contracts import Generator
from hetbench.core.errors import Inapplicable, SettingError, some
from hetbench.core.streams import Streams


@component("generator", "observed")
class Observed(Generator):
    """The loaded cohort itself. Replicates differ only in their splits.

    endpoint: `original`, or the name of an alternative outcome in the data.
    outliers: ids of suspect samples; by default those that the data set marks.
    drop_outliers: leave them out of every fit and score. The splits stay the same.
    audit: act on what the audit finds: duplicates, mismatched scales and confounded batches.
    """

    endpoint: str = "original"
    outliers: tuple[str, ...] = ()
    drop_outliers: bool = False
    audit: bool = True

    needs = {"data"}
    observed = True
    private = {"outliers"}

    def setup(self, data: Dataset, rng: Rng) -> Draw:
        cohort, outliers = data.cohort, self.outliers or data.outliers
        if self.endpoint != "original":
            if self.endpoint not in data.endpoints:
                raise Inapplicable(
                    f"generator.endpoint={self.endpoint}: the data have no such endpoint, only "
                    f"{some(['original', *data.endpoints])}."
                )
            cohort = replace(cohort, labels=data.endpoints[self.endpoint])
        if unknown := set(outliers) - set(cohort.samples.tolist()):
            raise SettingError("outliers", outliers, f"no sample is called {some(unknown)}.")
        if self.drop_outliers:
            if not outliers:
                raise Inapplicable(
                    "generator.drop_outliers=true needs generator.outliers=[ID,...]."
                )
            cohort = replace(cohort, excluded=np.isin(cohort.samples, outliers))
        return Draw({data.name: cohort})

    def draw(self, setup: Draw, streams: Streams) -> Draw:
        return setup
