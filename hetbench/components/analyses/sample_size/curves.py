"""How the chance of meeting the goal grows with the number of patients, as tables and a figure."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.sample_size.search import CONFIRMATION, Search, Searches, Trial
from hetbench.core.errors import counted
from hetbench.core.plotting import color, legend, panels, swept_log_axis
from hetbench.core.sweep import Finding
from hetbench.core.words import Words, capitalized
from hetbench.numerics.crossing import wilson_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def curve_findings(searches: Searches, chance: float, words: Words) -> Iterator[Finding]:
    caption = (
        "Each dot is the share of simulated studies that met the goal, with its 95% interval. "
        "The dashed line is the chance asked for."
    )
    if any(search.confirmations for search in searches.values()):
        caption += " Stars are confirmations on fresh seeds."
    yield Finding(
        "sample_size_curves",
        "Chance of meeting the goal",
        caption,
        _table(searches, lambda search: map(_trial_row, search.trials)),
        _figure(searches, chance, words),
        display="first",
    )
    yield Finding(
        "sample_size_by_centers",
        "Patients needed for each number of centers",
        "Read off the curves, with 95% intervals. Where these overlap, the simulation does not "
        "favor either design, and the more practical one will do.",
        _table(searches, _needs_by_centers),
    )


def _figure(searches: Searches, chance: float, words: Words) -> "Figure":
    figure, axes = panels(len(searches), height=3.4, sharey=True)
    for ax, (case, search) in zip(axes, searches.items(), strict=True):
        for position, (centers, trials) in enumerate(search.by_centers.items()):
            name = counted(centers, "center") if centers else "as observed"
            shade = color(position)
            swept = [trial for trial in trials if trial.job.purpose != CONFIRMATION]
            ax.plot(
                [t.n for t in swept], [t.chance for t in swept], "o-", c=shade, ms=3, label=name
            )
            for trial in trials:
                ends = wilson_interval(trial.met.sum(), len(trial.met))
                ax.vlines(trial.n, *ends, shade, lw=1, alpha=0.5)
                if trial not in swept:
                    ax.plot(trial.n, trial.chance, "*", c=shade, mec="k", mew=0.5, ms=12)
        ax.axhline(chance, color="#555555", ls="--", lw=0.9)
        ax.set(title=prefix(case, words).rstrip(": "), xlabel="Patients", ylim=(-0.03, 1.03))
        swept_log_axis(ax, [t.n for t in search.trials if t.job.purpose != CONFIRMATION])
    axes[0].set_ylabel("Chance of meeting the goal")
    legend(figure)
    return figure


def prefix(case: tuple[Any, ...], words: Words) -> str:
    return f"{capitalized(words.arm(dict(case)))}: " if case else ""


def chance_of(trial: Trial) -> dict[str, float]:
    low, high = wilson_interval(trial.met.sum(), len(trial.met))
    return {"chance": trial.chance, "chance_low": low, "chance_high": high}


def _trial_row(trial: Trial) -> dict[str, Any]:
    stage = trial.job.purpose or "search"
    design = {"centers": trial.centers, "patients": trial.n}
    return design | {"stage": stage, "studies": len(trial.met)} | chance_of(trial)


def _size(search: Search, centers: int | None, n: float) -> str:
    trials = search.by_centers[centers]
    if 0 < n < math.inf:
        return f"{n:,.0f}"
    return f"over {trials[-1].n:,}" if n else f"{trials[0].n:,} or fewer"


def patient_range(search: Search, centers: int | None, low: float, high: float) -> str:
    if low == high or (low > 0 and high < math.inf):
        return " to ".join(dict.fromkeys(_size(search, centers, n) for n in (low, high)))
    if high < math.inf:
        return f"{high:,.0f} or fewer"
    return f"{low:,.0f} or more" if low else "an uncertain number of"


def _needs_by_centers(search: Search) -> Iterator[dict[str, Any]]:
    for centers in search.by_centers:
        yield {
            "centers": centers,
            "patients": _size(search, centers, search.needed(centers)),
            "95% interval": patient_range(search, centers, *search.interval(centers)),
        }


def _table(searches: Searches, rows_of: Any) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame([dict(case) | row for case, s in searches.items() for row in rows_of(s)])
