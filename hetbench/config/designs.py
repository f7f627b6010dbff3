"""The designs of a scorecard: the files in the configuration's folder `scorecard`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from hetbench.config.options import Options
from hetbench.core.errors import UserError, suggest

_GROUP = "scorecard"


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
        smaller = [*self.quick, *terms.quick] if size == "quick" else []
        return [f"experiment={self.experiment}", *self.overrides, *terms.overrides, *smaller]


def read_designs(names: list[str], options: Options) -> dict[str, Design]:
    """Without `names`, all of them."""
    files = options.groups[_GROUP]
    for name in names:
        if name not in files:
            raise UserError(f"design={name}: there is no such design. {suggest(name, files)}")
    return {name: _read(Path(str(files[name]))) for name in names or files}


def _read(path: Path) -> Design:
    try:
        design: Any = OmegaConf.to_object(OmegaConf.merge(Design, OmegaConf.load(path)))
    except (OmegaConfBaseException, YAMLError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"Cannot read the design {path}: {reason}") from None
    return design
