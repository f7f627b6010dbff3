from typing import ClassVar

from numpy.random import Generator as Rng

from hetbench.core.cohort import Dataset, Draw
from hetbench.core.component import component
from hetbench.core.streams import Streams


@component("generator", "observed")
class Observed:
    """The loaded cohort, unchanged. Replicates differ only in their splits."""

    needs: ClassVar = {"data"}
    observed: ClassVar = True

    def setup(self, data: Dataset, rng: Rng) -> Draw:
        return Draw({data.name: data.cohort})

    def draw(self, setup: Draw, streams: Streams) -> Draw:
        return setup
