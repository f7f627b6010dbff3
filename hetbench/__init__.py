"""How well will an omics prognostic model work elsewhere?"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from hetbench.components.scoring.predictor import Predictor
    from hetbench.running.forecast import Forecast
    from hetbench.running.sweep import Results


def run(*overrides: str, progress: bool = False) -> "Results | Forecast":
    """Do what the command line does with the same overrides, and return the tables.

    A mistake in the overrides or the data raises `UserError` before any work.
    """
    from hetbench.running.sweep import run_sweep

    return run_sweep(list(overrides), quiet=not progress)


def load(path: "str | PathLike[str]") -> "Predictor":
    """A saved model, such as a sweep's signature.json, whose `predict` scores new samples."""
    from hetbench.components.scoring.predictor import Predictor
    from hetbench.config.options import load_options

    load_options([], [])  # registers the plugins' classes
    return Predictor.load(path)
