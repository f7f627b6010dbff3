"""Running a component's code so that its failures and remarks become results."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from hetbench.core.errors import FitFailed, Note, Undefined, UserError


class Watcher(Protocol):
    """Hears of each guarded call, so as to know which one killed a worker."""

    def begin_call(self, fits: int) -> str | None:
        """The reason why the call must not run, if there is one."""

    def end_call(self) -> None: ...


class Remark(NamedTuple):
    """`state` is `note`, or `warning` for any other Python warning, which may name a patient."""

    state: str
    text: str


@dataclass(frozen=True)
class Attempt:
    """`state` is `ok`, `undefined`, `failed`, or `crashed` for a fault that nobody meant."""

    value: Any = None
    state: str = "ok"
    reason: str = ""
    remarks: tuple[Remark, ...] = ()
    seconds: float = field(default=0.0, compare=False)  # by the clock

    @property
    def ok(self) -> bool:
        return self.state == "ok"


class Guard:
    """A context in which `run` catches errors and warnings. With `strict`, failures propagate."""

    def __init__(self, watch: Watcher | None = None, strict: bool = False) -> None:
        self._watch, self._strict = watch, strict
        self._catcher = warnings.catch_warnings(record=True)

    def __enter__(self) -> "Guard":
        self._warnings = self._catcher.__enter__()
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("always", RuntimeWarning)
        return self

    def __exit__(self, *error: Any) -> None:
        self._catcher.__exit__(*error)

    def run(self, function: Callable[..., Any], *arguments: Any, fits: int = 0) -> Attempt:
        """`fits` is how many fits the call makes, for the time limit."""
        if self._watch and (fatal := self._watch.begin_call(fits)):
            return Attempt(None, "crashed", fatal)
        value, state, reason = None, "ok", ""
        start = time.perf_counter()
        try:
            value = function(*arguments)
        except Undefined as error:
            state, reason = "undefined", str(error)
        except (Exception, SystemExit) as error:
            if self._strict:
                raise
            if isinstance(error, FitFailed | UserError):
                state, reason = "failed", str(error)
            else:
                state, reason = "crashed", f"{type(error).__name__}: {error}"
        seconds = time.perf_counter() - start
        if self._watch:
            self._watch.end_call()
        remarks = dict.fromkeys(
            Remark("note" if warning.category is Note else "warning", str(warning.message))
            for warning in self._warnings
        )
        self._warnings.clear()
        return Attempt(value, state, reason, tuple(remarks), seconds)
