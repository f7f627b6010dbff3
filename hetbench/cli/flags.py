"""The command line's flags, which are Hydra's, and its help."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from hetbench.cli.commands import COMMANDS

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


_TOPICS = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]


def build_parser() -> ArgumentParser:
    commands = [f"  {name:12}{command.summary}" for name, command in COMMANDS.items()]
    parser = ArgumentParser(
        prog="hetbench",
        usage="hetbench [KEY=VALUE ...]\n       hetbench COMMAND [--help] ...",
        description="\n".join([_DESCRIPTION, "", "commands:", *commands]),
        formatter_class=RawDescriptionHelpFormatter,
        add_help=False,
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="an option or a setting; a,b sweeps it")
    add("-h", "--help", action="store_true", help="show this help, or a command's")
    add("--hydra-help", action="store_true", help="show Hydra's help, and its own groups")
    add("--version", action="store_true", help="print the version")
    add("-m", "--multirun", "-r", "--run", action="store_true", help="optional: a,b always sweeps")
    add(
        "-cd", "--config-dir", "-cp", "--config-path",
        type=Path, action="append", default=[], metavar="DIR",
        help="a folder of your own options and experiments",
    )  # fmt: skip
    add("-cn", "--config-name", default="config", metavar="NAME", help="start from DIR/NAME.yaml")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the first job's configuration")
    add("--resolve", action="store_true", help="with --cfg: fill in the interpolations")
    add("-p", "--package", metavar="KEY", help="with --cfg: print only this part")
    add("-i", "--info", nargs="?", const="all", choices=_TOPICS, help="show how Hydra composes it")
    add(
        "-sc", "--shell-completion", action="store_true",
        help='tab completion: eval "$(hetbench -sc install=bash)"; also zsh and fish',
    )  # fmt: skip
    return parser
