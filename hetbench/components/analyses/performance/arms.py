"""One fit per replicate, and how well those fits estimate each parameter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.naming import job_words
from hetbench.core.inference.performance import performance
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Arm:
    """A job's fits to one of its training cohorts."""

    job: int
    train: str
    title: str
    attempts: int  # one per replicate
    records: "DataFrame"  # of those that gave a fit
    level: float

    @cached_property
    def usable(self) -> "DataFrame":
        return self.records[np.isfinite(self.records["estimate"])]

    @cached_property
    def unfitted(self) -> int:
        return self.attempts - self.records["replicate"].nunique()

    @property
    def failures(self) -> int:
        """Replicates without a fit, or whose fit has none of the estimates that it should have."""
        rows = self.records[self.records["parameter"] != ""]
        given = np.isfinite(rows["estimate"]) | rows["other_units"]
        return self.unfitted + int((~given.groupby(rows["replicate"]).any()).sum())

    @cached_property
    def table(self) -> "DataFrame":
        """A row for each parameter that was in at least one fit."""
        import pandas as pd

        named = self.records[self.records["parameter"] != ""]
        groups = named.groupby("parameter", sort=False)
        return pd.DataFrame([{"parameter": name} | self._row(rows) for name, rows in groups])

    def _row(self, rows: "DataFrame") -> dict[str, Any]:
        estimates, errors, true = (
            rows[column].to_numpy() for column in ("estimate", "standard_error", "true")
        )
        usable, other_units = np.isfinite(estimates), int(rows["other_units"].sum())
        row = {
            "true": true[0] if np.ptp(true) == 0 else true.mean(),
            "n": int(usable.sum()),
            "n_failed": self.unfitted + int((~usable).sum()) - other_units,
            "n_left_out": self.attempts - self.unfitted - len(rows),
            "n_other_units": other_units,
        }
        measures = performance(estimates[usable], errors[usable], true[usable], self.level)
        for name, measure in measures.items():
            row |= {name: measure.value, f"{name}_mcse": measure.mcse}
        return row | {"samples": rows["samples"].mean()}


def arms_of(sweep: Sweep, level: float) -> Iterator[Arm]:
    """Only a replicate's first fit counts, since its other fits share patients with it."""
    import pandas as pd

    recorded = dict(sweep.by_job("estimates"))
    columns = ["replicate", "split", "parameter", "estimate", "standard_error", "true"]
    nothing = pd.DataFrame(columns=columns, dtype=float).assign(other_units=False)
    for job, scores in sweep.by_job("scores", ["train", "replicate", "split"]):
        if "estimates" not in sweep.jobs[job].records:
            continue
        cohorts = scores.groupby("train", sort=False)
        for train, own in cohorts:
            firsts = own.groupby("replicate", as_index=False)["split"].min()
            records = recorded.get(job, nothing).merge(firsts)
            title = job_words(sweep, job) + (f", trained on {train}" if len(cohorts) > 1 else "")
            yield Arm(job, str(train), title, len(firsts), records, level)
