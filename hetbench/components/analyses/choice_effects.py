from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.selections import Selections, selections_of
from hetbench.core.component import Fraction, Share, component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import label
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.cox_regression import wald_p
from hetbench.numerics.logistic import Fit, fit_logistic

_MOST_GROUPS = 40


@component("analysis", "choice_effects")
class ChoiceEffects(Analysis):
    """A binomial regression of each feature's inclusion on the swept choices and their pairs.

    threshold: features that reach this frequency in some arm are modelled.
    level: of the tests, before Bonferroni's correction for the number of features.
    """

    threshold: Share = 0.1
    level: Fraction = 0.05

    reads = {"signatures"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        arms = selections_of(sweep)
        shares = pd.DataFrame([arm.frequencies for arm in arms]).fillna(0)
        shares = shares.loc[:, shares.max() >= self.threshold]
        if len(arms) < 2 or shares.empty:
            return
        terms, design = two_way_design([arm.labels for arm in arms])
        groups = _groups_of_cohorts(arms)
        trials, tables = _totals(groups, [np.ones(arm.fits) for arm in arms]), []
        for feature in shares.max().sort_values(ascending=False).index:
            counts = _totals(groups, [arm.indicators([feature])[:, 0] for arm in arms])
            columns = {"feature": feature, "term": terms} | effects(design, counts, trials)
            tables.append(pd.DataFrame(columns))
        table = pd.concat(tables, ignore_index=True)
        table["significant"] = table["p"] < self.level / shares.shape[1]
        signs = np.sign(table["estimate"]) * table["significant"]
        by_term = table.assign(lowers=signs < 0, raises=signs > 0).groupby("term", sort=False)
        yield Finding(
            "choice_effect_counts",
            "Effects of the modelling choices on inclusion",
            f"Of {shares.shape[1]} features, how many each choice significantly lowers or raises, "
            "after Bonferroni's correction. The tests concern the simulated population or, with "
            "one cohort, its resamples: with enough of either, any difference is significant.",
            by_term[["lowers", "raises"]].sum().iloc[1:].reset_index(),
        )
        text = "Log odds ratios against the first option of each choice."
        yield Finding("choice_effects", "The regression for each feature", text, table)


def effects(design: ndarray, counts: ndarray, trials: ndarray) -> dict[str, ndarray]:
    """`counts` and `trials` have shape (groups of cohorts, arms).

    Resamples of one cohort are not independent, so with several groups the errors come from
    leaving out each in turn (the jackknife). They are never smaller than the binomial ones.
    """
    from scipy.special import stdtr

    def fit_to(successes: ndarray, total: ndarray) -> Fit:
        # Half a count keeps the effect finite when some arm never selects the feature.
        return fit_logistic(design, successes + 0.5, total + 1)

    successes, total = counts.sum(axis=0), trials.sum(axis=0)
    estimate, error, _ = fit_to(successes, total)
    p = wald_p(estimate / error)
    if degrees := len(counts) - 1:
        without = [fit.coefficients for fit in map(fit_to, successes - counts, total - trials)]
        error = np.maximum(error, np.sqrt(degrees * np.var(without, axis=0)))
        p = 2 * stdtr(degrees, -np.abs(estimate / error))
    return {"estimate": estimate, "se": error, "p": p}


def _groups_of_cohorts(arms: list[Selections]) -> list[ndarray]:
    """The group of each arm's resamples. All those of real patients form one."""
    return [arm.replicate % (_MOST_GROUPS if arm.simulated else 1) for arm in arms]


def _totals(groups: list[ndarray], values: list[ndarray]) -> ndarray:
    count = max(own.max() for own in groups) + 1
    return np.column_stack([np.bincount(g, v, count) for g, v in zip(groups, values, strict=True)])


def two_way_design(rows: list[dict[str, Any]]) -> tuple[list[str], ndarray]:
    """An intercept, main effects and pairwise interactions, without those that add nothing."""
    mains = [
        (key, f"{key.split('.')[-1]}={level}", np.array([label(row[key]) == level for row in rows]))
        for key in rows[0]
        for level in list(dict.fromkeys(label(row[key]) for row in rows))[1:]
    ]
    pairs = [
        ("", f"{a[1]} × {b[1]}", a[2] & b[2]) for a, b in combinations(mains, 2) if a[0] != b[0]
    ]
    terms, design = ["intercept"], np.ones((len(rows), 1))
    for _, term, column in mains + pairs:
        if np.linalg.matrix_rank(wider := np.column_stack([design, column])) > len(terms):
            terms, design = [*terms, term], wider
    return terms, design
