"""python -m tests.reference_page rewrites docs/python-reference.md from the source."""

import ast
import inspect
import textwrap
from pathlib import Path

import hetbench
from hetbench import api, scikit, testing
from hetbench.components.scoring.predictor import Predictor
from hetbench.core.contracts import CohortMethod, Component
from hetbench.running.forecast import Forecast
from hetbench.running.sweep import Replay, Results

PAGE = Path(__file__).parents[1] / "docs" / "python-reference.md"
INTRODUCTION = """\
# Python reference

Every public name, with its signature and documentation. [From Python](python.md) and
[Plugins](plugins.md) have examples. This page is generated from the source."""
_PUBLIC_METHODS = ("__init__", "__call__", "__len__")


def render():
    public = {name: getattr(api, name) for name in api.__all__}
    classes = [value for value in public.values() if inspect.isclass(value)]
    built_in = [cls for cls in classes if hasattr(cls, "component_name")]
    contracts = [cls for cls in classes if issubclass(cls, Component) and cls not in built_in]
    errors = [cls for cls in classes if issubclass(cls, Exception)]
    records = [cls for cls in classes if cls not in (*built_in, *contracts, *errors)]
    functions = [value for value in public.values() if inspect.isroutine(value)]
    constants = {name: public[name] for name in public if public[name] not in classes + functions}
    del constants["hookimpl"]
    sections = {
        "Running: `hetbench`": outlines(hetbench.run, hetbench.scorecard, hetbench.load),
        "What those return": outlines(Results, Forecast, Replay, Predictor),
        "The kinds of component: `hetbench.api`": [
            "Each kind has the traits of `Component`. A trait's value here is its default.",
            *outlines(Component, CohortMethod, *contracts),
        ],
        "What components take and give: `hetbench.api`": outlines(*records),
        "Functions: `hetbench.api`": [
            "`hookimpl` marks a package's [hooks](plugins.md#a-package).",
            *outlines(*functions),
        ],
        "Errors: `hetbench.api`": outlines(*errors),
        "Types and constants: `hetbench.api`": [constants_table(constants)],
        "Built-in components: `hetbench.api`": [
            "Their keywords are the settings that [Components](components.md) lists.",
            components_table(built_in),
        ],
        "Testing: `hetbench.testing`": outlines(*(getattr(testing, n) for n in testing.__all__)),
        "scikit-learn estimators: `hetbench.scikit`": [
            f"Both take `{arguments_of(scikit.Model)}`.",
            *outlines(scikit.Model, scikit.Preprocessor),
        ],
    }
    parts = [part for title, body in sections.items() for part in (f"## {title}", *body)]
    return "\n\n".join([INTRODUCTION, *parts]) + "\n"


def outlines(*objects):
    return [f"### `{own.__name__}`\n\n```python\n{outline(own)}\n```" for own in objects]


def outline(definition):
    """Its source, without the bodies of functions and without private members."""
    source = textwrap.dedent(inspect.getsource(definition))
    lines = dict(enumerate(source.splitlines(), 1))
    (top,) = ast.parse(source).body
    for node in top.body if isinstance(top, ast.ClassDef) else [top]:
        if is_private(node):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            hidden = range(first, node.end_lineno + 1)
        elif isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            hidden = range(node.body[0].end_lineno + 1, node.end_lineno + 1)
        elif isinstance(node, ast.FunctionDef):
            last = next(n for n in range(node.lineno, node.end_lineno + 1) if ends_head(lines[n]))
            lines[last] = lines[last].removesuffix(" ...") + " ..."
            hidden = range(last + 1, node.end_lineno + 1)
        else:
            continue
        for number in hidden:
            del lines[number]
    paragraphs = "\n".join(lines.values()).split("\n\n")
    return "\n\n".join(text.strip("\n") for text in paragraphs if text.strip())


def is_private(node):
    name = node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "")
    return name.startswith("_") and name not in _PUBLIC_METHODS


def ends_head(line):
    return line.endswith((":", ": ..."))


def arguments_of(cls):
    parameters = inspect.signature(cls).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def constants_table(constants):
    rows = ["| Name | Value |", "|---|---|"]
    for name, value in constants.items():
        text = repr(sorted(value) if isinstance(value, frozenset) else value)
        for module in ("typing.", "collections.abc.", "hetbench.core.cohort."):
            text = text.replace(module, "")
        rows.append(f"| `{name}` | `{text}` |")
    return "\n".join(rows)


def components_table(classes):
    rows = [f"| `{c.__name__}` | `{c.component_kind}={c.component_name}` |" for c in classes]
    return "\n".join(["| Class | Option |", "|---|---|", *rows])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
