"""The command without a subcommand: run a sweep, and show how it went."""

import traceback

from hetbench.config.launchers import sweeper_of
from hetbench.config.options import Options
from hetbench.running.forecast import Forecast
from hetbench.running.sweep import Replay, Results, run_search, run_sweep


def sweep(overrides: list[str], options: Options) -> int:
    if sweeper_of(overrides, options) != "basic":
        run_search(overrides, options)
        return 0
    return show(run_sweep(overrides, options, quiet=False))


def show(results: Results | Forecast | Replay) -> int:
    """Print the outcome, and return the exit status."""
    if isinstance(results, Replay):
        return _show_replay(results)
    from hetbench.cli.terminal import show_forecast, show_results

    if isinstance(results, Forecast):
        show_forecast(results)
        return 0
    show_results(results)
    return int(bool(results.errors))


def _show_replay(replay: Replay) -> int:
    if replay.crash is not None:
        traceback.print_exception(replay.crash)
        return 1
    print("\n".join(replay.failures) or "The replicate ran without a failure.")
    return int(bool(replay.failures))
