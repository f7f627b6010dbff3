"""The limit on the size of a simulated cohort."""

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
