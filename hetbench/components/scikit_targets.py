"""What the adapters for scikit-learn's estimators and transformers share."""

import sys
from typing import Any

import numpy as np

from hetbench.core.cohort import TIMED, Outcome
from hetbench.core.errors import SettingError
from hetbench.sources import source_digest


def instantiate(config: dict[str, Any], seed: int = 0) -> Any:
    """Build the `_target_`, and seed every part of it that is not seeded."""
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate as build

    if "_target_" not in config:
        raise SettingError(
            "estimator", config, "needs a _target_, such as sklearn.linear_model.Ridge."
        )
    try:
        estimator = build(config, _convert_="all")
    except InstantiationException as error:
        reason = str(error.__cause__ or error).partition("\n")[0]
        raise SettingError("_target_", config["_target_"], f"cannot be built: {reason}") from None
    if not hasattr(estimator, "get_params"):
        raise SettingError("_target_", config["_target_"], "is not a scikit-learn estimator.")
    unseeded = [
        key
        for key, value in estimator.get_params().items()
        if key.endswith("random_state") and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def code_version(config: dict[str, Any]) -> str:
    """So that stored results are not reused after the estimator's code has changed."""
    module = type(instantiate(config)).__module__
    return getattr(sys.modules[module.partition(".")[0]], "__version__", None) or source_digest(
        module
    )


def target_of(outcome: Outcome | None) -> Any:
    """The outcome as scikit-learn or scikit-survival takes it. Competing events are censored."""
    if outcome is None or outcome.kind not in TIMED:
        return (
            None
            if outcome is None
            else outcome.status.copy()
            if outcome.kind == "binary"
            else outcome.value.copy()
        )
    return np.array(
        list(zip(outcome.event, outcome.value, strict=True)),
        dtype=[("event", bool), ("time", float)],
    )
