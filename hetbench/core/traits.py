"""Give a class the contract of its kind, and refuse a trait that is misspelt or ill-formed."""

import difflib
import inspect
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from hetbench.core.contracts import CONTRACTS, BatchedModel, Component, Recorder
from hetbench.core.errors import UserError, suggest

# How alike two names must be for one to pass as a slip of the other.
_SLIP = 0.8


def with_contract(cls: Any, label: str, kind: str, traits: dict[str, Any]) -> type:
    """`cls`, or a subclass of the same name, that has its contract as a base and these traits."""
    contract = _contract_for(cls, kind)
    _refuse_slips(cls, contract, label)
    if not issubclass(cls, contract):
        names = {key: getattr(cls, key) for key in ("__module__", "__qualname__", "__doc__")}
        settings = dataclass(frozen=True, kw_only=True)(cls)
        cls = type(contract)(cls.__name__, (settings, contract), names)  # type: ignore[misc]
    known = traits_of(contract)
    for trait, value in traits.items():
        if trait not in known:
            raise UserError(f"{label}: a {kind} has no trait {trait}. {suggest(trait, known)}")
        setattr(cls, trait, value)
    if missing := sorted(cls.__abstractmethods__):
        raise UserError(f"{label}: a {kind} needs the method {missing[0]}. Add it.")
    for trait, annotation in known.items():
        _check_trait(f"{label}: {trait}", getattr(cls, trait), annotation)
    return cls


@cache
def traits_of(contract: type[Component]) -> dict[str, Any]:
    """Each trait's annotation."""
    hints = get_type_hints(contract)
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}


def _contract_for(cls: type, kind: str) -> type[Component]:
    if kind == "model" and hasattr(cls, "fit_many"):
        return BatchedModel
    return Recorder if kind == "metric" and hasattr(cls, "record") else CONTRACTS[kind]


def _refuse_slips(cls: type, contract: type, label: str) -> None:
    """A class may have attributes of its own, so only those that nearly name a trait are wrong."""
    annotations = inspect.get_annotations(cls)
    settings = {name for name, hint in annotations.items() if "ClassVar" not in str(hint)}
    unused = {name for name in (*dir(contract), "fit_many") if name[0] != "_"} - vars(cls).keys()
    for name in vars(cls).keys() - settings - set(dir(contract)):
        for meant in difflib.get_close_matches(name, unused, 1, _SLIP) if name[0] != "_" else ():
            raise UserError(
                f"{label}: there is no trait {name}. Did you mean {meant}? "
                f"If it is an attribute of your own, call it _{name}."
            )


def _check_trait(label: str, value: Any, annotation: Any) -> None:
    if hasattr(value, "__get__"):  # it is computed
        return
    values = [value]
    if get_origin(annotation) is Collection:
        if isinstance(value, str):
            raise UserError(f"{label} must be a list, such as [{value!r}].")
        values, (annotation,) = value, get_args(annotation)
    options = [annotation] if get_origin(annotation) is Literal else get_args(annotation)
    choices = [c for option in options if get_origin(option) is Literal for c in get_args(option)]
    for own in values if choices else ():
        if own is not None and own not in choices:
            raise UserError(f"{label} cannot be {own}. {suggest(str(own), choices)}")
