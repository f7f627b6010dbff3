"""How well will an omics prognostic model work elsewhere?"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hetbench.cli.forecast import Forecast
    from hetbench.cli.sweep import Results


def run(*overrides: str, progress: bool = False) -> "Results | Forecast":
    """Do what the command line does with the same overrides, and return the tables.

    A mistake in the overrides or the data raises `UserError` before any work.
    """
    from hetbench.cli.sweep import run_sweep

    return run_sweep(list(overrides), quiet=not progress)
