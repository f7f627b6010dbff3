"""How well will an omics prognostic model work elsewhere?"""

from typing import TYPE_CHECKING, Any

from hetbench.core.garbage import rare_full_collections

if TYPE_CHECKING:
    from os import PathLike

    from hetbench.components.scoring.predictor import Predictor
    from hetbench.running.forecast import Forecast
    from hetbench.running.sweep import Replay, Results


@rare_full_collections()
def run(
    *overrides: str,
    progress: bool = False,
    config_dir: "str | PathLike[str] | None" = None,
    config_name: str = "config",
    **settings: Any,
) -> "Results | Forecast | Replay":
    """Do what the command line does with the same overrides, and return the tables.

    Each other keyword is a configuration key. Its value may be a plain value, a component, a
    scikit-learn estimator, or a list of those; for `data`, it may be a DataFrame, an AnnData, or
    a mapping of study names to those. A mistake raises `UserError` before any work.
    """
    from hetbench.config.launchers import sweeper_of
    from hetbench.config.objects import prepare_call
    from hetbench.core.errors import UserError
    from hetbench.running.sweep import run_sweep

    texts, options = prepare_call(overrides, settings, config_dir, config_name)
    if sweeper_of(texts, options) != "basic":
        raise UserError("A sweeper gives no single result. Run it from the command line.")
    return run_sweep(texts, options, quiet=not progress)


@rare_full_collections()
def scorecard(
    *overrides: str,
    progress: bool = False,
    config_dir: "str | PathLike[str] | None" = None,
    **settings: Any,
) -> "Results | Forecast | Replay":
    """Do what `hetbench scorecard` does, as in `scorecard(model=MyModel(), size="full")`.

    The arguments are those of `run`. The verdicts are in the result's `tables["scorecard"]`.
    """
    from hetbench.config.objects import prepare_call
    from hetbench.config.options import PRIMARY
    from hetbench.running.scorecard import run_scorecard

    texts, options = prepare_call(overrides, settings, config_dir, PRIMARY)
    return run_scorecard(texts, options, quiet=not progress)


def load(path: "str | PathLike[str]") -> "Predictor":
    """A saved model, such as a sweep's signature.json, whose `predict` scores new samples."""
    from hetbench.components.scoring.predictor import Predictor
    from hetbench.config.options import load_options

    load_options([], [])  # registers the plugins' classes
    return Predictor.load(path)
