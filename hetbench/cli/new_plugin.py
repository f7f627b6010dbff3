"""The command `new-plugin`: an installable package with one component, a test and an experiment."""

import keyword
import re
from pathlib import Path
from string import Template

from hetbench.cli.commands import usage_of
from hetbench.config.options import Options
from hetbench.core.errors import UserError

_TEMPLATES = Path(__file__).parent / "plugin_template"
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "module.py": "$package/__init__.py",
    "experiment.yaml": "$package/conf/experiment/$name.yaml",
    "test.py": "tests/test_$name.py",
}


def new_plugin(words: list[str], options: Options) -> None:
    if len(words) > 1:
        raise UserError(f"Usage: {usage_of('new-plugin')}")
    print(scaffold(words[0], {*options.groups["preprocessor"], *options.groups["experiment"]}))


def scaffold(title: str, taken: set[str]) -> str:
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
        "package": f"hetbench_{name}",
        "distribution": f"hetbench-{name.replace('_', '-')}",
    }
    for source, target in _FILES.items():
        path = folder / Template(target).substitute(values)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (_TEMPLATES / f"{source}.in").read_text(encoding="utf-8")
        path.write_text(Template(text).substitute(values), encoding="utf-8")
    return (
        f"Wrote {folder}/. Next:\n  pip install -e ./{folder} pytest\n  pytest {folder}\n  "
        f"hetbench experiment={name}"
    )
