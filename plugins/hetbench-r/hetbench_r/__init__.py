"""Models and preprocessors written in R, for hetbench."""

from pathlib import Path
from typing import Annotated, Literal

from hetbench.api import Bounds, Share, component, hookimpl
from hetbench_r.methods import RModel
from hetbench_r.session import Script


@component("model", "glmnet")
class Glmnet(RModel):
    """The elastic net of R's glmnet, tuned by cv.glmnet.

    alpha: 1 is the lasso, 0 is ridge.
    rule: `min` takes the best λ; `1se` the largest within a standard error of the best.
    """

    alpha: Share = 1.0
    rule: Literal["min", "1se"] = "min"
    folds: Annotated[int, Bounds(3, 1000)] = 10

    outcomes = ("continuous", "binary", "survival")
    provides = ("signature", "probability")
    script = Script.read(Path(__file__).with_name("glmnet.R"))


@hookimpl
def hetbench_components() -> list[type]:
    return [Glmnet]
