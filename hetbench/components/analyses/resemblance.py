from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from hetbench.components.generators.lookalike import estimation, generator
from hetbench.components.generators.lookalike.clinical import Expectation
from hetbench.components.generators.lookalike.evidence import concordance_in
from hetbench.components.models.clinical import Clinical
from hetbench.core.cohort import TIMED, Cohort, rows_by_label
from hetbench.core.component import Count, component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import FitFailed
from hetbench.core.plotting import color, legend, panels
from hetbench.core.streams import Streams
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.curves import LifeTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_FEATURES = 500
_SHARES = np.linspace(0.005, 0.995, 100)

Curves = dict[tuple[str, str, str], tuple[ndarray, ndarray]]  # by title and axis labels


@component("analysis", "resemblance")
class Resemblance(Analysis):
    """How well `generator=lookalike` imitates the real cohort. For others it does nothing.

    draws: simulated cohorts to compare it with.
    """

    draws: Count = 10

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        source = sweep.source(0)
        if not isinstance(source.generator, generator.Lookalike):
            return
        estimate = source.generator.estimate_for(source.dataset)
        rows, curves = [], []
        for index in range(-1, self.draws):
            cohort = estimation.usable(source.dataset.cohort) if index < 0 else _twin(source, index)
            scores = estimation.as_scores(cohort)
            curves.append(_curves(cohort, scores))
            predicted = (
                estimate.evidence.concordance
                if index < 0
                else estimation.cross_validated(estimate.probe, scores, 1)
            )
            rows.append(
                _facts(cohort, curves[-1])
                | {"Cross-validated C of a penalized regression": predicted}
            )
        real, simulated = pd.Series(rows[0]), pd.DataFrame(rows[1:])
        table = pd.DataFrame(
            {
                "real": real,
                "simulated": simulated.mean(),
                "lowest": simulated.min(),
                "highest": simulated.max(),
            }
        )
        yield Finding(
            "resemblance",
            "How well the simulation matches your data",
            f"Your cohort beside the mean and the range of {self.draws} simulated ones of its "
            "size. The conclusions hold for your data only as far as the two are alike. "
            "Correlations are of ranks within center. The signal's strength is set from the last "
            "row, so a match there is no independent check.",
            table.rename_axis("quantity").reset_index(),
        )
        yield Finding(
            "resemblance_curves",
            "Real and simulated distributions",
            "The black line should look like one of the blue ones.",
            figure=_figure(curves[0], curves[1:]),
            private=True,
        )


def _twin(source: Any, replicate: int) -> Cohort:
    """A simulated cohort with the real one's centers and size, whatever the sweep asked for."""
    likeliest = replace(source.setup, plausible_slopes=())
    draw = generator.Lookalike().draw(likeliest, Streams(source.seed, replicate))
    return draw.train["study"]


def _residuals(cohort: Cohort) -> ndarray:
    """The outcome, less what each center's patients had to expect."""
    residuals = np.empty(len(cohort))
    for rows in rows_by_label(cohort.study).values():
        outcome = cohort.outcome.take(rows)
        own = Expectation.of(outcome).residuals(outcome)[:, 0]
        residuals[rows] = own - own.mean()
    return residuals / max(residuals.std(), 1e-12)


_SPREAD = ("Spread of the features", "Share of features", "Standard deviation")
_CORRELATION = ("Correlation between features", "Share of pairs", "Absolute correlation")
_COMPONENTS = ("Principal components", "Component", "Share of the variance")
_ASSOCIATION = ("Association with the outcome", "Share of features", "Absolute z score")


def _curves(cohort: Cohort, scores: Cohort) -> Curves:
    n, p = scores.x.shape
    some = scores.x[:, np.random.default_rng(0).permutation(p)[:_MOST_FEATURES]]
    correlations = some.T @ some / n
    pairs = np.abs(correlations[np.triu_indices(len(correlations), 1)]) if p > 1 else [0.0]
    variances = np.linalg.eigvalsh(correlations)[::-1][:20] / len(correlations)
    outcome = cohort.outcome
    curves: Curves = {
        _SPREAD: (_SHARES, np.quantile(cohort.x.std(axis=0), _SHARES)),
        _CORRELATION: (_SHARES, np.quantile(pairs, _SHARES)),
        _COMPONENTS: (np.arange(1, len(variances) + 1), variances),
        _ASSOCIATION: (
            _SHARES,
            np.quantile(np.abs(_residuals(cohort) @ scores.x) / n**0.5, _SHARES),
        ),
    }
    if outcome.kind in TIMED:
        table, times = LifeTable(outcome.value, outcome.status), np.quantile(outcome.value, _SHARES)
        if outcome.kind == "survival":
            key, curve = ("Survival", "Time", "Share without the event"), table.survival()
        else:
            key, curve = ("Cumulative incidence", "Time", "Share with the event"), table.incidence()
        curves[key] = times, curve.at(times)
        curves["Follow-up", "Time", "Share not censored"] = times, table.censoring().at(times)
    elif outcome.kind == "continuous":
        curves["Outcome", "Share of patients", "Value"] = (
            _SHARES,
            np.quantile(outcome.value, _SHARES),
        )
    return curves


def _facts(cohort: Cohort, curves: Curves) -> dict[str, float]:
    outcome, facts = cohort.outcome, {}
    if outcome.kind != "continuous":
        facts["Share of patients with the event"] = outcome.event.mean()
    if outcome.kind == "competing":
        facts["Share of patients with a competing event"] = np.mean(outcome.status > 1)
    if outcome.kind != "binary":
        name = "Mean time observed" if outcome.kind in TIMED else "Mean outcome"
        facts[name] = outcome.value.mean()
    if names := cohort.clinical_covariates:
        facts["C of a clinical model in its own patients"] = _clinical_concordance(cohort, names)
    if len(groups := rows_by_label(cohort.study)) > 1:
        within = sum(cohort.x[rows].var(axis=0) * len(cohort.x[rows]) for rows in groups.values())
        total = cohort.x.var(axis=0) * len(cohort)
        facts["Share of a feature's variance between centers"] = np.mean(
            1 - (within + 1e-300) / (total + 1e-300)
        )
    return facts | {
        "Mean standard deviation of a feature": curves[_SPREAD][1].mean(),
        "Mean absolute correlation between features": curves[_CORRELATION][1].mean(),
        "Share of variance in the first component": curves[_COMPONENTS][1][0],
        "Mean absolute z score of a feature and the outcome": curves[_ASSOCIATION][1].mean(),
    }


def _clinical_concordance(cohort: Cohort, names: tuple[str, ...]) -> float:
    try:
        fit = Clinical(covariates=names).fit(cohort, np.random.default_rng(0))
    except FitFailed:
        return np.nan
    return concordance_in(cohort, fit.score(cohort))


def _figure(real: Curves, simulated: list[Curves]) -> "Figure":
    figure, axes = panels(len(real), columns=3 if len(real) > 4 else 2, height=2.5)
    for ax, key in zip(axes, real, strict=True):
        for curves in simulated:
            ax.plot(*curves[key], color=color(0), alpha=0.35, lw=1, label="simulated")
        ax.plot(*real[key], color="k", label="real")
        ax.set(title=key[0], xlabel=key[1], ylabel=key[2])
    legend(figure)
    return figure
