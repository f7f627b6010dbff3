"""The commands `list` and `describe`."""

import inspect
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from hetbench.cli.commands import usage_of
from hetbench.config.options import Options
from hetbench.core.component import settings_of, without_none
from hetbench.core.contracts import Component, Metric, Model
from hetbench.core.errors import UserError, suggest

_PLAIN_TYPES = {int: "integer", float: "number", bool: "true | false", str: "text"}


def show_list(words: list[str], options: Options) -> None:
    kinds = [word for word in words if "=" not in word]
    if len(kinds) > 1:
        raise UserError(f"Usage: {usage_of('list')}")
    print(list_options(options, kinds[0] if kinds else None))


def show_option(words: list[str], options: Options) -> None:
    names = [part for word in words if not word.startswith("plugins=") for part in word.split("=")]
    if len(names) != 2:
        raise UserError(f"Usage: {usage_of('describe')}, as in hetbench describe model lasso")
    print(describe(options, *names))


def list_options(options: Options, kind: str | None) -> str:
    sections = []
    for group in [_known(kind, options.groups, "kind")] if kind else options.groups:
        found = options.groups[group]
        width = max(map(len, found), default=0)
        lines = [f"  {name:{width}}  {summary_of(found[name], options)}" for name in sorted(found)]
        sections.append("\n".join([group, *lines]))
    return "\n\n".join(sections)


def describe(options: Options, kind: str, name: str) -> str:
    group = options.groups[_known(kind, options.groups, "kind")]
    option = group[_known(name, group, kind)]
    if isinstance(option, Path):
        return f"{kind}={name} is this file:\n\n{option.read_text(encoding='utf-8').rstrip()}"
    lines = [f"{kind}={name}", "", inspect.getdoc(option) or "", ""]
    lines += _trait_lines(option)
    settings = [
        (f"{kind}.{field}={default}", type_) for field, default, type_ in settings_in(option)
    ]
    width = max((len(setting) for setting, _ in settings), default=0)
    if settings:
        lines.append("Settings and their defaults:")
    lines += [f"  {setting:{width}}  {type_}" for setting, type_ in settings]
    return "\n".join(lines).rstrip()


def _trait_lines(cls: Any) -> list[str]:
    """Without those that depend on the settings."""
    listed = {"Outcomes": cls.outcomes, "Needs": cls.needs}
    if issubclass(cls, Model):
        listed["Provides"] = cls.provides
    lines = [
        f"{label}: {', '.join(sorted(values))}"
        for label, values in listed.items()
        if values and not isinstance(values, property)
    ]
    if issubclass(cls, Metric) and isinstance(cls.direction, str):
        lines.append(f"{cls.direction.capitalize()} is better.")
    return lines


def summary_of(option: type | Path, options: Options) -> str:
    """The first line of a docstring, or of a file's opening comment."""
    if isinstance(option, Path):
        lines = option.read_text(encoding="utf-8").splitlines()
        comments = (line[1:].strip() for line in lines if line.startswith("#"))
        return next((comment for comment in comments if not comment.startswith("@")), "")
    owner = options.registry.owners[option]
    summary = (inspect.getdoc(option) or "").partition("\n")[0]
    return summary if owner == "hetbench" else f"{summary} [{owner}]"


def settings_in(cls: type) -> list[tuple[str, str, str]]:
    """Each field's name, default and type, as a user would write them."""
    rows = []
    for field in fields(cls):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        rows.append((field.name, _as_override(default), _type_name(settings_of(cls)[field.name])))
    return rows


def _as_override(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(_as_override, value))}]"
    if value is MISSING or value is None:
        return "null" if value is None else "(required)"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _type_name(annotation: Any) -> str:
    if (required := without_none(annotation)) is not annotation:
        return f"{_type_name(required)}, or null"
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return f"{_type_name(arguments[0])} {arguments[1]}"
    if origin is Literal:
        return " | ".join(arguments)
    if origin is tuple:
        return f"list of {_type_name(arguments[0])}"
    if origin is dict:
        held = _type_name(arguments[1])
        return "mapping" if held == "any" else f"mapping of names to {held}"
    if isinstance(annotation, type) and issubclass(annotation, Component):
        return annotation.component_kind
    return _PLAIN_TYPES.get(annotation, "any")


def _known(name: str, choices: dict[str, Any], what: str) -> str:
    if name not in choices:
        raise UserError(f"There is no {what} called {name}. {suggest(name, sorted(choices))}")
    return name
