from collections.abc import Iterator
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.selections import selections_of
from hetbench.core.component import Fraction, Share, component
from hetbench.core.plotting import label
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.cox_regression import wald_p
from hetbench.numerics.logistic import fit_logistic


@component("analysis", "choice_effects")
class ChoiceEffects:
    """A binomial regression of each feature's inclusion on the swept choices and their pairs.

    threshold: features that reach this frequency in some arm are modelled.
    level: of the tests, before Bonferroni's correction for the number of features.
    """

    threshold: Share = 0.1
    level: Fraction = 0.05

    reads: ClassVar = {"signatures"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        arms = selections_of(sweep)
        shares = pd.DataFrame([arm.frequencies for arm in arms]).fillna(0)
        shares = shares.loc[:, shares.max() >= self.threshold]
        if len(arms) < 2 or shares.empty:
            return
        terms, design = two_way_design([arm.labels for arm in arms])
        trials, tables = np.array([arm.fits for arm in arms]), []
        for feature in shares.max().sort_values(ascending=False).index:
            # Half a count keeps the effect finite when some arm never selects the feature.
            fit = fit_logistic(design, shares[feature].to_numpy() * trials + 0.5, trials + 1)
            p = wald_p(fit.coefficients / fit.standard_errors)
            columns = {
                "term": terms,
                "estimate": fit.coefficients,
                "se": fit.standard_errors,
                "p": p,
            }
            tables.append(pd.DataFrame({"feature": feature} | columns))
        table = pd.concat(tables, ignore_index=True)
        table["significant"] = table["p"] < self.level / shares.shape[1]
        signs = np.sign(table["estimate"]) * table["significant"]
        counts = table.assign(lowers=signs < 0, raises=signs > 0).groupby("term", sort=False)
        yield Finding(
            "choice_effect_counts",
            "Effects of the modelling choices on inclusion",
            f"Of {shares.shape[1]} features, how many each choice significantly lowers or raises, "
            "after Bonferroni's correction. The tests concern these patients' resamples: with "
            "enough resamples any difference is significant.",
            counts[["lowers", "raises"]].sum().iloc[1:].reset_index(),
        )
        text = "Log odds ratios against the first option of each choice."
        yield Finding("choice_effects", "The regression for each feature", text, table)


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
