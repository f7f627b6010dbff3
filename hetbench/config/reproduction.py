"""From the command `reproduce` to the overrides of each experiment that it runs."""

from dataclasses import dataclass

from hetbench.config.designs import FULL, QUICK, Paper, key_of, names_in, size_in
from hetbench.config.syntax import parse
from hetbench.core.errors import UserError, suggest

_OWN_KEYS = ("size", "paper", "experiment")
# They suit every experiment.
_SHARED_KEYS = ("output", "workers", "seed", "replicates", "executor", "fit_timeout", "plugins")
# With these an experiment would leave the output folder, give no results, or not resume.
_REFUSED_FOR_ONE = ("experiment", "output", "plugins", "hydra", "dry_run", "replay", "recompute")


@dataclass(frozen=True)
class Request:
    """`commands` holds the overrides of each chosen experiment."""

    size: str
    commands: dict[str, list[str]]


def read_request(words: list[str], papers: dict[str, Paper]) -> Request:
    experiments = {
        name: own for paper in papers.values() for name, own in paper.experiments.items()
    }
    given, shared = dict[str, str](), []
    settings: dict[str, list[str]] = {name: [] for name in experiments}
    for word in words:
        head = _head(word)
        if head in experiments and word.startswith(f"{head}."):
            settings[head].append(_setting(word.removeprefix(f"{head}."), word))
        elif key_of(word) in _OWN_KEYS:
            given[head] = word
        elif head in _SHARED_KEYS:
            if parse(word).is_sweep_override():
                raise UserError(f"{word}: reproduce takes one value of {head}. Choose one.")
            shared.append(word)
        else:
            raise UserError(
                f"{word}: reproduce has no such setting. A setting of one experiment follows its "
                "name, as in normalization.data.path=DIR. "
                + suggest(head, [*_OWN_KEYS, *_SHARED_KEYS, *experiments])
            )
    size = size_in(given["size"]) if "size" in given else FULL
    chosen = _chosen(given, papers, list(experiments))
    for name, own in settings.items():
        if own and name not in chosen:
            raise UserError(f"{name}.{own[0]}: {name} is not chosen. Add it to experiment=...")
    commands = {}
    for name in chosen:
        smaller = experiments[name].quick if size == QUICK else []
        overrides = [f"experiment={name}", *smaller, *shared, *_with_reader(settings[name])]
        commands[name] = list({key_of(word): word for word in overrides}.values())
    return Request(size, commands)


def _head(word: str) -> str:
    return key_of(word).replace("/", ".").partition(".")[0]


def _setting(override: str, word: str) -> str:
    if (head := _head(override)) in _REFUSED_FOR_ONE:
        raise UserError(f"{word}: {head} cannot be set for one experiment. Leave it out.")
    return override


def _with_reader(settings: list[str]) -> list[str]:
    keys = [key_of(word) for word in settings]
    return ["data=files", *settings] if "data.path" in keys and "data" not in keys else settings


def _chosen(given: dict[str, str], papers: dict[str, Paper], experiments: list[str]) -> list[str]:
    """The experiments that are named, and those of the papers that are; by default all."""
    named = set(_known("experiment", given, experiments))
    for paper in _known("paper", given, list(papers)):
        named.update(papers[paper].experiments)
    return [name for name in experiments if name in named or not named]


def _known(key: str, given: dict[str, str], choices: list[str]) -> list[str]:
    names = names_in(given[key]) if key in given else []
    for name in names:
        if name not in choices:
            raise UserError(
                f"{key}={name}: there is no such {key} to run. {suggest(name, choices)}"
            )
    return names
