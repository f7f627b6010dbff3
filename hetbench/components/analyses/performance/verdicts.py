"""What the measures say, in words. A fault is named only if chance cannot explain it."""

from itertools import islice

import numpy as np

from hetbench.components.analyses.performance.arms import Arm
from hetbench.core.errors import counted, some
from hetbench.core.inference.performance import is_within, mean
from hetbench.core.words import capitalized, listed

# The chance of naming a fault that is not there, over the whole sweep.
_FALSE_ALARM = 0.05
_FEWEST_FITS = 20
_MOST_NAMED = 3


def verdicts(arms: list[Arm]) -> list[str]:
    # Each parameter is tested for its bias and for its coverage.
    tests = 2 * sum(int((arm.table["n"] >= _FEWEST_FITS).sum()) for arm in arms if len(arm.table))
    return [_verdict(arm, _FALSE_ALARM / max(tests, 1)) for arm in arms]


def _verdict(arm: Arm, alpha: float) -> str:
    question = f"Are the estimates right? ({capitalized(arm.title)}.)"
    opening = f"{question} {arm.failures:,} of {counted(arm.attempts, 'fit')} failed"
    if arm.failures == arm.attempts:
        undetermined = " A fit also fails if it does not converge, or if its columns are collinear."
        return f"{opening}, so nothing was estimated.{undetermined if len(arm.records) else ''}"
    if arm.table.empty:
        return (
            f"{opening}, but none estimates a true parameter. A fit's estimates must have the "
            "names of the generator's parameters."
        )
    sentences = [f"{opening}, and the measures leave them out." if arm.failures else question]
    if (arm.table["n"] >= _FEWEST_FITS).any():
        sentences += [_on_bias(arm, alpha), _on_coverage(arm, alpha)]
    elif len(arm.usable):
        sentences.append(f"No parameter has the {_FEWEST_FITS} estimates that a verdict needs.")
    if len(gaps := arm.table.loc[arm.table["n_failed"] > arm.failures, "parameter"]):
        sentences.append(f"Some other fits could not determine {some(gaps, _MOST_NAMED)}.")
    if arm.table["n_left_out"].any():
        sentences.append("A parameter is judged only in the fits that selected it.")
    if len(lost := arm.table.loc[arm.table["n_other_units"] > 0, "parameter"]):
        sentences.append(
            f"Not compared with the truth: {some(lost, _MOST_NAMED)}. The preprocessing changed "
            "their units, and not by one known factor. Use preprocessor=none, or a step that "
            "rescales all samples alike, and name each parameter after its feature."
        )
    return " ".join(sentences)


def _on_bias(arm: Arm, alpha: float) -> str:
    from scipy.special import stdtrit

    rows = arm.table[arm.table["n"] >= _FEWEST_FITS]
    rows = rows.assign(t=rows["bias"].abs() / rows["bias_mcse"]).sort_values("t", ascending=False)
    clear = rows[rows["t"] > stdtrit(rows["n"] - 1, 1 - alpha / 2)]
    if clear.empty:
        return f"None of the {counted(len(rows), 'parameter')} has a clear bias."
    named = (
        f"{name} (by {bias:+.2g} ± {mcse:.1g} on a true {true:.3g})"
        for name, bias, mcse, true in clear[["parameter", "bias", "bias_mcse", "true"]].to_numpy()
    )
    which = "above all" if len(clear) > _MOST_NAMED else "namely"
    return (
        f"Clearly biased: {len(clear)} of {counted(len(rows), 'parameter')}, {which} "
        f"{listed(islice(named, _MOST_NAMED))}, where ± is the Monte Carlo error."
    )


def _on_coverage(arm: Arm, alpha: float) -> str:
    from scipy.stats import binom

    fits = arm.usable.dropna(subset="standard_error")
    if fits.empty:
        return "The fits give no standard errors, so they have no intervals."
    distances, errors = (fits["estimate"] - fits["true"]).to_numpy(), fits["standard_error"]
    fits = fits.assign(covered=is_within(distances, errors.to_numpy(), arm.level))
    # A fit's intervals depend on each other, so replicates are the units.
    overall = mean(fits.groupby("replicate")["covered"].mean().to_numpy())
    sentence = (
        f"The {100 * arm.level:g}% intervals held the truth {overall.value:.1%} ± "
        f"{overall.mcse:.1%} of the time"
    )
    counts = fits.groupby("parameter")["covered"].agg(["sum", "size", "mean"]).sort_values("mean")
    counts = counts[counts["size"] >= _FEWEST_FITS]
    tails = {
        "rarely": binom.cdf(counts["sum"], counts["size"], arm.level),
        "often": binom.sf(counts["sum"] - 1, counts["size"], arm.level),
    }
    for word, chance in tails.items():
        if np.any(clear := chance < alpha / 2):
            named = (f"{name} ({share:.0%})" for name, share in counts["mean"][clear].items())
            sentence += f"; clearly too {word} for {some(named, _MOST_NAMED)}"
    return f"{sentence}."
