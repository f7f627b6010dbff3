"""The command `report`: publish a finished sweep again, or several as one."""

from pathlib import Path

from hetbench.cli.terminal import show_results
from hetbench.config.options import Options
from hetbench.running.sweep import republish


def report(words: list[str], options: Options) -> int:
    results = republish([Path(word).expanduser() for word in words])
    show_results(results)
    return int(bool(results.errors))
