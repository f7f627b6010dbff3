from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.selections import Selections, selections_of
from hetbench.core.cohort import Cohort
from hetbench.core.component import Fraction, Share, component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import color, heat_map, legend, panels
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_FEATURES = 30


@component("analysis", "joint_selection")
class JointSelection(Analysis):
    """Which features are selected together or instead of each other, and samples that may be why.

    It looks at the sweep's first arm. A feature that keeps others out may owe its place to a few
    extreme samples, which are listed as outlier candidates.

    threshold: the inclusion frequency from which a feature is considered.
    odds_ratio: a feature excludes another if the odds ratio of their selection is below this.
    """

    threshold: Share = 0.1
    odds_ratio: Fraction = 0.5

    reads = {"signatures"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        arm = next(iter(selections_of(sweep)), None)
        shares = arm.frequencies if arm else pd.Series()
        names = shares[shares >= self.threshold].index[:_MOST_FEATURES].tolist()
        if arm is None or len(names) < 2:
            return
        odds = log_odds_ratios(arm.indicators(names))
        # The leading eigenvector puts features that come together side by side.
        order = np.argsort(np.linalg.eigh(odds)[1][:, -1])
        matrix = pd.DataFrame(odds, names, names).iloc[order, order]
        figure, (ax,) = panels(height=2 + 0.17 * len(names), width=4 + 0.17 * len(names))
        heat_map(
            ax, matrix.mask(np.eye(len(names), dtype=bool)), "RdBu_r", -2, 2, bar="log odds ratio"
        )
        pairs = (
            np.exp(matrix)
            .stack()
            .rename_axis(["first", "second"])
            .rename("odds_ratio")
            .reset_index()
        )
        yield Finding(
            "joint_selection",
            "Joint selection",
            f"Features selected at least {self.threshold:.0%} of the time "
            f"({arm.name or 'the only arm'}). Red pairs come together; blue ones replace each "
            "other. Half a count is added to each cell.",
            pairs[pairs["first"] < pairs["second"]],
            figure,
        )
        excluders = matrix.index[matrix.min() < np.log(self.odds_ratio)].tolist()
        if excluders and sweep.jobs[arm.job].observed:
            yield self._outliers(sweep, arm, matrix, excluders)

    def _outliers(
        self, sweep: Sweep, arm: Selections, odds: "DataFrame", excluders: list[str]
    ) -> Finding:
        import pandas as pd

        cohort = next(iter(sweep.draw(arm.job).train.values()))
        z = np.abs(_standardized(cohort, excluders))
        rows = np.argsort(-z.max(axis=1))[:10]
        table = pd.DataFrame(
            {
                "sample": cohort.samples[rows],
                "feature": np.array(excluders)[z[rows].argmax(axis=1)],
                "standard_deviations": z[rows].max(axis=1),
                "outcome": cohort.outcome.value[rows],
                "status": cohort.outcome.status[rows],
            }
        )
        pairs: dict[frozenset[str], tuple[str, str]] = {}
        for name in sorted(excluders, key=lambda name: -z[:, excluders.index(name)].max()):
            pair = name, str(odds[name].drop(name).idxmin())
            pairs.setdefault(frozenset(pair), pair)
        shown = list(pairs.values())[:3]
        figure, axes = panels(len(shown))
        for ax, (name, rival) in zip(axes, shown, strict=True):
            x, y = _standardized(cohort, [name, rival]).T
            for status, kind in enumerate(("no event", "event", "competing event")):
                if (own := np.minimum(cohort.outcome.status, 2) == status).any():
                    ax.scatter(
                        x[own], y[own], 12, ("#bbbbbb", color(1), color(0))[status], label=kind
                    )
            ax.scatter(
                x[rows[:3]],
                y[rows[:3]],
                90,
                "none",
                marker="^",
                edgecolors="k",
                label="leading candidates",
            )
            ax.set(xlabel=name, ylabel=rival)
        legend(figure)
        text = (
            "Standardized features that keep others out, each against the one it most excludes. "
            "Some samples always lead the list: judge them by how far out they lie."
        )
        return Finding(
            "outlier_candidates", "Outlier candidates", text, table, figure, private=True
        )


def log_odds_ratios(chosen: ndarray) -> ndarray:
    """Between the columns of a 0/1 matrix, with a zero diagonal."""
    both, only, neither = chosen.T @ chosen, chosen.T @ (1 - chosen), (1 - chosen).T @ (1 - chosen)
    odds = np.log((both + 0.5) * (neither + 0.5) / ((only + 0.5) * (only.T + 0.5)))
    np.fill_diagonal(odds, 0)
    return odds


def _standardized(cohort: Cohort, names: list[str]) -> ndarray:
    x = cohort.x[:, cohort.locate(np.array(names))]
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)
