"""The `hetbench` command. Imports are late, so that each subcommand pays only for its own."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any, cast

from hetbench.core.errors import UserError, suggest

_USAGE = """hetbench [-m] [KEY=VALUE ...]
       hetbench list [KIND] | describe KIND NAME | check [KEY=VALUE ...] | report DIR [DIR ...]
       hetbench score MODEL.json data.path=FILE | ui [output=DIR] [port=5000] | new-plugin NAME"""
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
    parser = argparse.ArgumentParser(
        "hetbench", _USAGE, _DESCRIPTION, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-m", "--multirun", action="store_true", help="optional: a,b always sweeps")
    parser.add_argument(
        "-cd", "--config-dir", type=Path, action="append", default=[], metavar="DIR",
        help="a folder of your own options and experiments",
    )  # fmt: skip
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the first job's configuration")
    parser.add_argument("--version", action="store_true", help="print the version")
    parsed = parser.parse_intermixed_args(arguments)
    words, folders = parsed.words, parsed.config_dir
    commands = {
        "list": _list,
        "describe": _describe,
        "check": _check,
        "report": _report,
        "score": _score,
        "new-plugin": _new_plugin,
        "ui": _ui,
    }
    if parsed.version:
        from importlib.metadata import version

        print(version("hetbench"))
        return 0
    if words and "=" not in words[0] and not words[0].startswith("~"):
        if words[0] not in commands:
            remedy = suggest(words[0], commands)
            raise UserError(f"There is no command {words[0]}; settings are KEY=VALUE. {remedy}")
        return commands[words[0]](words[1:], folders)
    return _show_config(words, folders) if parsed.cfg else _sweep(words, folders)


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


def _new_plugin(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.new_plugin import scaffold
    from hetbench.config.options import load_options

    _expect(len(words) == 1, "new-plugin NAME")
    groups = load_options(folders).groups
    print(scaffold(words[0], {*groups["preprocessor"], *groups["experiment"]}))
    return 0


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


def _list(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.catalog import list_options
    from hetbench.config.options import load_options

    kinds = [word for word in words if not word.startswith("plugins=")]
    _expect(len(kinds) <= 1, "list [KIND]")
    print(list_options(load_options(folders, words), kinds[0] if kinds else None))
    return 0


def _describe(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.catalog import describe
    from hetbench.config.options import load_options

    names = [part for word in words if not word.startswith("plugins=") for part in word.split("=")]
    _expect(len(names) == 2, "describe KIND NAME, as in hetbench describe model lasso")
    print(describe(load_options(folders, words), *names))
    return 0


def _report(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.terminal import show_results
    from hetbench.config.options import load_options
    from hetbench.core.sweep import Sweep
    from hetbench.running.progress import Progress
    from hetbench.running.sweep import join_sweeps, publish
    from hetbench.running.workbench import Workbench

    _expect(bool(words), "report DIR [DIR ...], where DIR is like outputs/EXPERIMENT/TIMESTAMP")
    sweeps = [Sweep.open(Path(word).expanduser()) for word in words]
    sweep = sweeps[0] if len(sweeps) == 1 else join_sweeps(sweeps)
    with Progress(quiet=False) as progress:
        plugins = [name for name in sweep.config["plugins"] if Path(name).is_file()]
        registry = load_options(folders, [f"plugins=[{','.join(plugins)}]"]).registry
        results = publish(sweep, Workbench(registry), progress)
    show_results(results)
    return int(bool(results.errors))


def _check(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.check import check
    from hetbench.config.options import load_options

    check(words, load_options(folders, words))
    return 0


def _score(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.score import score_samples
    from hetbench.config.options import load_options
    from hetbench.reporting.tables import csv_text

    _expect(len(words) > 1, "score SIGNATURE.json data.path=FILE [like=STUDY] > scores.csv")
    table = score_samples(Path(words[0]), words[1:], load_options(folders, words))
    print(csv_text(table), end="")
    return 0


def _ui(words: list[str], folders: list[Path]) -> int:
    from hetbench.cli.ui import serve

    settings = {"output": "outputs", "port": "5000"} | dict(w.partition("=")[::2] for w in words)
    valid = len(settings) == 2 and settings["port"].isdigit() and 0 < int(settings["port"]) < 65536
    _expect(valid, "ui [output=DIR] [port=5000]")
    return serve(Path(settings["output"]).expanduser().resolve(), int(settings["port"]))


def _expect(condition: bool, usage: str) -> None:
    if not condition:
        raise UserError(f"Usage: hetbench {usage}")
