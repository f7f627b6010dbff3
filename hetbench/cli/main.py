"""The `hetbench` command. Imports are late, so that each subcommand pays only for its own."""

import gc
import os
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from hetbench.cli.commands import COMMANDS, usage_of
from hetbench.cli.flags import build_parser
from hetbench.core.errors import UserError, suggest
from hetbench.core.garbage import rare_full_collections

if TYPE_CHECKING:
    from hetbench.config.options import Options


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
    gc.freeze()  # or Python spends half a second on freeing memory before it exits
    sys.exit(status)


def _repeat_dropped_ctrl_c(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised in finalizers and C callbacks, and numba runs many of both."""
    if dropped.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(dropped)


@rare_full_collections()
def dispatch(arguments: list[str]) -> int:
    parser = build_parser()
    flags = parser.parse_intermixed_args(arguments)
    words = flags.overrides
    if words and "=" not in words[0] and not words[0].startswith("~"):
        return _subcommand(words[0], words[1:], flags)
    if flags.help:
        parser.print_help()
        return 0
    if flags.version:
        from importlib.metadata import version

        print(version("hetbench"))
        return 0
    if (flags.resolve or flags.package) and not flags.cfg:
        raise UserError("--resolve and --package go with --cfg, as in --cfg job --resolve.")
    if flags.cfg or flags.info or flags.hydra_help or flags.shell_completion:
        _inspect(words, flags, parser)
        return 0
    from hetbench.cli.sweep import sweep

    return sweep(words, _options(words, flags))


def _subcommand(name: str, words: list[str], flags: Namespace) -> int:
    if name not in COMMANDS:
        remedy = suggest(name, COMMANDS)
        raise UserError(f"There is no command {name}; settings are KEY=VALUE. {remedy}")
    command = COMMANDS[name]
    if flags.help:
        print(f"usage: {usage_of(name)}\n\n{command.summary}\n\n{command.details}".rstrip())
        return 0
    if len(words) < command.fewest_words:
        raise UserError(f"Usage: {usage_of(name)}")
    if flags.cfg or flags.info or flags.resolve or flags.package:
        raise UserError(f"--cfg and --info show a sweep's configuration. Leave out {name}.")
    return resolve_name(command.function)(words, _options(words, flags)) or 0


def _inspect(words: list[str], flags: Namespace, parser: ArgumentParser) -> None:
    from hetbench.config import inspection

    if flags.shell_completion:
        _complete(words, parser)
    elif flags.hydra_help:
        inspection.show_hydra_help(_options(words, flags), parser)
    elif flags.info:
        inspection.show_info(words, _options(words, flags), flags.info)
    else:
        options = _options(words, flags)
        inspection.show_config(words, options, flags.cfg, flags.package, flags.resolve)


def _complete(request: list[str], parser: ArgumentParser) -> None:
    """Hydra completes keys and options. The line being typed may name more of those."""
    from hetbench.config.inspection import complete

    *finished, current = os.environ.get("COMP_LINE", "").split(" ")
    flags = parser.parse_known_intermixed_args([word for word in finished[1:] if word])[0]
    if len(finished) == 1:
        print(*(name for name in COMMANDS if name.startswith(current)), sep="\n")
    complete(request, _options([word.strip("'\"") for word in flags.overrides], flags))


def _options(words: list[str], flags: Namespace) -> "Options":
    from hetbench.config.options import load_options

    return load_options(flags.config_dir, words, flags.config_name)
