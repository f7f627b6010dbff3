"""Reading the table of held-out predictions."""

import math
from typing import TYPE_CHECKING

from hetbench.core.cohort import Outcome
from hetbench.numerics.curves import LifeTable

if TYPE_CHECKING:
    from pandas import DataFrame

TEST_SET = ["replicate", "split", "test"]


def outcome_of(rows: "DataFrame") -> Outcome:
    value, status = rows["outcome"].to_numpy(), rows["status"].to_numpy()
    if rows["horizon"].notna().any():
        return Outcome.timed(value, status)
    return Outcome.binary(value) if (value == status).all() else Outcome.continuous(value)


def unit_of(rows: "DataFrame") -> str | None:
    """Of the times, if it is known and was recorded."""
    return rows.iloc[0].get("unit") or None


def observed(rows: "DataFrame") -> float:
    """The mean outcome, or the risk of the event by the horizon."""
    horizon = rows["horizon"].iloc[0]
    if math.isnan(horizon):
        return float(rows["outcome"].mean())
    return float(life_table(rows).incidence().at(horizon))


def life_table(rows: "DataFrame") -> LifeTable:
    return LifeTable(rows["outcome"].to_numpy(), rows["status"].to_numpy())
