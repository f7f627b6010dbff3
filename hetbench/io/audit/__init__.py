"""Find what would make a result on real data wrong, and change the analysis so that it is not."""

from contextlib import suppress
from dataclasses import replace

from hetbench.core.cohort import Dataset
from hetbench.core.errors import UserError
from hetbench.io.audit.batches import with_batches_judged
from hetbench.io.audit.duplicates import with_duplicates_grouped
from hetbench.io.audit.scales import on_one_scale

_IGNORED = (
    "The audit found duplicates, mismatched scales or confounded batches, but with "
    "generator.audit=false the data are used as they were read. `hetbench check` has the findings."
)


def audited(dataset: Dataset, act: bool = True) -> Dataset:
    """The data set as it should be analyzed. Each change is one of its `alerts`, which name no
    patient; `details` has the rest. Without `act`, one alert says if anything was found."""
    if dataset.synthetic or not dataset.cohort.x.size:
        return dataset
    if act:
        return with_batches_judged(with_duplicates_grouped(on_one_scale(dataset)))
    with suppress(UserError):
        if audited(dataset).alerts == dataset.alerts:
            return dataset
    return replace(dataset, alerts=(*dataset.alerts, _IGNORED))
