"""Net benefit and decision curves for hetbench."""

from pathlib import Path

from hetbench.api import hookimpl
from hetbench_clinical_utility.decision_curve import DecisionCurve
from hetbench_clinical_utility.net_benefit import DecisionPoints, NetBenefit


@hookimpl
def hetbench_components() -> list[type]:
    return [NetBenefit, DecisionPoints, DecisionCurve]


@hookimpl
def hetbench_config_dir() -> Path:
    return Path(__file__).parent / "conf"
