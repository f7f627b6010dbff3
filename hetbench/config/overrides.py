"""Read Hydra overrides as the axes of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.types import Glob, Override, RangeSweep

from hetbench.config.names import list_name
from hetbench.config.options import OWN_GROUPS, PLURAL
from hetbench.config.session import Session
from hetbench.config.shapes import required_settings
from hetbench.config.syntax import parse, unquoted, written
from hetbench.core.errors import UserError, suggest

MOST_JOBS = 20_000
# They do not change what is fitted, so several of them form a set in one job.
_NEVER_SWEPT = ("metric", "analysis")


@dataclass(frozen=True)
class Axis:
    """One key with the values that it takes. A group's values are the names of options."""

    key: str
    values: list[Any]
    prefix: str = ""  # Hydra's: + or ++ adds the key, and ~ removes it
    is_group: bool = False

    def line(self, name: str | None) -> str:
        """The override that chooses one option of a group."""
        return f"~{self.key}" if name is None else f"{self.prefix}{self.key}={written(name)}"


def read_axis(text: str, session: Session) -> Axis:
    override = parse(text)
    key = override.get_key_element().lstrip("+~")
    prefix = override.get_key_element().removesuffix(key)
    values = _values(override, session)
    if not _chooses_option(override, session):
        from_python = session.options.from_python
        values = [from_python.get(v, v) if isinstance(v, str) else v for v in values]
        return Axis(key, values, prefix)
    group = override.key_or_group
    if group in _NEVER_SWEPT and len(values) > 1:
        listed = (value if isinstance(value, list) else [value] for value in values)
        values = [list(dict.fromkeys(name for names in listed for name in names))]
    names = [_option(group, None if prefix == "~" else value, session) for value in values]
    return Axis(key, names, "" if key in OWN_GROUPS else prefix, is_group=True)


def lines_for_hydra(overrides: Sequence[str], session: Session) -> list[str]:
    """What Hydra itself applies: its own settings, and the first option named for each group."""
    lines = {}
    for text in overrides:
        override = parse(text)
        if override.is_hydra_override():
            if override.key_or_group in ("hydra/launcher", "hydra/sweeper"):
                _require_installed(override, session)
            lines[override.key_or_group] = str(override.input_line)
        elif _chooses_option(override, session):
            axis = read_axis(text, session)
            lines[axis.key] = axis.line(axis.values[0])
    return list(lines.values())


def require_few_enough(jobs: float) -> None:
    if jobs > MOST_JOBS:
        raise UserError(f"This sweep has {jobs:,.0f} jobs; the limit is {MOST_JOBS:,}. Split it.")


def _require_installed(override: Override, session: Session) -> None:
    if not session.has_option(override.key_or_group, str(override.value())):
        installed = ", ".join(session.options_of(override.key_or_group))
        raise UserError(f"{override.input_line}: Is its plugin installed? These are: {installed}.")


def _chooses_option(override: Override, session: Session) -> bool:
    return session.is_group(override.key_or_group) and not isinstance(override.value(), dict)


def _values(override: Override, session: Session) -> list[Any]:
    sweep: Any = override.value()
    if not override.is_sweep_override():
        return [sweep]
    if not override.is_discrete_sweep():
        raise UserError(f"{override.input_line}: a grid needs a list or range(...) of values.")
    if isinstance(sweep, RangeSweep):
        if not sweep.step:
            raise UserError(f"{override.input_line}: the step must not be 0.")
        require_few_enough((sweep.stop - sweep.start) / sweep.step)  # type: ignore[operator]
    if isinstance(sweep, Glob):
        values = sweep.filter(_ready_options(override.key_or_group, session))
    else:
        values = list(map(unquoted, override.sweep_iterator()))
    if not values:
        raise UserError(f"{override.input_line}: this sweep has no values.")
    return list({repr(value): value for value in values}.values())


def _ready_options(group: str, session: Session) -> list[str]:
    """What a glob may match: not components that need a setting, nor sets of a set's members."""
    if not session.is_group(group):
        raise UserError(f"{group}=glob(...): only a group, such as model, has options to match.")
    classes = session.options.registry.classes.get(group, {})
    names = sorted(classes) if group in _NEVER_SWEPT else session.options_of(group)
    return [name for name in names if not (name in classes and required_settings(classes[name]))]


def _option(group: str, value: Any, session: Session) -> str | None:
    """The name of an option that exists; None to choose none."""
    if value == [] and session.has_option(group, "none"):
        return "none"
    if value is None or value == []:
        if group in OWN_GROUPS and group != "experiment":
            raise UserError(f"{group} needs an option; see hetbench list {group}.")
        return None
    if not isinstance(value, list):
        return known_option(group, str(value), session)
    if group in OWN_GROUPS and group not in PLURAL:
        if len(value) == 1:
            return known_option(group, str(value[0]), session)
        raise UserError(f"{group}={list_name(value)}: to compare options, write {group}=a,b.")
    return list_name(known_option(group, str(name), session) for name in value)


def known_option(group: str, name: str, session: Session, key: str = "") -> str:
    if not session.has_option(group, name):
        remedy = suggest(name, session.options_of(group))
        raise UserError(f"{key or group}={name}: there is no such {group}. {remedy}")
    return name
