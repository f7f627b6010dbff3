from hetbench.core.component import component


@component("data", "none")
class NoData:
    """No cohort, for generators that simulate their own."""

    def load(self) -> None:
        return None
