"""Names for runs, short enough for MLflow's lists and legends, and keys that MLflow accepts."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from hetbench.core.plotting import label
from hetbench.reporting.mlflow_runs import CODE_LENGTH

_SHOWN = 24  # characters of a name
_ROOM = _SHOWN - CODE_LENGTH - 1
_FEWEST_LETTERS = 3
_CONTRAST = ("train", "test")


@cache
def legal(key: str) -> str:
    return re.sub(r"[^\w .-]", "_", key)[:200]


def metric_name(metric: str, time: float) -> str:
    return legal(metric if math.isnan(time) else f"{metric}_at_{time:g}")


class Names:
    """Names such as `lasso single→multi k3fq`: what tells a run from the others, then its code.

    `runs` holds, for each run, the keys and values that tell it from the others.
    """

    def __init__(self, runs: Iterable[Mapping[str, Any]]) -> None:
        values: dict[str, dict[Any, None]] = {}
        for run in runs:
            for key, value in run.items():
                values.setdefault(key, {})[value] = None
        self._spellings = {key: _spellings(key, own) for key, own in values.items()}

    def of(self, run: Mapping[str, Any], code: str) -> str:
        """The longest word gives way until the name fits."""
        left = {key: list(self._spellings[key][value]) for key, value in run.items()}
        while len(text := _joined({key: own[0] for key, own in left.items()})) > _ROOM:
            if not (longer := [own for own in left.values() if len(own) > 1]):
                break
            # A word that all runs share can go altogether, and goes first.
            max(longer, key=lambda own: (own[1] == "", len(own[0]))).pop(0)
        return f"{text[:_ROOM].rstrip()} {code}"


def _joined(words: Mapping[str, str]) -> str:
    parts = [word for key, word in words.items() if word and key not in _CONTRAST]
    if any(key in words for key in _CONTRAST):
        parts.append("→".join(words.get(key, "") for key in _CONTRAST))
    return " ".join(parts)


def _spellings(key: str, values: Collection[Any]) -> dict[Any, list[str]]:
    """The ways to write each value, from the longest to the shortest that is like no other."""
    if len(values) == 1:
        return {value: [label(value), ""] for value in values}
    texts = _without_shared_words([value for value in values if isinstance(value, str)])
    uses = Counter(form for text in texts.values() for form in (text, *_beginnings(text)))
    setting = key.rpartition(".")[2]
    found: dict[Any, list[str]] = {}
    for value in values:
        if value is None:
            found[value] = [""]
        elif isinstance(value, str):
            found[value] = [texts[value], *(b for b in _beginnings(texts[value]) if uses[b] == 1)]
        else:
            number = label(value)
            found[value] = [f"{setting}={number}", f"{setting[:_FEWEST_LETTERS]}={number}", number]
    return found


def _without_shared_words(texts: list[str]) -> dict[str, str]:
    """`single_center` and `multi_center` become `single` and `multi`."""
    words = {text: text.split("_") for text in texts}
    for end in (0, -1):
        while (
            len(words) > 1
            and all(len(own) > 1 for own in words.values())
            and len({own[end] for own in words.values()}) == 1
        ):
            for own in words.values():
                own.pop(end)
    return {text: "_".join(own) for text, own in words.items()}


def _beginnings(text: str) -> list[str]:
    """From the longest to the shortest, without the whole."""
    return [text[:size] for size in range(min(len(text) - 1, _ROOM), _FEWEST_LETTERS - 1, -1)]
