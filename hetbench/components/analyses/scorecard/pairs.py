"""The method against each baseline: replicate by replicate, in each condition and over them all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.verdicts import fit_record
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

# The estimator by which a validation is judged.
_YARDSTICK = "external"


@dataclass(frozen=True, eq=False)
class Entry:
    """The method or a baseline, in one design. The columns of its `scores` are by metric and
    condition; it has none if nothing was scored."""

    design: str
    side: str
    name: str
    scores: Estimates | None
    failed: float  # the share of its fits
    seconds_per_fit: float

    @property
    def metrics(self) -> list[str]:
        return [] if self.scores is None else list(self.scores.replicates.columns.unique("metric"))


def read_entries(
    sweep: Sweep, compared: str, estimators: Mapping[str, Sequence[str]]
) -> Iterator[Entry]:
    """Each estimator of a validation is an entry of its own, whose scores are its errors."""
    import pandas as pd

    # A curve counts by its mean over its times.
    arm = ["estimator"] if compared == "validation" else ["estimator", "train", "test"]
    scores = read_estimates(sweep, "replicates", partial(by_replicate, quantity=[*arm, "metric"]))
    jobs = pd.DataFrame([job.labels for job in sweep.jobs]).join(fit_record(sweep))
    joined = {}
    for key, own in jobs.groupby(["design", "side", "entry"], sort=False):
        parts = {own["condition"][job]: scores[job] for job in own.index if job in scores}
        joined[key] = Estimates.joined(parts, "condition") if parts else None
    for (design, side, name), own in jobs.groupby(["design", "side", "entry"], sort=False):
        found, wanted = joined[design, side, name], estimators.get(design)
        named = {name: found}
        if found is not None and compared == "validation":
            yardstick = joined[design, "baseline", _YARDSTICK]
            named = dict(_errors(name, found, yardstick, wanted if side == "baseline" else None))
        elif found is not None and wanted:
            named = {name: found.reshaped(partial(_only, "estimator", wanted))}
        failed, seconds = own["failed"].sum() / own["fits"].sum(), own["seconds_per_fit"].mean()
        yield from (Entry(design, side, *item, failed, seconds) for item in named.items())


def _errors(
    name: str, scores: Estimates, yardstick: Any, wanted: Sequence[str] | None
) -> Iterator[tuple[str, Estimates | None]]:
    """How far each estimate is from the external score of the model that was fitted to everyone."""
    estimators = scores.replicates.columns.unique("estimator")
    external = yardstick.reshaped(partial(_of_estimator, _YARDSTICK))
    for estimator in estimators:
        if wanted is None or estimator in wanted:
            errors = scores.reshaped(partial(_of_estimator, estimator)) - external
            yield f"{name} {estimator}" if len(estimators) > 1 else name, errors.reshaped(abs)


def _of_estimator(name: str, table: "DataFrame") -> "DataFrame":
    return _only("estimator", [name], table).droplevel("estimator", axis=1)


def _only(level: str, values: Sequence[str], table: "DataFrame") -> "DataFrame":
    return table.loc[:, table.columns.get_level_values(level).isin(values)]


def compare(method: Entry, baseline: Entry, metric: str) -> tuple[dict[str, Any], "DataFrame"]:
    """The method minus the baseline: over all conditions, and in each."""
    assert method.scores is not None
    assert baseline.scores is not None
    own = method.scores.reshaped(partial(_only, "metric", [metric]))
    gaps = own - baseline.scores
    # Both means are over the replicates and conditions in which both have a score.
    paired = own.replicates.reindex_like(gaps.replicates).where(gaps.replicates.notna())
    overall = gaps.reshaped(_mean_of_columns).table().to_dict("records")[0]
    overall["score"] = paired.mean(axis=1).mean()
    return overall, gaps.table().assign(score=paired.mean()).reset_index()


def _mean_of_columns(table: "DataFrame") -> "DataFrame":
    return table.mean(axis=1).to_frame()
