from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hetbench.components.analyses.naming import job_words
from hetbench.components.analyses.performance.arms import Arm, arms_of
from hetbench.components.analyses.performance.verdicts import verdicts
from hetbench.components.analyses.scores import add_labels
from hetbench.core.component import Fraction, component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import UserError, counted, some
from hetbench.core.inference.intervals import margin
from hetbench.core.plotting import REFERENCE_LINE, color, legend, panels
from hetbench.core.sweep import Finding, Manifest, Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_MOST_ARMS = 8
_MOST_PARAMETERS = 12
_NEEDS = (
    "a generator that declares true parameters, such as transcriptome, and a model that gives "
    "estimates with standard errors, such as cox"
)


@component("analysis", "performance")
class Performance(Analysis):
    """Bias, standard errors, MSE, coverage and power of estimates, with Monte Carlo errors.

    It follows Morris, White and Crowther (2019). It needs a generator with true parameters and a
    model that gives estimates.

    level: of the Wald intervals. Power is the share of them that exclude zero.
    """

    level: Fraction = 0.95

    reads = {"estimates", "scores"}

    def check(self, manifest: Manifest) -> None:
        if not any("estimates" in job.records for job in manifest.jobs):
            raise UserError(
                f"analysis=performance needs {_NEEDS}. No job has both. Try experiment=estimands."
            )

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        arms = list(arms_of(sweep, self.level))
        headline = verdicts(arms)[:_MOST_ARMS]
        if len(arms) > _MOST_ARMS:
            headline.append(f"performance.csv has {counted(len(arms) - _MOST_ARMS, 'more job')}.")
        lacking = [k for k, job in enumerate(sweep.jobs) if "estimates" not in job.records]
        if lacking:
            titles = some((f"({job_words(sweep, job)})" for job in lacking), 3)
            headline.append(f"Left out: {titles}. The measures need {_NEEDS}.")
        tables = [add_labels(_with_cohort(arm), sweep, arm.job) for arm in arms if len(arm.table)]
        shown = [arm for arm in arms if len(arm.usable)][:_MOST_ARMS]
        yield Finding(
            "performance",
            "Bias, coverage and power of the estimates",
            "Each replicate's first fit is compared with the truth, in the data's own units. Bias "
            "is the mean error, coverage the share of intervals that hold the truth, and power "
            "the share that exclude zero; where the truth is zero, that is the type I error. The "
            "lines are 95% Monte Carlo intervals, and each name has its true value. The figure "
            f"shows up to {_MOST_PARAMETERS} parameters and {_MOST_ARMS} jobs.",
            pd.concat(tables, ignore_index=True) if tables else None,
            _figure(shown, self.level) if shown else None,
            headline=headline,
            display="first",
        )


def _with_cohort(arm: Arm) -> "DataFrame":
    return arm.table.assign(train=arm.train)[["train", *arm.table]]


def _figure(arms: list[Arm], level: float) -> "Figure":
    """The parameters that were estimated most often and, among those, the largest."""
    import pandas as pd

    every = pd.concat([arm.table[arm.table["n"] > 0] for arm in arms])
    every = every.assign(size=every["true"].abs()).sort_values(["n", "size"], ascending=False)
    names = list(every["parameter"].unique()[:_MOST_PARAMETERS])
    height = 0.9 + len(names) * (0.14 + 0.06 * len(arms))
    figure, axes = panels(3, height=height, sharey=True)
    for index, arm in enumerate(arms):
        rows = arm.table.set_index("parameter").reindex(names)
        y = np.arange(len(names)) + 0.7 * ((index + 0.5) / len(arms) - 0.5)
        for ax, measure in zip(axes, ("bias", "coverage", "power"), strict=True):
            reach = margin(rows[f"{measure}_mcse"], rows["n"] - 1)
            ends = np.array([rows[measure] - reach, rows[measure] + reach])
            ax.hlines(y, *(ends if measure == "bias" else ends.clip(0, 1)), color(index), lw=1.3)
            ax.scatter(rows[measure], y, 14, color(index), zorder=3, clip_on=False, label=arm.title)
    titles = ("Bias", f"Coverage of {100 * level:g}% intervals", "Power")
    for ax, title, reference in zip(axes, titles, (0, level, 1 - level), strict=True):
        ax.axvline(reference, **REFERENCE_LINE)
        ax.set_xlabel(title)
        if ax is not axes[0]:
            ax.set_xlim(np.clip(ax.get_xlim(), 0, 1))
        ax.grid(False, axis="y")
    true = every.groupby("parameter")["true"].agg(["min", "max"])
    labels = [
        f"{name} = {low:.2g}" if low == high else name
        for name, (low, high) in zip(names, true.loc[names].to_numpy(), strict=True)
    ]
    axes[0].set_yticks(range(len(names)), labels)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    legend(figure)
    return figure
