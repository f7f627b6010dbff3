"""What the adapters for scikit-learn's estimators and transformers share."""

from typing import Any

import numpy as np

from hetbench.core.cohort import TIMED, Outcome
from hetbench.core.errors import SettingError


def require_estimator(estimator: Any) -> None:
    if not hasattr(estimator, "get_params"):
        raise SettingError(
            "_target_",
            type(estimator).__name__,
            "must be a scikit-learn estimator, such as sklearn.linear_model.Ridge.",
        )


def seeded_copy(estimator: Any, seed: int = 0) -> Any:
    """An unfitted copy, in which every part that has no seed gets this one."""
    from sklearn.base import clone

    unseeded = [
        key
        for key, value in estimator.get_params().items()
        if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def target_of(outcome: Outcome | None) -> Any:
    """The outcome as scikit-learn or scikit-survival takes it. Competing events are censored."""
    if outcome is None:
        return None
    if outcome.kind in TIMED:
        return np.array(
            list(zip(outcome.event, outcome.value, strict=True)),
            dtype=[("event", bool), ("time", float)],
        )
    return (outcome.status if outcome.kind == "binary" else outcome.value).copy()
