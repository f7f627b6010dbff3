"""Checks that the simulating generators share."""

from hetbench.core.errors import SettingError

MOST_CELLS = 500_000_000


def check_size(n: int, features: int, field: str = "n") -> None:
    if n * features > MOST_CELLS:
        raise SettingError(
            field,
            n,
            f"{n:,} samples × {features:,} features pass the limit of {MOST_CELLS:,} values "
            "per cohort. Lower either.",
        )


def check_informative(informative: int, features: int) -> None:
    if informative > features:
        problem = f"there are only {features} features. Lower it, or raise generator.features."
        raise SettingError("informative", informative, problem)
