from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy import ndarray

from hetbench.components.analyses.jobs import is_baseline
from hetbench.components.analyses.naming import job_code, model_names
from hetbench.components.analyses.random_signatures.rivals import Contest
from hetbench.components.analyses.signature_coverage import coverage
from hetbench.components.models.fixed_signature import FixedSignature
from hetbench.core.component import Bounds, component
from hetbench.core.contracts import Analysis, signature_of
from hetbench.core.errors import FitFailed, Undefined, UserError, counted
from hetbench.core.plotting import color, panels
from hetbench.core.streams import Streams
from hetbench.core.sweep import Finding, Manifest, Sweep
from hetbench.core.workflow import Fitted
from hetbench.numerics.multiple_testing import benjamini_hochberg

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_LEVEL = 0.05
_MOST_HISTOGRAMS = 3
_MOST_DRAWS = 100_000
_FEW = 5  # rivals that do as well
_VERDICTS = (("Signature", 0), ("With p < 0.05", 4), ("With q < 0.05", 1))  # and their colors
_TEXT = (
    "Each random set has as many features as the signature, is weighted in the same way, and is "
    "scored on the same patients. A fixed signature lends its weights to the random sets. A gene "
    "list and its rivals get their first principal components, whose direction is arbitrary, so a "
    "C below 0.5 counts as 1 − C. For a fitted model, its features and the random ones alike are "
    "weighted by their separate associations with the outcome in training. `p` is the share of "
    "sets that do at least as well, and `q` allows for the number of signatures. "
    "`random_prognostic` is the share of random sets that beat pure noise at the 5% level."
)


@dataclass(frozen=True, eq=False)
class Ranked:
    """The C of a signature, and those of its random rivals."""

    size: int
    own: float
    rivals: ndarray
    prognostic: float

    @property
    def p(self) -> float:
        return (1 + np.sum(self.rivals >= self.own)) / (1 + len(self.rivals))


@component("analysis", "random_signatures")
class RandomSignatures(Analysis):
    """Would any genes have done as well? Ranks each signature's C among random sets of its size.

    draws: random sets per signature. Among many signatures, the leaders get more.
    """

    draws: Annotated[int, Bounds(20, _MOST_DRAWS)] = 1000

    def check(self, manifest: Manifest) -> None:
        if not any(job.observed for job in manifest.jobs):
            raise UserError("analysis=random_signatures needs real data. Add experiment=evaluate.")

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        recipes: dict[str, int] = {}
        for index, job in sorted(enumerate(sweep.jobs), key=lambda pair: not pair[1].frozen):
            if job.observed and not is_baseline(job):
                recipes.setdefault(job_code(sweep, index, "validation"), index)
        # With fewer draws, a lone winner among many signatures could never reach a small q.
        enough = replace(self, draws=min(round(2 * len(recipes) / _LEVEL), _MOST_DRAWS))
        ranked, skipped = {}, []
        for index, name in model_names(sweep, list(recipes.values())).items():
            try:
                ranked[name] = sweep.revisit(index, self.rank)
                if ranked[name].p <= _FEW / self.draws and enough.draws > self.draws:
                    ranked[name] = sweep.revisit(index, enough.rank)
            except FitFailed as reason:
                skipped.append(f"{name} is not ranked among random sets: {reason}.")
        title = "Against random gene sets"
        if not ranked:
            yield Finding("random_signatures", title, " ".join(skipped), headline=skipped)
            return
        table = _table(ranked)
        if (known := coverage(sweep)) is not None and known["signature"].is_unique:
            shares = table["model"].map(known.set_index("signature")["coverage"])
            table.insert(2, "coverage", shares)
        figure = _histograms(ranked) if len(ranked) <= _MOST_HISTOGRAMS else _ranges(table)
        headline = [*_answers(table), *skipped[:3]]
        text = " ".join([_TEXT, *skipped])
        yield Finding("random_signatures", title, text, table, figure, headline=headline)

    def rank(self, fits: list[Fitted]) -> Ranked:
        workflow = fits[0].workflow
        streams = Streams(workflow.seed, 0)
        sizes, scores, noise = [], [], []
        for contest in _contests(fits):
            rivals = contest.rivals(self.draws, streams("random signatures"))
            sizes.append(len(contest.own))
            scores.append([contest.concordance(contest.own), *rivals])
            if workflow.validation.frozen:
                shuffled = streams("noise").normal(size=(self.draws, contest.values.shape[1]))
                noise = [contest.concordance_of(score) for score in shuffled]
        if not (scores := [own for own in scores if not np.isnan(own[0])]):
            raise Undefined("it selects no features, or its validation holds out no patients")
        values, chance = np.mean(scores, axis=0), np.array(noise)
        prognostic = np.nan
        if len(chance):
            prognostic = np.mean(abs(values[1:] - 0.5) > np.quantile(abs(chance - 0.5), 1 - _LEVEL))
        if isinstance(model := workflow.recipe.model, FixedSignature) and not model.weights:
            values = np.maximum(values, 1 - values)
        return Ranked(round(np.mean(sizes)), values[0], values[1:], prognostic)


