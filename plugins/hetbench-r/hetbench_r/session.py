"""This process's one R, which starts when it is first needed."""

import logging
import os
import re
import signal
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.api import UserError

SEPARATOR = "\x1f"
_PACKAGES = re.compile(r"\b(?:library|require)\(\s*[\"']?([\w.]+)|\b([A-Za-z][\w.]*):::?\w")
_SOURCED = re.compile(r"\bsource\(\s*[\"']([^\"']+)")


class RError(Exception):
    """R's own message."""


@dataclass(frozen=True)
class Script:
    """An R file. It holds its text, since a worker may be on another machine."""

    text: str
    folder: Path

    @classmethod
    def read(cls, path: Path) -> "Script":
        return cls(path.read_text(encoding="utf-8-sig", errors="replace"), path.resolve().parent)

    @property
    def defined(self) -> Any:
        """What the script defines, as an R list."""
        return _loaded(self, tuple(f.read_bytes() for f in self.sourced if f.is_file()))

    @property
    def sourced(self) -> list[Path]:
        return [self.folder / name for name in _SOURCED.findall(self._code)]

    @property
    def dependencies(self) -> list[str]:
        """The files that it sources, and those that hold the versions of R and its packages."""
        packages = sorted({"".join(names) for names in _PACKAGES.findall(self._code)})
        try:
            versions = call("version_files", _r().StrSexpVector(packages))
        except RError as error:
            raise UserError(f"R: {error}. Install it in R, with install.packages.") from None
        return [*map(str, self.sourced), *versions]

    @property
    def _code(self) -> str:
        return re.sub("#.*", "", self.text)


def call(name: str, *arguments: Any, **named: Any) -> Any:
    """Call a function of bridge.R. Arrays and plain values are converted; R's are handed on."""
    functions = _functions()
    value, error, warned = functions["attempt"](
        functions[name], *map(_to_r, arguments), **{k: _to_r(v) for k, v in named.items()}
    )
    for message in warned:
        warnings.warn(f"R: {message}", stacklevel=2)
    if len(error):
        raise RError(error[0])
    return value


def numbers(value: Any) -> tuple[ndarray, list[str]]:
    """An R vector or matrix, by column, and the names of its elements or columns."""
    values, (names,) = call("as_numbers", value)
    array = np.array(values.memoryview()) if len(values) else np.empty(0)
    return array, names.split(SEPARATOR) if names else []


def items(values: Any) -> dict[str, Any]:
    """A named R list."""
    return dict(zip(values.names, values, strict=True)) if len(values) else {}


def _to_r(value: Any) -> Any:
    if isinstance(value, bytes):
        return _r().ByteSexpVector(value)
    if not isinstance(value, ndarray):
        return value
    if value.dtype.kind in "US":
        return SEPARATOR.join(value.tolist())
    flat = np.array(value, dtype=float, order="F").ravel("F")
    return _r().FloatSexpVector.from_memoryview(memoryview(flat))


@cache
def _loaded(script: Script, sourced_texts: tuple[bytes, ...]) -> Any:
    return call("load_script", script.text, str(script.folder))


@cache
def _functions() -> dict[str, Any]:
    code = Path(__file__).with_name("bridge.R").read_text(encoding="utf-8")
    return items(_r().evalr(f"local({{{code}}})"))


@cache
def _r() -> Any:
    logging.getLogger("rpy2").setLevel(logging.CRITICAL)  # it reports each way that it tries
    ctrl_c, libraries = signal.getsignal(signal.SIGINT), os.environ.get("LD_LIBRARY_PATH", "")
    try:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import embedded

        embedded.set_initoptions(("rpy2", "--quiet", "--no-save", "--no-restore"))
        rinterface.initr()
    except Exception as error:
        raise UserError(
            f"R could not be started ({error}). Install R 4, so that `Rscript` is on the PATH "
            "(Debian and Ubuntu: apt install r-base; conda: r-base), and then install hetbench-r "
            "again, which adds the bridge rpy2."
        ) from None
    # rpy2 takes over both, and R's library path can break the Python of the next worker.
    os.environ["LD_LIBRARY_PATH"] = libraries
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, ctrl_c)
    return rinterface
