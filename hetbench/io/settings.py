"""What the user may say about the input. The component `data=files` documents each setting."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

from hetbench.core.errors import SettingError, suggest

_COLUMN_SETTINGS = ("id", "time", "censored_time", "event", "outcome", "study", "batch", "patient")
_LISTS = ("covariates", "ignore", "keep", "event_values", "competing_values")
_FOR_ALL_STUDIES = ("path", "tables", "blocks", "studies", "missing")


@dataclass(frozen=True, kw_only=True)
class Settings:
    path: str | None = None
    tables: Any = None
    features: str | None = None
    blocks: dict[str, str] = field(default_factory=dict)
    samples: str | None = None
    id: str | None = None
    time: str | None = None
    censored_time: str | None = None
    event: str | None = None
    outcome: str | None = None
    study: str | None = None
    batch: str | None = None
    patient: str | None = None
    covariates: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    event_values: tuple[str, ...] = ()
    competing_values: tuple[str, ...] = ()
    time_unit: Literal["days", "weeks", "months", "years"] | None = None
    feature_map: str | None = None
    orientation: Literal["auto", "samples_in_rows", "features_in_rows"] = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"
    repeated_features: Literal["refuse", "mean", "median", "highest_mean", "keep"] = "refuse"
    repeated_samples: Literal["refuse", "first"] = "refuse"
    negative_times: Literal["refuse", "drop"] = "refuse"
    missing: Literal["keep", "drop_features"] = "keep"
    studies: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.path and self.tables is not None:
            raise SettingError("path", self.path, "give this or the tables, but not both.")
        if not self.path and self.tables is None:
            raise SettingError("path", self.path, "name a file or folder: data.path=...")
        if self.competing_values and not self.event_values:
            raise SettingError(
                "competing_values", self.competing_values, "needs data.event_values too."
            )
        if self.outcome and (self.time or self.event):
            raise SettingError(
                "outcome", self.outcome, "give this, or data.time and data.event, but not both."
            )
        if self.blocks and self.features:
            raise SettingError("features", self.features, "give this or data.blocks, but not both.")
        for name, pattern in self.blocks.items():
            if not (isinstance(pattern, str) and re.fullmatch(r"[\w-]+", str(name))):
                problem = "give each block a one-word name and a file, as in {rna:rna.csv}."
                raise SettingError("blocks", self.blocks, problem)
        for name in self.by_study():
            self.of_study(name)

    @property
    def matrices(self) -> list[str]:
        """The tables that are named as holding features."""
        return [self.features] if self.features else list(self.blocks.values())

    def by_study(self) -> dict[str, dict[str, Any]]:
        """Each study's own settings. The dots of a name such as E.MTAB.386 arrive as nesting."""
        found: dict[str, dict[str, Any]] = {}
        for name, key, value in _leaves(self.studies, ""):
            allowed = [f.name for f in fields(Settings) if f.name not in _FOR_ALL_STUDIES]
            if not name:
                raise SettingError(f"studies.{key}", value, "write data.studies.NAME.KEY=VALUE.")
            if key not in allowed:
                remedy = suggest(key, allowed)
                raise SettingError(f"studies.{name}.{key}", value, f"no such setting. {remedy}")
            found.setdefault(name, {})[key] = _as_text(key, value)
        return found

    def of_study(self, name: str) -> Self:
        try:
            return replace(self, studies={}, **self.by_study()[name])
        except SettingError as error:
            raise error.under(f"studies.{name}") from None

    def named_columns(self) -> Iterator[tuple[str, str]]:
        """Each column that a setting names, after that setting."""
        for key in _COLUMN_SETTINGS:
            if name := getattr(self, key):
                yield key, name
        yield from (("covariates", name) for name in self.covariates or ())


def _leaves(node: Mapping[str, Any], name: str) -> Iterator[tuple[str, str, Any]]:
    for key, value in node.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{name}.{key}" if name else str(key))
        else:
            yield name, key, value


def _as_text(key: str, value: Any) -> Any:
    if value is None:
        return None
    if key not in _LISTS:
        return str(value)
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))
