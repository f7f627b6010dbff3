"""Names of options that are not files: `[a,b]` for a list, and `<a>` for a Python object."""

from collections import Counter
from collections.abc import Iterable


def list_name(members: Iterable[object]) -> str:
    return f"[{','.join(map(str, members))}]"


def members_of(name: str) -> list[str] | None:
    """None if `name` is not a list's."""
    return name[1:-1].split(",") if name.startswith("[") and name.endswith("]") else None


def label_of(name: str) -> str:
    """As tables show it: `[quantile,<mine>]` is `quantile+mine`."""
    if (members := members_of(name)) is not None:
        return "+".join(map(label_of, members))
    return name.removeprefix("<").partition(">")[0]


def numbered(names: Iterable[str]) -> list[str]:
    """The names made unique: a, b, a_2."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return unique
