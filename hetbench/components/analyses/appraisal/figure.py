import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.appraisal.evidence import Contender, Yardstick
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.scales import Scale
from hetbench.core.plotting import REFERENCE_LINE, color, label_rows, legend, panels
from hetbench.core.words import capitalized

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 16


def score_figure(rows: dict[str, Contender], yardstick: Yardstick, scale: Scale) -> "Figure":
    """Each row's score beside the clinical model's and, in a second panel, their difference."""
    shown = list(rows.values())[:MOST_ROWS]
    paired = any(own.lead for own in shown)
    figure, axes = panels(1 + paired, height=0.6 + 0.38 * len(shown), width=9, sharey=True)
    shift = 0.14 if paired else 0
    name = shown[0].name if len({own.name for own in shown}) == 1 else "the model"
    _draw(axes[0], [own.score for own in shown], -shift, color(0), "o", name)
    if yardstick.chance is not None:
        axes[0].axvline(yardstick.chance, ls=":", label="chance", **REFERENCE_LINE)
    if paired:
        _draw(axes[0], [own.clinical for own in shown], shift, color(1), "s", "clinical model")
        _draw(axes[1], [own.lead for own in shown], 0, color(6), "D")
        axes[1].axvline(0, **REFERENCE_LINE)
        side = "right" if yardstick.sign > 0 else "left"
        axes[1].set_xlabel(f"Difference from the clinical model ({side} is better)")
    labels = [textwrap.fill(capitalized(label), 38) for label in list(rows)[:MOST_ROWS]]
    label_rows(axes[0], labels)
    axes[0].set_xlim(np.clip(axes[0].get_xlim(), *scale))
    axes[0].set_xlabel(capitalized(yardstick.name))
    legend(figure)
    return figure


def _draw(
    ax: Any, claims: list[Claim | None], shift: float, shade: str, marker: str, label: str = ""
) -> None:
    estimate, low, high = np.transpose([(claim or Claim())[:3] for claim in claims])
    y = np.arange(len(claims)) + shift
    ax.hlines(y, low, high, shade)
    ax.plot(estimate, y, marker, color=shade, ms=5, label=label or None, clip_on=False)
    ax.grid(False, axis="y")
