from typing import Annotated

import numpy as np

from hetbench.components.generators.limits import check_size
from hetbench.core.cohort import Cohort, Dataset, Outcome, numbered
from hetbench.core.component import Bounds, Size, component
from hetbench.core.contracts import Data


@component("data", "mirna_stand_in")
class MirnaStandIn(Data):
    """Synthetic log2 microRNA arrays: most markers at background, and a few abundant ones.

    Overall expression differs between samples and bears on survival, as it does in real ovarian
    tumors.
    """

    n: Annotated[int, Bounds(20, 1_000_000)] = 96
    features: Annotated[int, Bounds(600, 1_000_000)] = 3523
    seed: Size = 0

    def load(self) -> Dataset:
        check_size(self.n, self.features)
        rng, shape = np.random.default_rng(self.seed), (self.n, self.features)
        expressed = rng.random(self.features) < 0.2
        level = np.where(
            expressed,
            5 + rng.exponential(2.2, self.features).clip(max=11),
            rng.normal(2, 1, self.features),
        )
        overall, families = rng.standard_normal((self.n, 1)), rng.standard_normal((self.n, 30))
        signal = level + 0.5 * overall + 0.45 * families[:, rng.integers(30, size=self.features)]
        signal += 0.4 * rng.standard_normal(shape)
        x = np.log2(2**signal + 2 ** (5.1 + 0.1 * rng.standard_normal(shape)))
        time = 22 * rng.standard_exponential(self.n) / np.exp(0.3 * overall[:, 0])
        end = rng.uniform(10, 80, self.n)
        outcome = Outcome.timed(np.minimum(time, end), time < end, "months")
        cohort = Cohort(x, numbered("marker", self.features), numbered("sample", self.n), outcome)
        return Dataset(
            cohort,
            "microRNA stand-in",
            "They imitate the scale of microRNA arrays, not their biology.",
            synthetic=True,
        )
