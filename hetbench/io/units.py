"""Bring the studies' times to one unit, or ask where their units evidently differ."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError, some
from hetbench.io.request import Ledger

_DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_LIFETIME = 110 * _DAYS["years"]
# Studies differ in their follow-up, but less than weeks do from days.
_SUSPECT_RATIO = 6.5
_FEWEST_COMPARED = 10


def unit_ratio(source: str | None, target: str | None) -> float:
    return _DAYS[source] / _DAYS[target] if source and target else 1.0


@dataclass(frozen=True, eq=False)
class Clock:
    """One study's times, and their unit if its column or its own setting gives one."""

    study: str
    times: ndarray
    unit: str | None

    @property
    def reach(self) -> float:
        return float(np.quantile(self.times, 0.9))


def common_unit(
    clocks: list[Clock], wanted: str | None, ledger: Ledger
) -> tuple[str | None, list[float]]:
    """The unit of the results, and the factor that brings each study to it."""
    stated = [clock.unit for clock in clocks if clock.unit]
    target = wanted or next(iter(stated), None)
    units = [clock.unit or _unstated_unit(clock, wanted, target, ledger) for clock in clocks]
    factors = [unit_ratio(unit, target) for unit in units]
    _require_like_scales(clocks, factors)
    if target:
        converted = [
            f"{c.study} from {u}" for c, u in zip(clocks, units, strict=True) if u != target
        ]
        ledger.remark(
            f"Times are in {target}." + (f" Converted: {some(converted)}." if converted else "")
        )
    return target, factors


def _unstated_unit(
    clock: Clock, wanted: str | None, target: str | None, ledger: Ledger
) -> str | None:
    if target is None:
        return None
    longest = float(clock.times.max())
    setting = f"data.studies.{clock.study}.time_unit"
    if longest * _DAYS[target] > _LIFETIME:
        doubt = f"The times of {clock.study} reach {longest:g}, which is implausible in {target}."
        if longest * _DAYS["months"] <= _LIFETIME:
            raise UserError(f"{doubt} Say what they are in: {setting}=days, weeks or months.")
        ledger.alert(f"{doubt} They were taken as days; {setting} says otherwise.")
        return "days"
    if wanted is None:
        raise UserError(
            f"Other studies give their times in {target}, but the time column of {clock.study} "
            f"names no unit (its longest time is {longest:g}). Say what it is in: {setting}=days, "
            "weeks, months or years."
        )
    return wanted


def _require_like_scales(clocks: list[Clock], factors: list[float]) -> None:
    reaches = {
        clock: clock.reach * factor
        for clock, factor in zip(clocks, factors, strict=True)
        if len(clock.times) >= _FEWEST_COMPARED and clock.reach > 0
    }
    for clock in [clock for clock in reaches if clock.unit is None]:
        other = max(reaches, key=lambda other: abs(np.log(reaches[other] / reaches[clock])))
        if abs(np.log(reaches[other] / reaches[clock])) > np.log(_SUSPECT_RATIO):
            raise UserError(
                f"The studies' time units seem to differ: the median time is "
                f"{np.median(clock.times):.4g} in {clock.study} and {np.median(other.times):.4g} "
                f"in {other.study}. Give each its own, as in data.studies.{clock.study}.time_unit="
                "days (or weeks, months or years). data.time_unit is that of the other studies, "
                "and of the results."
            )
