"""The command `score`: apply a saved model to new samples."""

from typing import Any

from hetbench.components.scoring.predictor import Predictor
from hetbench.config.building import Builder
from hetbench.config.composition import compose_sweep
from hetbench.config.options import Options
from hetbench.core.errors import SettingError, UserError, collecting_notes, suggest
from hetbench.reporting.tables import csv_text
from hetbench.running.progress import say

_SWITCHES = ("new_study", "impute", "extrapolate")
_KEYS = ("like", "times", *_SWITCHES)


def score(words: list[str], options: Options) -> None:
    """After the model's file come arguments of `Predictor.predict`, and the data's overrides."""
    predictor = Predictor.load(words[0])
    arguments, overrides = {}, []
    for word in words[1:]:
        key, _, value = word.partition("=")
        if key in _KEYS:
            arguments[key] = _parsed(key, value)
        elif key.lstrip("+~").split(".")[0] in ("data", "plugins"):
            overrides.append(word)
        else:
            raise UserError(f"score has no setting {key}. {suggest(key, [*_KEYS, 'data.path'])}")
    config = compose_sweep(["data=files", *overrides], options).jobs[0].config
    data = Builder(options.registry).build("data", config["data"], "data")
    with collecting_notes() as notes:
        table = predictor.predict(data, **arguments)
    if predictor.model.unit and table.columns[-1].startswith("risk_by"):
        notes.append(f"Times are in {predictor.model.unit}.")
    for text in dict.fromkeys(notes):
        say(text)
    print(csv_text(table), end="")


def _parsed(key: str, value: str) -> Any:
    if key in _SWITCHES:
        if value.lower() not in ("true", "false"):
            raise SettingError(key, value, "must be true or false.")
        return value.lower() == "true"
    if key == "times":
        try:
            return [float(time) for time in value.strip("[]").split(",")]
        except ValueError:
            raise SettingError(key, value, "must be numbers, such as [12,60].") from None
    return value