def _answers(table: "DataFrame") -> Iterator[str]:
    if len(table) > _MOST_HISTOGRAMS:
        yield (
            f"Of {len(table)} signatures, {np.sum(table['p'] < _LEVEL)} do better than 95% of "
            f"random sets of their size, and {table['better_than_random'].sum()} once the "
            f"number of signatures is allowed for. {np.sum(table['share_beaten'] < 0.5)} do "
            "worse than most random sets."
        )
        return
    for row in table.itertuples():
        verdict = "better" if row.better_than_random else "not shown to be better"
        yield (
            f"{row.model} is {verdict} than random sets of {counted(row.size, 'feature')}: its "
            f"C of {row.concordance:.2f} beats {row.share_beaten:.1%} of {row.draws:,}, whose "
            f"median is {row.random_median:.2f} (p = {row.p:.2g})."
        )


def _contests(fits: list[Fitted]) -> Iterator[Contest]:
    """For each split in which a signature meets patients that it has not seen."""
    for fitted in fits:
        if "signature" not in fitted.workflow.recipe.provides:
            raise Undefined("it has no list of features")
        if fitted.unseen and (signature := signature_of(fitted.fit)):
            if 2 * len(signature) > len(fitted.cohort.features):
                raise Undefined("it has most of the features, so any random set would too")
            yield Contest.of(fitted)


def _table(ranked: dict[str, Ranked]) -> "DataFrame":
    import pandas as pd

    table = pd.DataFrame(
        {
            "model": name,
            "size": own.size,
            "concordance": own.own,
            "random_q05": np.quantile(own.rivals, 0.05),
            "random_median": np.median(own.rivals),
            "random_q95": np.quantile(own.rivals, 0.95),
            "random_prognostic": own.prognostic,
            "draws": len(own.rivals),
            "share_beaten": np.mean(own.rivals < own.own),
            "p": own.p,
        }
        for name, own in ranked.items()
    )
    table["q"] = benjamini_hochberg(table["p"].to_numpy())
    # Where all features point the wrong way, the least wrong is still no signature.
    table["better_than_random"] = (table["q"] < _LEVEL) & (table["concordance"] > 0.5)
    return table


def _histograms(ranked: dict[str, Ranked]) -> "Figure":
    figure, axes = panels(len(ranked), height=2.4, width=2 + 2.4 * len(ranked), sharex=True)
    for ax, (name, own) in zip(axes, ranked.items(), strict=True):
        ax.hist(own.rivals, 30, color="#b5b5b5", label="Random sets")
        ax.axvline(own.own, color=color(1), label="The signature")
        ax.set(title=f"{name}, {counted(own.size, 'feature')}", xlabel="Concordance (C)")
    axes[0].set_ylabel("Number of sets")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _ranges(table: "DataFrame") -> "Figure":
    rows = table.sort_values("size", kind="stable")
    figure, (ax,) = panels(height=0.6 + 0.15 * len(rows))
    y = np.arange(len(rows))
    label = "Random sets: 5% to 95%, and median"
    ax.hlines(y, rows["random_q05"], rows["random_q95"], "#c8c8c8", lw=6, label=label)
    ax.plot(rows["random_median"], y, "|", color="#555555", ms=6)
    verdicts = np.select([rows["better_than_random"], rows["p"] < _LEVEL], [2, 1])
    for verdict, (label, shade) in enumerate(_VERDICTS):
        if (shown := verdicts == verdict).any():
            x = rows["concordance"][shown]
            ax.plot(x, y[shown], "o", color=color(shade), ms=4, label=label)
    ax.set_yticks(y, [f"{row.model} ({row.size})" for row in rows.itertuples()], size=7.5)
    ax.set(ylim=(len(rows) - 0.3, -0.7), xlabel="Concordance (C)", ylabel="Signature (features)")
    ax.grid(False, axis="y")
    figure.legend(loc="outside upper center", ncols=4)
    return figure
