"""Load each data set and set up each generator once."""

from dataclasses import dataclass, replace
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from hetbench.core.cohort import Dataset, Draw
from hetbench.core.component import name_of
from hetbench.core.errors import SettingError, UserError, collecting_notes
from hetbench.core.registry import Registry
from hetbench.core.streams import Streams
from hetbench.core.sweep import Job
from hetbench.engine.recipe import identity, needs, require_complete
from hetbench.io.audit import audited


@dataclass(eq=False)
class Source:
    """A generator, ready to draw."""

    generator: Any
    setup: Any
    seed: int
    digest: str  # of the data's contents
    dataset: Dataset | None = None
    remarks: tuple[str, ...] = ()
    cells: int = 0  # of one training matrix

    @property
    def family(self) -> tuple[Any, ...]:
        """Equal for sources with the same training cohorts, whose fits are then shared."""
        return (
            self.digest,
            self.seed,
            identity(getattr(self.generator, "training_part", self.generator)),
        )

    def draw(self, replicate: int) -> Draw:
        return self.generator.draw(self.setup, Streams(self.seed, replicate))


class Sources:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.loaded: dict[tuple[str, bool], tuple[Dataset | None, str]] = {}
        self._prepared: dict[tuple[Any, ...], Source] = {}

    def key(self, job: Job) -> tuple[Any, ...]:
        """Equal for jobs that meet the same draws."""
        return (*map(identity, self._components(job)), job.config["seed"])

    def dataset(self, data: Any, audit: bool = True) -> tuple[Dataset | None, str]:
        """What a data component loads, after the audit, and a digest of its contents."""
        if (key := (identity(data), audit)) not in self.loaded:
            self.loaded[key] = _load(data, audit)
        return self.loaded[key]

    def of(self, job: Job) -> Source:
        (data, generator), key = self._components(job), self.key(job)
        if key not in self._prepared:
            loaded = self.dataset(data, getattr(generator, "audit", True))
            self._prepared[key] = _prepare(generator, *loaded, seed=key[2])
        if job.data_digest not in ("", self._prepared[key].digest):
            raise UserError("the data have changed since this sweep was run; run it again")
        return self._prepared[key]

    def _components(self, job: Job) -> tuple[Any, Any]:
        data = self._registry.build("data", job.config["data"], "data")
        generator = self._registry.build("generator", job.config["generator"], "generator")
        given, name = name_of(data) != "none", name_of(generator)
        if needs(generator, "data") and not given:
            raise UserError(f"generator={name} needs a cohort. Add data=files data.path=FOLDER.")
        if given and not needs(generator, "data"):
            raise UserError(
                f"generator={name} simulates its own samples and would ignore "
                f"data={name_of(data)}. To study that cohort, add experiment=evaluate."
            )
        return data, generator


def _load(data: Any, audit: bool) -> tuple[Dataset | None, str]:
    try:
        dataset = data.load()
    except SettingError as error:
        raise error.under("data") from None
    dataset = dataset and audited(dataset, act=audit)
    told = dataset and replace(dataset, source="", remarks=(), details=(), alerts=())
    return dataset, joblib.hash(told)


def _prepare(generator: Any, data: Dataset | None, digest: str, seed: int) -> Source:
    if data is not None and not len(data.cohort.features):
        raise UserError(
            f"{data.name} describes {len(data.cohort):,} samples, but no features were found. Put "
            "their table in the same folder, and name that folder with data.path=..."
        )
    takes_gaps = getattr(generator, "observed", False) or getattr(generator, "imputes", False)
    if data is not None and not takes_gaps:
        require_complete(
            data.cohort, f"generator={name_of(generator)} needs complete data: fill it in."
        )
    try:
        # More BLAS threads would change the last bits.
        with collecting_notes() as remarks, threadpool_limits(1):
            setup = generator.setup(data, Streams(seed, -1)("setup"))
    except SettingError as error:
        raise error.under("generator") from None
    if hasattr(generator, "inputs"):
        digest += joblib.hash(generator.inputs(setup))
    return Source(generator, setup, seed, digest, data, tuple(remarks))
