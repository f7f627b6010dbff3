"""Names for runs, short enough for MLflow's lists and legends, and keys that MLflow accepts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from hetbench.core.plotting import label
from hetbench.core.sweep import Sweep
from hetbench.reporting.mlflow.runs import CODE_LENGTH

# How each value of a key is written.
Spelling = dict[Any, str]
_SHOWN = 24  # characters of a name, in MLflow's lists
_ROOM = _SHOWN - CODE_LENGTH - 1
_FEWEST_LETTERS = 3
_CONTRAST = ("train", "test")


@cache
def legal(key: str) -> str:
    return re.sub(r"[^\w .-]", "_", key)[:200]


def metric_name(metric: str, time: float) -> str:
    return legal(metric if math.isnan(time) else f"{metric}_at_{time:g}")


def naming_keys(sweep: Sweep) -> list[str]:
    """The model, and each label that tells apart jobs which those before it do not."""
    keys, groups = ["model"], len({job.labels["model"] for job in sweep.jobs})
    for key in sweep.varying:
        finer = len({tuple(job.labels[own] for own in [*keys, key]) for job in sweep.jobs})
        if finer > groups:
            keys.append(key)
            groups = finer
    return keys


def short_names(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Such as `lasso single→multi`, from each run's keys and values. Each leaves room for a code.

    Runs that have the same keys are shortened alike.
    """
    values: dict[str, dict[Any, None]] = defaultdict(dict)
    for run in runs:
        for key, value in run.items():
            values[key][value] = None
    spellings = {key: _spellings(key, own) for key, own in values.items()}
    shapes = {tuple(run) for run in runs}
    fitted = {keys: _fitted({key: spellings[key] for key in keys}) for keys in shapes}
    names = []
    for run in runs:
        name = _joined({key: own[run[key]] for key, own in fitted[tuple(run)].items()})
        names.append(name if len(name) <= _ROOM else f"{name[: _ROOM - 1]}…")
    return names


def _fitted(choices: Mapping[str, list[Spelling]]) -> dict[str, Spelling]:
    """One spelling of each key. The widest gives way until they fit together, or none can."""
    left = {key: list(own) for key, own in choices.items()}
    while len(_joined({key: _widest(own[0]) for key, own in left.items()})) > _ROOM:
        if not (flexible := [own for own in reversed(left.values()) if len(own) > 1]):
            break
        # A word that all runs share can go altogether, and goes first.
        max(flexible, key=lambda own: (not _widest(own[1]), len(_widest(own[0])))).pop(0)
    return {key: own[0] for key, own in left.items()}


def _widest(spelling: Spelling) -> str:
    return max(spelling.values(), key=len)


def _joined(words: Mapping[str, str]) -> str:
    parts = [word for key, word in words.items() if word and key not in _CONTRAST]
    if any(key in words for key in _CONTRAST):
        parts.append("→".join(words.get(key, "") for key in _CONTRAST))
    return " ".join(parts)


def _spellings(key: str, values: Collection[Any]) -> list[Spelling]:
    """The ways to write a key's values, from the longest to the shortest that tells them apart."""
    if len(values) == 1:
        return [{value: label(value) for value in values}, dict.fromkeys(values, "")]
    unset = {None: ""}
    given = [value for value in values if value is not None]
    if not all(isinstance(value, str) for value in given):
        setting = key.rpartition(".")[2]
        prefixes = [f"{setting}=", f"{setting[:_FEWEST_LETTERS]}=", ""]
        return [unset | {value: prefix + label(value) for value in given} for prefix in prefixes]
    texts = _without_shared_words(given)
    uses = Counter(text[:size] for text in texts.values() for size in range(len(text) + 1))

    def cut(text: str, width: int) -> str:
        # Less a single letter, a word looks misspelt; less some digits, it names something else.
        starts = (text[:size] for size in range(width, len(text) - 1) if not text[size].isdigit())
        return next((start.rstrip("_") for start in starts if uses[start] == 1), text)

    widths = range(_ROOM, _FEWEST_LETTERS - 1, -1)
    return [unset | {value: cut(texts[value], width) for value in given} for width in widths]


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
