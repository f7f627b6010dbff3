"""The command `validate`: a saved model on new cohorts. It is a sweep that fits nothing."""

from typing import TYPE_CHECKING

from hetbench.cli.terminal import show_forecast, show_results
from hetbench.core.errors import UserError
from hetbench.running.forecast import Forecast
from hetbench.running.sweep import run_sweep

if TYPE_CHECKING:
    from hetbench.config.options import Options

# The model's settings, spelt as the command `score` spells them.
_OWN_KEYS = ("like", "extrapolate")
_FIXED_KEYS = ("experiment", "model", "preprocessor", "validation")


def validate(words: list[str], options: "Options") -> int:
    results = run_sweep(_overrides(*words), quiet=False, config_dirs=options.extra_dirs)
    if isinstance(results, Forecast):
        show_forecast(results)
        return 0
    show_results(results)
    return int(bool(results.errors))


def _overrides(file: str, *words: str) -> list[str]:
    overrides = ["experiment=validate", f"model.path={file}"]
    for word in words:
        key = word.partition("=")[0]
        if key in _FIXED_KEYS:
            raise UserError(f"validate scores the saved model as it is. Leave {word} out.")
        overrides.append(f"model.{word}" if key in _OWN_KEYS else word)
    return overrides
