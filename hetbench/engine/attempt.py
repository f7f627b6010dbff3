"""Running a component's code so that its failures and remarks become results."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hetbench.core.errors import FitFailed, Undefined, UserError


@dataclass(frozen=True)
class Attempt:
    """`state` is `ok`, `undefined`, `failed`, or `crashed` for an exception that nobody meant."""

    value: Any = None
    state: str = "ok"
    reason: str = ""
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.state == "ok"


class Guard:
    """A context in which `run` catches errors and warnings. With `strict`, failures propagate."""

    def __init__(self, strict: bool = False) -> None:
        self._strict = strict
        self._catcher = warnings.catch_warnings(record=True)

    def __enter__(self) -> "Guard":
        self._warnings = self._catcher.__enter__()
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("always", RuntimeWarning)
        return self

    def __exit__(self, *error: Any) -> None:
        self._catcher.__exit__(*error)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Attempt:
        value, state, reason = None, "ok", ""
        try:
            value = function(*arguments)
        except Undefined as error:
            state, reason = "undefined", str(error)
        except (FitFailed, UserError) as error:
            if self._strict:
                raise
            state, reason = "failed", str(error)
        except Exception as error:
            if self._strict:
                raise
            state, reason = "crashed", f"{type(error).__name__}: {error}"
        notes = tuple(dict.fromkeys(str(warning.message) for warning in self._warnings))
        self._warnings.clear()
        return Attempt(value, state, reason, notes)
