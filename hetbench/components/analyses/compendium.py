from collections.abc import Iterator
from typing import Any

import numpy as np

from hetbench.components.generators.study_bootstrap.compendium import levels_of
from hetbench.components.generators.study_bootstrap.generator import Sources
from hetbench.core.cohort import TIMED
from hetbench.core.component import Count, component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import color, label, legend, panels
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized
from hetbench.numerics.curves import LifeTable

_EVENT_FREE = "Share without the event"


@component("analysis", "compendium")
class Compendium(Analysis):
    """A study bootstrap's sources: covariates, true models, and how well they are copied.

    draws: replicates whose Kaplan-Meier curves are drawn beside the observed ones.
    """

    draws: Count = 12

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        source = sweep.source(0)
        if not isinstance(setup := source.setup, Sources):
            return
        cohort, rows = setup.cohort, []
        levels = levels_of(cohort)
        for name, own in (setup.studies | {"all": np.arange(len(cohort))}).items():
            row = {
                "study": name,
                "patients": len(own),
                "events": int(cohort.outcome.event[own].sum()),
            }
            for covariate, values in levels.items():
                row |= {
                    f"{covariate} = {label(v)}": np.mean(values[own] == v)
                    for v in np.unique(values).tolist()[1:]
                }
            rows.append(row)
        text = (
            "Shares of each level but the first. For a dichotomized covariate, "
            "1 is above its cutoff or median."
        )
        yield Finding("covariates", "The source studies", text, pd.DataFrame(rows))
        if cohort.outcome.kind in TIMED:
            clock = capitalized(sweep.words.key("time"))
            text = (
                "Each true model's mean survival curve, in its own patients and in those of all "
                "studies."
            )
            yield Finding(
                "true_models",
                "Survival under the true models",
                text,
                figure=_true_curves(setup, clock),
                private=True,
            )
            text = (
                "Kaplan-Meier curves of each source study, and of studies simulated from it in "
                "the first job."
            )
            yield Finding(
                "simulated_curves",
                "Simulated and observed survival",
                text,
                figure=self._copies(source, clock),
                private=True,
            )

    def _copies(self, source: Any, clock: str) -> Any:
        setup = source.setup
        figure, axes = panels(len(setup.studies), columns=4, height=2.0, sharey=True)
        by_source = dict(zip(setup.studies, axes, strict=True))
        for replicate in range(self.draws):
            (cohort,) = source.draw(replicate).train.values()
            for study in np.unique(cohort.study):
                own = cohort.study == study
                _kaplan_meier(
                    by_source[cohort.source[own][0]],
                    cohort.outcome.take(own),
                    color(0),
                    0.35,
                    "simulated",
                )
        for name, ax in by_source.items():
            _kaplan_meier(ax, setup.cohort.outcome.take(setup.studies[name]), "k", 1, "observed")
            ax.set_title(name)
        figure.supxlabel(clock, fontsize=9)
        figure.supylabel(_EVENT_FREE, fontsize=9)
        legend(figure)
        return figure


def _kaplan_meier(ax: Any, outcome: Any, shade: str, alpha: float, name: str) -> None:
    """With competing events it is one less the incidence, as the true models' curves are."""
    curve = LifeTable(outcome.value, outcome.status).incidence()
    ax.step(
        np.append(0, curve.times),
        1 - curve.values,
        where="post",
        color=shade,
        alpha=alpha,
        lw=1.1,
        label=name,
    )


def _true_curves(setup: Sources, clock: str) -> Any:
    figure, axes = panels(2, sharey=True)
    for index, (name, own) in enumerate(setup.studies.items()):
        hazard, scores = setup.models.baselines[index].hazard, setup.models.scores[index]
        assert hazard is not None
        for ax, score in zip(axes, (scores[own], scores), strict=True):
            survival = np.exp(-np.outer(hazard.values, np.exp(score))).mean(axis=1)
            ax.step(
                np.append(0, hazard.times), survival, where="post", color=color(index), label=name
            )
    axes[0].set(title="Own patients", ylabel=_EVENT_FREE)
    axes[1].set(title="All patients")
    figure.supxlabel(clock, fontsize=9)
    legend(figure)
    return figure
