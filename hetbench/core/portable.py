"""Fitted recipes as JSON. Loading one can only build the classes marked here, and runs no code."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError

FORMAT = 1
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


@dataclass(frozen=True, eq=False)
class Exported:
    """Transforms and a fit, with what they expect of new samples."""

    features: ndarray
    transforms: tuple[Any, ...]
    fit: Any
    outcome: str
    studies: tuple[str, ...]
    horizon: float | None

    def to_json(self) -> str:
        return json.dumps(
            {"hetbench_model": FORMAT} | {key: _encode(value) for key, value in vars(self).items()}
        )

    @classmethod
    def from_json(cls, text: str) -> "Exported":
        try:
            stored = json.loads(text, object_hook=_decode)
            if stored.pop("hetbench_model") > FORMAT:
                raise UserError("This model was saved by a newer hetbench. Upgrade hetbench.")
            return cls(**stored)
        except UserError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"This is no model saved by hetbench, or its plugin is missing ({error})."
            ) from None


def _encode(value: Any) -> Any:
    value = value.for_export() if hasattr(value, "for_export") else value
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
            keys = (
                [field.name for field in fields(value) if field.repr]
                if is_dataclass(value)
                else cast(Any, value)._fields
            )
            return {"class": name} | {key: _encode(getattr(value, key)) for key in keys}
    raise NotPortable(f"{getattr(value, '__name__', type(value).__name__)} has no portable form")


def _decode(node: dict[str, Any]) -> Any:
    if "array" in node:
        return np.array(
            node["values"], {"f": float, "i": int, "U": str, "b": bool}[node["array"]]
        ).reshape(node["shape"])
    if "class" in node:
        return _CLASSES[node.pop("class")](**node)
    return (
        dict(node["pairs"])
        if "pairs" in node
        else tuple(node["items"])
        if "items" in node
        else node
    )
