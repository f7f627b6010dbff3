"""The command `validate`: a saved model on new cohorts. It is a sweep that fits nothing."""

from typing import TYPE_CHECKING

from hetbench.cli.sweep import sweep
from hetbench.core.errors import UserError

if TYPE_CHECKING:
    from hetbench.config.options import Options

# The model's settings, spelt as the command `score` spells them.
_OWN_KEYS = ("like", "extrapolate")
_FIXED_KEYS = ("experiment", "model", "preprocessor", "validation")


def validate(words: list[str], options: "Options") -> int:
    return sweep(_overrides(*words), options)


def _overrides(file: str, *words: str) -> list[str]:
    overrides = ["experiment=validate", f"model.path={file}"]
    for word in words:
        key = word.partition("=")[0]
        if key in _FIXED_KEYS:
            raise UserError(f"validate scores the saved model as it is. Leave {word} out.")
        overrides.append(f"model.{word}" if key in _OWN_KEYS else word)
    return overrides
