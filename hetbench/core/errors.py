"""The ways in which something can go wrong without being a bug."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

NOT_CONVERGED = "The fit did not converge."


class UserError(ValueError):
    """A mistake in the command or its input. The message names the cause and the remedy."""


class SettingError(UserError):
    """A bad value of one field. The engine puts the field's full key in front of the message."""

    def __init__(self, field: str, value: object, problem: str) -> None:
        super().__init__(field, value, problem)
        self.field, self.value, self.problem = field, value, problem

    def __str__(self) -> str:
        listed = isinstance(self.value, tuple | list)
        shown = str(list(self.value)).replace("'", "") if listed else self.value  # type: ignore
        return f"{self.field}={'null' if shown is None else shown}: {self.problem}"

    def under(self, key: str) -> "SettingError":
        return SettingError(f"{key}.{self.field}", self.value, self.problem)


class TooFew(SettingError):
    """An observed cohort is too small for a setting. In a simulation, only that fit fails."""


class NoOutcome(UserError):
    """The files were read, but hold no outcome."""


class Inapplicable(UserError):
    """A combination that cannot exist. In a grid it is skipped; on its own it is an error."""


class FitFailed(Exception):
    """These training rows cannot be fitted. The failure is counted and the sweep goes on."""


class Undefined(Exception):
    """This score does not exist. It is stored as NaN, with the reason."""


class Note(UserWarning):
    """Something that the reader of the results should know."""


def note(message: str) -> None:
    """Record a remark with the results. Outside the engine it is an ordinary warning."""
    warnings.warn(message, Note, stacklevel=2)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """A list that holds, on exit, the notes made within."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Note)
        yield notes
    notes += [str(warning.message) for warning in caught if warning.category is Note]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[object], limit: int = 8) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def suggest(wrong: str, choices: Iterable[object]) -> str:
    """The remedy for a misspelt name."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(wrong, names, n=1)
    if close:
        return f"Did you mean {close[0]}?"
    return f"Choose from {some(names, 20)}." if names else "There are none to choose from."
