"""Fitted recipes as JSON. Loading one can only build the classes marked here, and runs no code."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

Class = TypeVar("Class", bound=type)
_CLASSES: dict[str, type] = {}


class NotPortable(Exception):
    pass


def portable(name: str) -> Callable[[Class], Class]:
    """Let a dataclass or named tuple be saved, under a name that must never change.

    Fields that are no data, or that hold training samples, must be left out: by `repr=False` and
    a default, or by a method `for_export` that returns a lighter object.
    """

    def mark(cls: Class) -> Class:
        _CLASSES[name] = cls
        return cls

    return mark


def dumps(values: dict[str, Any]) -> str:
    return json.dumps({key: _encode(value) for key, value in values.items()})


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_decode)


def parts_of(value: Any) -> Iterator[Any]:
    """Every marked object that would be saved with `value`, itself included."""
    value = _exported(value)
    if isinstance(value, dict):
        inner: Iterable[Any] = value.values()
    elif type(value) in (tuple, list):
        inner = value
    elif type(value) in _CLASSES.values():
        yield value
        inner = _saved_fields(value).values()
    else:
        return
    for item in inner:
        yield from parts_of(item)


def _exported(value: Any) -> Any:
    return value.for_export() if hasattr(value, "for_export") else value


def _saved_fields(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    return value._asdict()


def _encode(value: Any) -> Any:
    value = _exported(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, ndarray):
        return {"array": value.dtype.kind, "shape": value.shape, "values": value.ravel().tolist()}
    if isinstance(value, dict):
        return {"pairs": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if type(value) in (tuple, list):
        return {"items": [_encode(item) for item in value]}
    for name, cls in _CLASSES.items():
        if type(value) is cls:
            saved = _saved_fields(value)
            return {"class": name} | {key: _encode(item) for key, item in saved.items()}
    raise NotPortable(f"{getattr(value, '__name__', type(value).__name__)} has no portable form")


def _decode(node: dict[str, Any]) -> Any:
    if "array" in node:
        return np.array(
            node["values"], {"f": float, "i": int, "U": str, "b": bool}[node["array"]]
        ).reshape(node["shape"])
    if "class" in node:
        return _CLASSES[node.pop("class")](**node)
    if "pairs" in node:
        return dict(node["pairs"])
    return tuple(node["items"]) if "items" in node else node
