from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.scores import add_labels, leading_metric
from hetbench.components.generators.study_bootstrap.compendium import levels_of
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.job import Job
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.cox_regression import wald_p
from hetbench.numerics.mixed_model import fit_random_slopes

if TYPE_CHECKING:
    from pandas import DataFrame

_FEWEST_REPLICATES = 10


@component("analysis", "covariate_shift")
class CovariateShift(Analysis):
    """A mixed model of how cross-study scores change when a covariate's shares are balanced.

    It pairs jobs that differ only in `generator.balance`. The change in a pair of studies' score
    is regressed on the changes in a covariate level's share in the training study, in the test
    study, and their product, with random effects per replicate.

    metric: by default the sweep's first measure of discrimination.
    """

    metric: str | None = None

    reads = {"scores"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        metric, tables = self.metric or leading_metric(sweep), []
        shares = cache(lambda job: _shares(sweep, job))
        generators = [
            repr(job.config["generator"]) + repr(job.config["data"]) for job in sweep.jobs
        ]
        for after, before in _pairs(sweep.jobs):
            scores = [
                sweep.table("scores", job=job, metric=metric, role="across")
                for job in (after, before)
            ]
            means = [s.groupby(["replicate", "train", "test"])["value"].mean() for s in scores]
            change = (means[0] - means[1]).dropna().reset_index()
            if change["replicate"].nunique() < _FEWEST_REPLICATES:
                continue
            moved = shares(generators.index(generators[after])) - shares(
                generators.index(generators[before])
            )
            for level in moved:
                train, test = (
                    moved[level]
                    .loc[list(zip(change["replicate"], change[side], strict=True))]
                    .to_numpy()
                    for side in ("train", "test")
                )
                table = _regress(change, np.column_stack([train, test, train * test]))
                table.insert(0, "covariate", level)
                tables.append(add_labels(table, sweep, after))
        if tables:
            text = (
                f"The change in {sweep.words.metric(metric)} for a change of 1 in a level's share. "
                "The p-values are Wald's."
            )
            yield Finding(
                "covariate_shift",
                "Covariate shares and cross-study scores",
                text,
                pd.concat(tables, ignore_index=True),
            )


def _pairs(jobs: list[Job]) -> Iterator[tuple[int, int]]:
    def rest(job: Job) -> Any:
        parts = [
            job.config[kind] for kind in ("data", "preprocessor", "model", "validation", "seed")
        ]
        return parts, job.config["generator"] | {"balance": None}

    for after, job in enumerate(jobs):
        for before, other in enumerate(jobs if job.setting("generator.balance") else ()):
            if other.setting("generator.balance") is False and rest(other) == rest(job):
                yield after, before


def _shares(sweep: Sweep, job: int) -> "DataFrame":
    """By replicate and study, the share of each covariate level but the first."""
    import pandas as pd

    source, tables = sweep.source(job), {}
    sample = source.setup.cohort
    levels = pd.get_dummies(
        pd.DataFrame(levels_of(sample), sample.samples).astype("category"),
        prefix_sep="=",
        drop_first=True,
    )
    for replicate in range(sweep.jobs[job].config["replicates"]):
        (cohort,) = source.draw(replicate).train.values()
        tables[replicate] = levels.loc[cohort.samples].groupby(cohort.study).mean()
    return pd.concat(tables).rename(columns=lambda name: name.removesuffix(".0"))


def _regress(change: "DataFrame", x: np.ndarray) -> "DataFrame":
    import pandas as pd

    table = pd.DataFrame({"term": ["training", "test", "training × test"]})
    y = change["value"].to_numpy()
    scale = np.sqrt(np.mean(x**2, axis=0))
    if y.std() == 0 or np.linalg.matrix_rank(x) < 3:
        return table
    try:
        fit = fit_random_slopes(y / y.std(), x / scale, change["replicate"].to_numpy())
    except np.linalg.LinAlgError:
        return table.assign(converged=False)
    estimate, error = fit.coefficients * y.std() / scale, fit.standard_errors * y.std() / scale
    return table.assign(
        estimate=estimate, se=error, p=wald_p(estimate / error), converged=fit.converged
    )
