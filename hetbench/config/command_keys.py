"""Check the keys that belong to no component."""

import math
from functools import cache
from typing import Any

import yaml

from hetbench.config.options import BUNDLED, PRIMARY
from hetbench.core.effort import AUTO, REPEATS
from hetbench.core.errors import SettingError, UserError
from hetbench.core.job import COMMAND_KEYS

_WHOLE_NUMBERS = {
    "seed": (0, 2**63),
    "replicates": (1, 10_000_000),
    "max_replicates": (1, 10_000_000),
    "workers": (1, 4096),
    "replay": (0, 10_000_000),
    "interval_splits": (0, 100_000),
}
# Each with an example.
_POSITIVE_NUMBERS = {"precision": 0.005, "fit_timeout": 60}
_SWITCHES = ("dry_run", "recompute")
_OPTIONAL = ("workers", "replay", "precision", "fit_timeout")


def check_command_keys(config: dict[str, Any]) -> None:
    given = {
        key: value for key, value in config.items() if not (value is None and key in _OPTIONAL)
    }
    for key, (low, high) in _WHOLE_NUMBERS.items():
        if key in REPEATS and given.get(key) == AUTO:
            continue
        if key in given and not (type(given[key]) is int and low <= given[key] <= high):
            raise SettingError(key, given[key], f"must be a whole number from {low} to {high:,}.")
    for key, example in _POSITIVE_NUMBERS.items():
        if key in given and not (type(given[key]) in (int, float) and 0 < given[key] < math.inf):
            raise SettingError(key, given[key], f"must be a number above 0, such as {example}.")
    for key in _SWITCHES:
        if not isinstance(config[key], bool):
            raise SettingError(key, config[key], "must be true or false.")
    if not isinstance(words := config.get("words") or {}, dict):
        raise SettingError("words", words, "must map codes to words, such as {generator.n: women}.")
    if not isinstance(config["output"], str) or not config["output"]:
        raise SettingError("output", config["output"], "must name a folder.")


@cache
def command_defaults() -> dict[str, Any]:
    """For a job from an earlier version, which lacks the keys that were added since."""
    defaults = yaml.safe_load((BUNDLED / f"{PRIMARY}.yaml").read_text(encoding="utf-8"))
    return {key: defaults[key] for key in COMMAND_KEYS if key in defaults}


def baseline_names(value: Any) -> list[str]:
    if value and not isinstance(value, str | list):
        raise UserError(f"baselines={value}: must list models, or be [].")
    return [value] if value and isinstance(value, str) else [str(name) for name in value or ()]
