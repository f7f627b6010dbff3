from collections.abc import Iterator

import numpy as np

from hetbench.components.analyses.naming import panel_title
from hetbench.components.analyses.selections import Selections, selections_of
from hetbench.components.analyses.stability_answers import STABLE, stability_answers
from hetbench.core.component import Share, component
from hetbench.core.contracts import Analysis
from hetbench.core.plotting import heat_map, panels
from hetbench.core.sweep import Finding, Sweep

_MOST_SHOWN = 40
_MOST_ARMS = 24


@component("analysis", "inclusion")
class Inclusion(Analysis):
    """How often each feature is selected across resamples, and how stable the signature is.

    threshold: features that reach this frequency in some arm are shown side by side.
    """

    threshold: Share = 0.2

    reads = {"signatures"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        if not (arms := selections_of(sweep)):
            return
        tables = []
        for arm in arms:
            shares = arm.frequencies
            columns = {"feature": shares.index, "frequency": shares.to_numpy()}
            columns["mcse"] = arm.errors.to_numpy()
            tables.append(pd.DataFrame(arm.labels | columns))
        stability = pd.DataFrame([arm.labels | _stability(sweep, arm) for arm in arms])
        wide = pd.DataFrame({arm.name or "frequency": arm.frequencies for arm in arms}).fillna(0)
        wide = wide.assign(min=wide.min(axis=1), max=wide.max(axis=1)).sort_values(
            "max", ascending=False
        )
        wide = wide.head(max(int(np.sum(wide["max"] >= self.threshold)), 5))
        if len(shown := wide.head(_MOST_SHOWN).drop(columns=["min", "max"])):
            drawn = shown.T.head(_MOST_ARMS).rename(index=lambda name: panel_title(name, 52))
            figure, (ax,) = panels(height=1.0 + 0.33 * len(drawn), width=9.5)
            cell = "{:.2f}" if len(shown) <= 16 else ""
            heat_map(ax, drawn, "Blues", 0, 1, cell, bar="Share of the resamples")
            text = (
                f"Features selected in at least {self.threshold:.0%} of the resamples of some arm, "
                "or else the top five. A ranked list is cut to the mean size of the matching "
                "multivariable signature."
            )
            if len(wide) > len(shown) or len(arms) > _MOST_ARMS:
                text += " The figure has the first of them, and the table all."
            yield Finding(
                "inclusion_by_arm",
                "Inclusion frequencies",
                text,
                wide.reset_index(names="feature"),
                figure,
                display="first",
            )
        text = (
            "Every feature that was ever selected. The error says how far another seed would move "
            "its frequency. For real patients it covers only their resampling. In a simulation it "
            "covers the drawing of cohorts too, and needs at least two replicates."
        )
        yield Finding(
            "inclusion", "All inclusion frequencies", text, pd.concat(tables, ignore_index=True)
        )
        yield Finding(
            "stability",
            "Stability of the signatures",
            "Nogueira's index is 1 for identical signatures and 0 for random ones. Stable "
            "features are selected at least 60% of the time; stability selection (Meinshausen and "
            "Bühlmann 2010) bounds the expected number of false ones among them. The bound holds "
            "for half-samples and exchangeable noise features, and is blank for other resampling.",
            stability,
            headline=stability_answers(arms, stability, sweep.words),
        )


def nogueira(frequencies: np.ndarray, fits: int, features: int) -> float:
    """The stability index of Nogueira, Sechidis and Brown (2018)."""
    share = frequencies.sum() / features
    if fits < 2 or not 0 < share < 1:
        return np.nan
    variance = np.sum(frequencies * (1 - frequencies)) * fits / (fits - 1) / features
    return float(1 - variance / (share * (1 - share)))


def _stability(sweep: Sweep, arm: Selections) -> dict[str, float]:
    job, shares = sweep.jobs[arm.job], arm.frequencies.to_numpy()
    halves = job.setting("validation.fraction") == 0.5
    return {
        "resamples": arm.fits,
        "mean_size": arm.size,
        "nogueira": nogueira(shares, arm.fits, job.features),
        "stable": int(np.sum(shares >= STABLE)),
        "false_selections_bound": arm.size**2 / ((2 * STABLE - 1) * job.features)
        if halves
        else np.nan,
    }
