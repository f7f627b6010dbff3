"""The command `new-plugin`: an installable package with one component, a test and an experiment."""

import keyword
import re
from pathlib import Path
from string import Template

from hetbench.cli.commands import usage_of
from hetbench.config.options import Options
from hetbench.core.errors import UserError, suggest

_TEMPLATES = Path(__file__).parent / "plugin_template"
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "init.py": "$package/__init__.py",
    "kinds/$kind.py": "$package/$kind.py",
    "experiment.yaml": "$package/conf/experiment/$name.yaml",
    "test.py": "tests/test_$name.py",
}
# What each kind's first experiment compares.
_GRIDS = {
    "preprocessor": ["preprocessor: none,{}"],
    "model": ["model: lasso,{}"],
    "validation": [
        "validation: external,kfold,{}",
        "generator.features: 100",
        "generator.informative: 20",
    ],
    "metric": ["model: lasso,ridge"],
    "analysis": ["analysis: {}", "model: lasso,ridge"],
    "generator": ["generator: {}", "preprocessor: none", "validation: external,kfold"],
    "data": ["data: {}", "generator: observed", "preprocessor: none", "validation: kfold"],
}
_SWEEP = ', sweep=hetbench.run("replicates=2", "workers=1", f"output={tmp_path}").sweep'


def new_plugin(words: list[str], options: Options) -> None:
    kinds = [word.removeprefix("kind=") for word in words if word.startswith("kind=")]
    names = [word for word in words if not word.startswith("kind=")]
    if len(names) != 1 or len(kinds) > 1:
        raise UserError(f"Usage: {usage_of('new-plugin')}")
    if (kind := kinds[0] if kinds else "preprocessor") not in _GRIDS:
        raise UserError(f"kind={kind}: there is no such kind. {suggest(kind, _GRIDS)}")
    print(scaffold(names[0], kind, {*options.groups[kind], *options.groups["experiment"]}))


def scaffold(title: str, kind: str, taken: set[str]) -> str:
    """Write the package into a new folder, and say what to do next."""
    name, folder = title.replace("-", "_").lower().removeprefix("hetbench_"), Path(title)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or keyword.iskeyword(name):
        raise UserError(
            f"{title} cannot name a package. Use letters, digits, - and _, as in my-method."
        )
    if name in taken or folder.exists():
        raise UserError(f"{title} exists already, as a folder or an option. Choose another name.")
    values = {
        "name": name,
        "kind": kind,
        "defaults": f"defaults:\n  - override /metric: {name}\n\n" if kind == "metric" else "",
        "grid": "\n      ".join(line.format(name) for line in _GRIDS[kind]),
        "imports": "import hetbench\n" if kind == "analysis" else "",
        "sweep": _SWEEP if kind == "analysis" else "",
        "package": f"hetbench_{name}",
        "distribution": f"hetbench-{name.replace('_', '-')}",
    }
    for source, target in _FILES.items():
        path = folder / Template(target).substitute(values)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (_TEMPLATES / f"{Template(source).substitute(values)}.in").read_text(
            encoding="utf-8"
        )
        path.write_text(Template(text).substitute(values), encoding="utf-8")
    return (
        f"Wrote {folder}/. Next:\n  pip install -e ./{folder} pytest\n  pytest {folder}\n  "
        f"hetbench experiment={name}"
    )
