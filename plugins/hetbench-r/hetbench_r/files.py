"""`plugins=[mine.R]`: the file becomes the option `model=mine` or `preprocessor=mine`."""

import re
from pathlib import Path
from types import ModuleType
from typing import Any

from hetbench.api import AtTest, UserError, component
from hetbench_r.methods import RModel, RPreprocessor
from hetbench_r.session import RError, Script, call, items


def load(path: Path) -> ModuleType:
    script = Script.read(path)
    try:
        defined = items(script.defined)
    except RError as error:
        raise UserError(f"The plugin {path} could not be loaded. R: {error}") from None
    if "fit" not in defined or ("predict" in defined) == ("transform" in defined):
        raise UserError(
            f"{path} must define fit(x, y), and either predict(model, x) for a model or "
            "transform(model, x) for a preprocessor."
        )
    settings = {
        name: value[0] for name, value in items(call("settings_of", script.defined)).items()
    }
    if dotted := [name for name in settings if not name.isidentifier()]:
        raise UserError(f"{path}: the setting {dotted[0]} must be named without dots. Use _.")
    annotations: dict[str, Any] = {name: type(value) for name, value in settings.items()}
    traits: dict[str, Any] = (
        {"outcomes": tuple(defined["outcomes"])} if "outcomes" in defined else {}
    )
    base: Any = RModel if "predict" in defined else RPreprocessor
    if base is RModel:
        provided = {"signature", "probability"} & defined.keys()
        linear = "linear_predictor" in defined and defined["linear_predictor"][0]
        traits["provides"] = sorted(provided | {"probability"} if linear else provided)
    else:
        settings["at_test"], annotations["at_test"] = "frozen", AtTest
    comment = re.match(r"\s*#+'?\s*(.*)", script.text)
    members = settings | {
        "__annotations__": annotations,
        "__doc__": comment[1] if comment else f"The R script {path.name}.",
        "__module__": __name__,
        "script": script,
    }
    module = ModuleType(path.name)
    cls = type(base)(path.stem, (base,), members)
    vars(module)["method"] = component(base.component_kind, path.stem, **traits)(cls)
    return module
