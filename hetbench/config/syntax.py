"""Hydra's grammar for overrides, forgiving about the characters of paths and names."""

import os
import re
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from hetbench.config.options import plugin_files
from hetbench.core.errors import UserError

# They cannot be swept, so a comma is part of the name.
_FOLDER_KEYS = ("output", "hydra.run.dir", "hydra.sweep.dir")
_PATH_KEY = re.compile(r"(.*\.)?(path|mirror|address)|data\.(features|samples)")
# A word that the grammar reads as text without quotes.
_PLAIN_WORD = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z/][\w./-]*", re.ASCII | re.IGNORECASE)
# A word with a character that the grammar allows only within quotes, such as durée or ~/x.
_ODD_WORD = re.compile(r"[^\[\]{}(),:]*(?:[^\x00-\x7f]|[~#&!;<>^])[^\[\]{}(),:]*")


def parse(text: str) -> Override:
    return _parsed(with_quotes(text))


def with_quotes(text: str) -> str:
    """The override as Hydra needs it."""
    key, equals, value = text.partition("=")
    name = key.lstrip("+")
    if name == "plugins":
        return f"{key}={written([str(path.resolve()) for path in plugin_files([text])])}"
    if not equals or value in ("", "null") or value[0] in "'\"":
        return text
    if name in _FOLDER_KEYS:
        return f"{key}={written(value)}"
    is_count = name == "data.features" and re.fullmatch(r"[\d,]+|range\(.*\)", value)
    if _PATH_KEY.fullmatch(name) and value[0] not in "[{$" and not is_count:
        paths = [value] if os.path.exists(os.path.expanduser(value)) else value.split(",")
        return f"{key}={','.join(written(path.strip(chr(39))) for path in paths)}"
    if "'" in value or '"' in value or "\\" in value:
        return text
    return f"{key}={_ODD_WORD.sub(lambda word: written(word[0].strip()), value)}"


def written(value: Any) -> str:
    """A number, a text, or a list of them, as an override spells it."""
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value):
        return value
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower()


def unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(unquoted, value))
    if isinstance(value, dict):
        return {key: unquoted(inner) for key, inner in value.items()}
    return value.text if isinstance(value, QuotedString) else value


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


@cache
def _parsed(text: str) -> Override:
    key, equals, _ = text.partition("=")
    try:
        return _parser().parse_overrides([text])[0]
    except HydraException as error:
        if not equals:
            raise UserError(f"Cannot read {text}: write KEY=VALUE. See hetbench --help.") from None
        reason = str(error).partition("\nSee https")[0].replace("\n", ". ")
        raise UserError(
            f"Cannot read {text} ({reason}). Put a value with special characters in quotes, as in "
            f"\"{key}='...'\", and write lists as [a,b]."
        ) from None
