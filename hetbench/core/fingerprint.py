"""One short text for a value and the code behind it. Equal texts mean equal results."""

import copyreg
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property, reduce
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from hetbench.core.contracts import Component
from hetbench.core.errors import UserError
from hetbench.sources import source_digest

_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def fingerprint(value: object) -> str:
    """Covers every field and array element, the source of each class and function that is met,
    and the files that a component `depends_on`."""
    digest = hashlib.sha256()
    for piece in _pieces(value, ()):
        digest.update(piece)
    return digest.hexdigest()[:24]


def _pieces(value: Any, parents: tuple[int, ...]) -> Iterator[Any]:
    if type(value) in _PLAIN:
        yield f"{value!r},".encode(errors="backslashreplace")
    elif type(value) is np.ndarray and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif id(value) in parents:
        yield f"cycle {parents.index(id(value))},".encode()
    else:
        yield b"("
        for part in _parts(value):
            yield from _pieces(part, (*parents, id(value)))
        yield b")"


def _parts(value: Any) -> list[Any]:
    if type(value) in (tuple, list):
        return list(value)
    if type(value) is dict:
        return ["dict", *value.items()]
    if type(value) in (set, frozenset):
        return ["set", *sorted(map(fingerprint, value))]
    if isinstance(value, ModuleType):
        return [value.__name__, source_digest(value.__name__)]
    if isinstance(value, type | FunctionType):
        return _definition(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, property | cached_property | staticmethod | classmethod):
        return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
    if is_dataclass(value):
        settings = [getattr(value, field.name, None) for field in fields(value)]
        files = list(map(_contents, value.depends_on)) if isinstance(value, Component) else []
        return [type(value), settings, files]
    return _state(value)


def _definition(defined: Any) -> list[Any]:
    """By its file where it has one. A script's or a notebook's is read from memory."""
    module: Any = sys.modules.get(defined.__module__)
    has_file = defined.__module__ != "__main__" and getattr(module, "__spec__", None) is not None
    source = source_digest(defined.__module__) if has_file else ""
    with suppress(AttributeError):
        if has_file and reduce(getattr, defined.__qualname__.split("."), module) is defined:
            return [defined.__qualname__, source]
    if isinstance(defined, type):
        members = {
            name: member
            for name, member in vars(defined).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return [defined.__name__, source, defined.__bases__, members]
    names = [] if has_file else sorted(_names_in(defined.__code__) & defined.__globals__.keys())
    return [
        source,
        defined.__code__,
        defined.__defaults__,
        defined.__kwdefaults__,
        [cell.cell_contents for cell in defined.__closure__ or ()],
        {name: defined.__globals__[name] for name in names},
    ]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _state(value: Any) -> list[Any]:
    """What pickle would keep of any other object, such as a scikit-learn estimator."""
    if hasattr(value, "__wrapped__"):  # compiled or cached; its state differs in every process
        return [type(value), value.__wrapped__]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except TypeError:  # a lock or an open file
        return [type(value)]
    if isinstance(reduced, str):
        return [type(value), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _contents(name: str | os.PathLike[str]) -> list[str]:
    path = Path(name).expanduser()
    if not path.exists():
        raise UserError(f"depends_on: there is no file or folder {name}. Correct the path.")
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    kept = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
    return [f"{file.relative_to(path)} {file_digest(file)}" for file in kept]


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
