"""Read Hydra overrides as the axes of a sweep."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from hetbench.config.options import PLURAL, Options, plugin_files
from hetbench.core.errors import UserError, suggest


@dataclass(frozen=True)
class Axis:
    """One key, with one override for each of its values."""

    key: str
    choices: list[Override]
    is_group: bool

    @property
    def is_for_hydra(self) -> bool:
        return self.key.startswith(("hydra.", "hydra/"))


def read_axis(text: str, options: Options) -> Axis:
    override = _parse(text)
    key, prefix = override.key_or_group, override.get_key_element()
    choices = [override]
    if override.is_sweep_override():
        if not override.is_discrete_sweep():
            raise UserError(f"{text}: a grid needs a list or range(...) of values.")
        choices = [_parse(f"{prefix}={value}") for value in override.sweep_string_iterator()]
        if not choices:
            raise UserError(f"{text}: this sweep has no values.")
    choices = list({choice.input_line: choice for choice in choices}.values())
    if key in options.groups:
        choices = [_known_option(choice, options) for choice in choices]
    name = key if override.package is None else f"{key}@{override.package}"
    return Axis(name, choices, key in options.groups)


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def quote_paths(text: str) -> str:
    """Paths may hold characters that mean something in Hydra's grammar."""
    key, _, value = text.partition("=")
    if key == "plugins":
        return (
            f"plugins=[{','.join(_quoted(str(path.resolve())) for path in plugin_files([text]))}]"
        )
    is_path = key.endswith(("path", "output", "data.features", "data.samples", "mirror", "address"))
    is_path &= value not in ("", "null") and not (key == "data.features" and value[:1].isdigit())
    is_path &= not key.endswith(("full_path", "searchpath"))
    if is_path and value[0] not in "'\"[{$" and ("," not in value or os.path.exists(value)):
        return f"{key}={_quoted(value)}"
    return text


def _quoted(value: str) -> str:
    return QuotedString(value, Quote.single).with_quotes()


def _parse(text: str) -> Override:
    key, equals, _ = text.partition("=")
    try:
        return _parser().parse_overrides([quote_paths(text)])[0]
    except HydraException:
        if not equals:
            raise UserError(
                f"Cannot read {text!r}: write KEY=VALUE. See hetbench --help."
            ) from None
        raise UserError(
            f"Cannot read {text!r}. Put a value with special characters in quotes, as in "
            f"\"{key}='...'\", and write lists as [a,b]."
        ) from None


def _known_option(choice: Override, options: Options) -> Override:
    group, value = choice.key_or_group, choice.value()
    if choice.is_delete() or value is None:
        if group == "experiment":
            return choice
        raise UserError(f"{choice.input_line}: {group} needs an option; see hetbench list {group}.")
    names: list[Any] = value if isinstance(value, list) else [value]
    for name in map(str, names):
        if name not in options.groups[group]:
            remedy = suggest(name, sorted(options.groups[group]))
            raise UserError(f"{group}={name}: there is no such {group}. {remedy}")
    if isinstance(value, list):
        if group not in PLURAL or not names:
            raise UserError(f"{choice.input_line}: to compare options, write {group}=a,b.")
        value = options.store_combination(group, names)
    key = group if choice.package is None else choice.get_key_element()
    return _parse(f"{key}='{value}'")
