"""Experiments at two sizes: the files in the configuration's folders `scorecard` and `paper`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from hetbench.config.options import Options
from hetbench.config.syntax import parse, unquoted
from hetbench.core.errors import UserError, suggest

Declared = TypeVar("Declared")
QUICK, FULL = SIZES = ("quick", "full")


@dataclass
class Terms:
    """How a design treats one kind of method. Its `overrides` and `quick` follow the design's."""

    overrides: list[str] = field(default_factory=list)
    quick: list[str] = field(default_factory=list)
    shares: list[str] = field(default_factory=list)  # settings taken from the first baseline
    estimators: list[str] = field(default_factory=list)  # of the baselines; by default all
    unfit: str = ""  # why the design cannot judge this kind


@dataclass
class Design:
    """An experiment with `overrides`. Its own methods are the baselines.

    `quick` follows at the quick size. It may only take away conditions and replicates, so that the
    full size finds the quick one's results in the store.
    """

    experiment: str
    overrides: list[str] = field(default_factory=list)
    quick: list[str] = field(default_factory=list)
    model: Terms = field(default_factory=Terms)
    preprocessor: Terms = field(default_factory=Terms)
    validation: Terms = field(default_factory=Terms)

    def terms(self, kind: str) -> Terms:
        return getattr(self, kind)

    def command(self, kind: str, size: str) -> list[str]:
        """The overrides that run the baselines."""
        terms = self.terms(kind)
        smaller = [*self.quick, *terms.quick] if size == QUICK else []
        return [f"experiment={self.experiment}", *self.overrides, *terms.overrides, *smaller]


@dataclass
class PaperExperiment:
    """`quick` is as for a `Design`. `stand_in` says what its own data stand in for, if anything."""

    quick: list[str] = field(default_factory=list)
    stand_in: str = ""


@dataclass
class Paper:
    """What a paper `found`, in a sentence or two, and the experiments that reproduce it."""

    citation: str
    found: str
    experiments: dict[str, PaperExperiment]


def read_designs(names: list[str], options: Options) -> dict[str, Design]:
    """Without `names`, all of them."""
    files = options.groups["scorecard"]
    for name in names:
        if name not in files:
            raise UserError(f"design={name}: there is no such design. {suggest(name, files)}")
    return {name: _read(Path(str(files[name])), Design) for name in names or files}


def read_papers(options: Options) -> dict[str, Paper]:
    return {name: _read(Path(str(file)), Paper) for name, file in options.groups["paper"].items()}


def key_of(word: str) -> str:
    return parse(word).key_or_group


def names_in(word: str) -> list[str]:
    """The values of `key=a`, `key=a,b` or `key=[a,b]`."""
    override = parse(word)
    value: Any = override.value()
    names = unquoted(value.list if override.is_choice_sweep() else value)
    return [str(name) for name in names] if isinstance(names, list) else [str(names)]


def size_in(word: str) -> str:
    if (size := ",".join(names_in(word))) not in SIZES:
        raise UserError(f"size={size}: there is no such size. {suggest(size, SIZES)}")
    return size


def _read(path: Path, schema: type[Declared]) -> Declared:
    try:
        declared: Any = OmegaConf.to_object(OmegaConf.merge(schema, OmegaConf.load(path)))
    except (OmegaConfBaseException, YAMLError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"Cannot read the {schema.__name__.lower()} {path}: {reason}") from None
    return declared
