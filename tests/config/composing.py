from pathlib import Path
from textwrap import dedent

from hetbench.config.composition import compose_sweep
from hetbench.config.options import load_options


def write(name, text):
    """A file of the user's folder `conf`."""
    path = Path("conf", f"{name}.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip())


def write_experiment(text):
    write("experiment/mine", "# @package _global_\n" + dedent(text))


def compose(*overrides):
    folders = [Path("conf")] if Path("conf").is_dir() else []
    return compose_sweep(list(overrides), load_options(folders, overrides))


def jobs(*overrides):
    return compose(*overrides).jobs


def settings(key, *overrides):
    return [job.setting(key) for job in jobs(*overrides)]
