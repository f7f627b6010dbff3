"""The `hetbench` command. Imports are late, so that each subcommand pays only for its own."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from hetbench.cli.commands import COMMANDS, usage_of
from hetbench.core.errors import UserError, suggest

_DESCRIPTION = """How well will an omics prognostic model work elsewhere?

  hetbench                                     a small study of single- and multi-center cohorts
  hetbench model=lasso,ridge generator.signal=0.1,0.2      a sweep
  hetbench experiment=centers_signal           a paper's whole grid
  hetbench experiment=evaluate data=files data.path=DIR    your own cohort
  hetbench experiment=which_validation data=files data.path=DIR    which estimate to trust
  hetbench experiment=sample_size goal.target=0.65         how many patients and centers

groups: data, generator, preprocessor, model, validation, metric, analysis, experiment
keys:   output=outputs  seed=1  replicates=N  precision=0.005  workers=N  dry_run=true
Running a command again computes only what is missing."""


def main() -> None:
    cast(Any, sys.stdout).reconfigure(errors="backslashreplace")
    sys.unraisablehook = _repeat_dropped_ctrl_c
    try:
        status = dispatch(sys.argv[1:])
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept: run the same command to resume.", file=sys.stderr)
        status = 130
    except BrokenPipeError:  # as in `hetbench list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:
        print(
            f"Error: {error}. Finished work is kept: mend that, and run the same command.",
            file=sys.stderr,
        )
        status = 1
    sys.exit(status)


def _repeat_dropped_ctrl_c(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised in finalizers and C callbacks, and numba runs many of both."""
    if dropped.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(dropped)


def dispatch(arguments: list[str]) -> int:
    parser = _parser()
    parsed = parser.parse_intermixed_args(arguments)
    words, folders = parsed.words, parsed.config_dir
    if words and "=" not in words[0] and not words[0].startswith("~"):
        return _subcommand(words[0], words[1:], parsed)
    if parsed.help:
        parser.print_help()
        return 0
    if parsed.version:
        from importlib.metadata import version

        print(version("hetbench"))
        return 0
    return _show_config(words, folders) if parsed.cfg else _sweep(words, folders)


def _parser() -> argparse.ArgumentParser:
    commands = [f"  {name:12}{command.summary}" for name, command in COMMANDS.items()]
    parser = argparse.ArgumentParser(
        prog="hetbench",
        usage="hetbench [KEY=VALUE ...]\n       hetbench COMMAND [--help] ...",
        description="\n".join([_DESCRIPTION, "", "commands:", *commands]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-h", "--help", action="store_true", help="show this help, or a command's")
    add("--version", action="store_true", help="print the version")
    add("-m", "--multirun", action="store_true", help="optional: a,b always sweeps")
    add(
        "-cd", "--config-dir", type=Path, action="append", default=[], metavar="DIR",
        help="a folder of your own options and experiments",
    )  # fmt: skip
    add("-c", "--cfg", choices=["job"], help="print the first job's configuration")
    return parser


def _subcommand(name: str, words: list[str], parsed: argparse.Namespace) -> int:
    if name not in COMMANDS:
        remedy = suggest(name, COMMANDS)
        raise UserError(f"There is no command {name}; settings are KEY=VALUE. {remedy}")
    command = COMMANDS[name]
    if parsed.help:
        print(f"usage: {usage_of(name)}\n\n{command.summary}\n\n{command.details}".rstrip())
        return 0
    if len(words) < command.fewest_words:
        raise UserError(f"Usage: {usage_of(name)}")
    from hetbench.config.options import load_options

    return resolve_name(command.function)(words, load_options(parsed.config_dir, words)) or 0


def _sweep(overrides: list[str], folders: list[Path]) -> int:
    from hetbench.running.forecast import Forecast
    from hetbench.running.sweep import compute_only, run_sweep

    if any(text.startswith("replay=") for text in overrides):
        return _replay(overrides, folders)
    if any(text.startswith("hydra/") for text in overrides):
        from hetbench.config import launchers

        if launchers.chosen(overrides, "sweeper"):
            launchers.search(overrides, folders, run_sweep)
            return 0
        if launchers.chosen(overrides, "launcher"):
            launchers.launch_grid(overrides, folders, compute_only)
    results = run_sweep(overrides, quiet=False, config_dirs=folders)
    from hetbench.cli.terminal import show_forecast, show_results

    if isinstance(results, Forecast):
        show_forecast(results)
        return 0
    show_results(results)
    return int(bool(results.errors))


def _replay(overrides: list[str], folders: list[Path]) -> int:
    import traceback

    from hetbench.config.composition import compose_sweep
    from hetbench.config.options import load_options
    from hetbench.engine.execution import replay
    from hetbench.running.workbench import Workbench

    options = load_options(folders, overrides)
    jobs = compose_sweep(overrides, options).jobs
    plan = Workbench(options.registry).plan(jobs)
    try:
        failures = replay(plan, jobs[0].config["replay"] or 0)
    except (Exception, SystemExit):
        traceback.print_exc()
        return 1
    print("\n".join(failures) or "The replicate ran without a failure.")
    return int(bool(failures))


def _show_config(overrides: list[str], folders: list[Path]) -> int:
    from omegaconf import OmegaConf

    from hetbench.config.composition import compose_sweep
    from hetbench.config.options import load_options

    print(
        OmegaConf.to_yaml(
            compose_sweep(overrides, load_options(folders, overrides)).jobs[0].config
        ),
        end="",
    )
    return 0
