from hetbench.core.component import component
from hetbench.core.contracts import Data


@component("data", "none")
class NoData(Data):
    """No cohort, for generators that simulate their own."""

    def load(self) -> None:
        return None
