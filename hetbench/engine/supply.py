"""Load each data set and set up each generator once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hetbench.core.checking import first_gap
from hetbench.core.cohort import Dataset, Draw
from hetbench.core.contracts import Data, Generator
from hetbench.core.effort import LARGE
from hetbench.core.errors import SettingError, UserError, collecting_notes
from hetbench.core.fingerprint import fingerprint
from hetbench.core.inference.halves import Halved
from hetbench.core.streams import Streams
from hetbench.core.workflow import Workflow
from hetbench.engine.threads import one_thread
from hetbench.io.settings import Settings


@dataclass(frozen=True, eq=False)
class Source:
    """A generator, set up on its data and ready to draw."""

    key: str  # equal for sources that make the same draws
    family: str  # equal for those with the same training cohorts, whose fits are then shared
    generator: Generator
    setup: Any
    seed: int
    digest: str  # of the data's contents
    dataset: Dataset | None = None
    file_name: str | None = None  # the data set's name, if it is only that of a file
    remarks: tuple[str, ...] = ()
    is_large: bool = False

    def streams(self, replicate: int) -> Streams:
        return Streams(self.seed, replicate, self.file_name)

    def draw(self, replicate: int) -> Draw:
        return self.generator.draw(self.setup, self.streams(replicate))

    @cached_property
    def halved(self) -> "Source":
        """For an observed cohort: the source whose replicates are halves of its patients."""
        generator = Halved(whole=self.generator)
        key, family = (fingerprint((own, Halved)) for own in (self.key, self.family))
        return replace(self, key=key, family=family, generator=generator, dataset=None)


class Sources:
    def __init__(self) -> None:
        self._loaded: dict[tuple[str, bool], tuple[Dataset | None, str]] = {}
        self._prepared: dict[tuple[str, str], Source] = {}
        self._tables: dict[int, Any] = {}  # kept, so that no other object gets one's id

    @property
    def datasets(self) -> list[Dataset]:
        return [dataset for dataset, _ in self._loaded.values() if dataset is not None]

    def dataset(self, data: Data | None, audit: bool = True) -> tuple[Dataset | None, str]:
        """What a data component loads, after the audit, and a digest of its contents."""
        if (key := (self._key_of(data), audit)) not in self._loaded:
            try:
                dataset = data.load() if data else None
            except SettingError as error:
                raise error.under("data") from None
            if dataset is not None:
                from hetbench.io.audit import audited  # slow to import, and workers never audit

                dataset = audited(dataset, act=audit)
            self._loaded[key] = dataset, fingerprint(dataset and _contents(dataset))
        return self._loaded[key]

    def _key_of(self, data: Data | None) -> str:
        """Tables given in Python count by their identity, to spare hashing them for every job."""
        if isinstance(data, Settings) and data.tables is not None:
            self._tables[id(data.tables)] = data.tables
            data = replace(data, tables=id(data.tables))
        return fingerprint(data)

    def of(self, workflow: Workflow) -> Source:
        dataset, digest = self.dataset(workflow.data, workflow.generator.audit)
        key = digest, fingerprint((workflow.generator, workflow.seed))
        if key not in self._prepared:
            self._prepared[key] = _prepare(workflow, dataset, digest)
        return self._prepared[key]


def _contents(dataset: Dataset) -> list[Any]:
    """Only values that can affect a score, so that a later version finds the same digest."""
    cohort = dataset.cohort
    samples = vars(cohort) | {"labels": cohort.labels and vars(cohort.labels)}
    return [
        dataset.name,
        {name: value for name, value in samples.items() if value is not None},
        {name: vars(outcome) for name, outcome in dataset.endpoints.items()},
        dataset.outliers,
        dict(dataset.coefficients),
    ]


def _prepare(workflow: Workflow, data: Dataset | None, digest: str) -> Source:
    generator, seed = workflow.generator, workflow.seed
    if data is not None and not len(data.cohort.features):
        raise UserError(
            f"{data.name} describes {len(data.cohort):,} samples, but no features were found. Put "
            "their table in the same folder, and name that folder with data.path=..."
        )
    if data and not (generator.observed or generator.imputes) and (gap := first_gap(data.cohort)):
        raise UserError(
            f"{gap} generator={generator.component_name} needs complete data: fill it in. "
            "Or drop such features with data.missing=drop_features."
        )
    try:
        with collecting_notes() as remarks, one_thread():
            setup = generator.setup(data, Streams(seed, -1)("setup"))
    except SettingError as error:
        raise error.under("generator") from None
    if (inputs := generator.inputs(setup)) is not None:
        digest = fingerprint((digest, inputs))
    file_name = data.name if data and workflow.data and workflow.data.named_after_files else None
    return Source(
        key=fingerprint((digest, seed, file_name, generator)),
        family=fingerprint((digest, seed, file_name, generator.training_part)),
        generator=generator,
        setup=setup,
        seed=seed,
        digest=digest,
        dataset=data,
        file_name=file_name,
        remarks=tuple(remarks),
        is_large=data is not None and data.cohort.x.size > LARGE,
    )
