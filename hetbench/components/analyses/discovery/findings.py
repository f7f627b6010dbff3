"""One choice's results, as tables, figures and sentences."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hetbench.components.analyses.appraisal.sentences import BEATS
from hetbench.components.analyses.discovery import figures
from hetbench.components.analyses.discovery.evidence import SUBSAMPLE, Evidence
from hetbench.components.analyses.wording import CANNOT_TELL, in_full, paragraph, point
from hetbench.components.metrics.concordance import Ranking
from hetbench.components.models.choosing.contest import Contest
from hetbench.core.errors import counted, some
from hetbench.core.inference.claims import Claim
from hetbench.core.sweep import Finding
from hetbench.core.words import Words, capitalized, in_sentence

_PREDICTS = "Does the chosen recipe predict the outcome?"
_MOSTLY = 0.5
# The columns of recipes.csv that are no study.
_OWN = ("recipe", "overall", "features", "failed", "tied_with_best")


@dataclass(frozen=True, eq=False)
class Discovered:
    """`honest`, `clinical` and `lead` are tables of `scores.honest_scores`, and may be empty."""

    evidence: Evidence
    metric_title: str
    honest: pd.DataFrame
    clinical: pd.DataFrame
    lead: pd.DataFrame
    external: bool
    words: Words

    @property
    def contest(self) -> Contest:
        return self.evidence.contest

    @property
    def chance(self) -> float | None:
        return 0.5 if isinstance(self.contest.metric, Ranking) else None

    @property
    def flattering(self) -> float:
        return float(self.contest.scores[self.contest.names.index(self.evidence.winner)])

    def scores(self) -> Finding:
        flattering = pd.DataFrame({"scope": ["as chosen"], "estimate": [self.flattering]})
        parts = {"honest": self.honest, "flattering": flattering, "clinical": self.clinical}
        table = pd.concat([own.assign(score=name) for name, own in parts.items() if len(own)])
        table = table.reindex(columns=["score", *self.honest.columns]).reset_index(drop=True)
        names = {"honest": "whole choice (honest)", "flattering": "winner (flattering)"}
        labels = table["score"].map(names).fillna("clinical model")
        if len(self.honest) > 1:
            labels += (": " + table["scope"]).where(table["score"] != "flattering", "")
        how = "The whole search was repeated without some patients, and its winner scored on those."
        if self.external:
            how = "The winner was chosen without the external studies, and then scored on them."
        text = (
            f"{how} That is the honest score. The flattering one is what the winner scored in the "
            "comparison that chose it, where luck helped it to win."
        )
        figure = figures.score_plot(table, labels.tolist(), self.metric_title, self.chance)
        headline = [*self._on_the_score(), *self._on_the_clinical_model(), self._on_the_winner()]
        title = "The honest score"
        return Finding("discovery", title, text, table, figure, headline=headline, display="first")

    def recipes(self) -> Finding:
        contest, external = self.contest, self.evidence.external
        cohorts = pd.DataFrame({"overall": contest.scores} | _by_study(contest), contest.names)
        text = f"{self.metric_title} in held-out patients, best first. The winner is in bold."
        if external is not None:
            cohorts = cohorts.assign(
                **{f"{name} (external)": own for name, own in external.by_study.items()}
            )
            text += " External studies had no part in the choice; choosing by them would flatter."
        table = cohorts.assign(features=contest.sizes, failed=contest.failures)
        cohorts = cohorts.rename(index=self.words.recipe)
        if contest.tied is not None:
            table["tied_with_best"] = contest.tied
            cohorts.index = cohorts.index + np.where(contest.tied, "", " *")
            if not contest.tied.all():
                text += " A star marks a recipe that is clearly worse than another."
        higher = contest.metric.direction == "higher"
        winner, order = self.words.recipe(self.evidence.winner), contest.by_score
        figure = figures.recipe_map(cohorts.iloc[order], winner, higher, self.chance)
        table = table.iloc[order].rename_axis("recipe").reset_index()
        title = "Every recipe in every cohort"
        return Finding("recipes", title, text, table, figure, shown=self._with_words(table))

    def ties(self) -> Finding | None:
        contest = self.contest
        if contest.tied is None:
            return None
        order = contest.by_simplicity[: contest.tied.sum()]
        columns = {"recipe": contest.names, "features": contest.sizes, "overall": contest.scores}
        text = (
            "With 95% confidence the truly best recipe is among these. Those that use the fewest "
            "features, on average, come first. `model.rule=simplest` chooses the first, and "
            "gives the honest score of that choice."
        )
        table = pd.DataFrame(columns).iloc[order].reset_index(drop=True)
        title = "Recipes that cannot be told from the best"
        return Finding("tied_recipes", title, text, table, shown=self._with_words(table))

    def _with_words(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(recipe=table["recipe"].map(self.words.recipe))

    def genes(self) -> Finding | None:
        genes, refits = self.evidence.genes, self.evidence.refits
        if "selected" not in genes or not refits:
            return None
        text = (
            f"The winner was fitted again to {refits} random subsets, each of "
            f"{SUBSAMPLE:.0%} of the patients. The subsets overlap, so even a chance finding "
            "recurs: a rare feature is doubtful, but a frequent one is not proven."
        )
        figure = figures.stability_plot(genes)
        return Finding("winner_genes", "How stable the winner's features are", text, genes, figure)

    def _on_the_score(self) -> list[str]:
        flattering = (
            f"The winner's own score, {self.flattering:.3f}, is that of the best of "
            f"{counted(len(self.contest.names), 'recipe')} in the patients who chose it"
        )
        if self.honest.empty:
            return [f"{_PREDICTS} There is no honest score: see the problems below. {flattering}."]
        overall = self.honest.iloc[-1]
        where = f"the external data ({overall['scope']})" if self.external else "held-out patients"
        verdict = ""
        if self.chance is not None and not math.isnan(overall["ci_low"]):
            verdict = "It cannot be told from chance, so do not rely on the winner."
            if overall["ci_low"] > self.chance:
                verdict = "Yes, better than chance."
            elif overall["ci_high"] < self.chance:
                verdict = "No better than chance, so do not rely on the winner."
        honest = (
            f"In {where}, the whole choice has a {in_sentence(self.metric_title)} of "
            f"{_with_interval(overall)}. This is the honest score, and the one to report."
        )
        return [paragraph(_PREDICTS, verdict, honest, f"{flattering}.")]

    def _on_the_clinical_model(self) -> list[str]:
        if self.clinical.empty or self.lead.empty:
            return []
        lead, verdict = self.lead.iloc[-1], f"{CANNOT_TELL} without an interval."
        if lead["ci_low"] > 0 or lead["ci_high"] < 0:
            ahead = (lead["estimate"] > 0) == (self.contest.metric.direction == "higher")
            verdict = "Yes." if ahead else "No, it does worse."
        elif not math.isnan(lead["ci_low"]):
            verdict = "The two cannot be told apart."
        return [
            f"{BEATS} {verdict} The clinical model scores "
            f"{_with_interval(self.clinical.iloc[-1])}, and the difference is "
            f"{_with_interval(lead)}."
        ]

    def _on_the_winner(self) -> str:
        contest, evidence, genes = self.contest, self.evidence, self.evidence.genes
        winner = capitalized(self.words.recipe(evidence.winner))
        text = f"Which recipe won? {winner}, with {counted(len(genes), 'feature')}"
        text += f": {some(genes['feature'], 5)}." if len(genes) else "."
        if "selected" in genes and evidence.refits and len(genes) < evidence.offered:
            steady = (genes["selected"] > _MOSTLY).sum()
            text += f" Of these, {steady:,} recur in most refits to subsets of the patients."
        if contest.tied is not None and contest.tied.sum() > 1:
            simplest = contest.by_simplicity[0]
            how_many = "any" if contest.tied.all() else f"{contest.tied.sum() - 1:,}"
            text += (
                f" The best cannot be told from {how_many} of the "
                f"{counted(len(contest.names) - 1, 'other recipe')}. The simplest in this tie is "
                f"{self.words.recipe(contest.names[simplest])}, with about "
                f"{counted(round(contest.sizes[simplest]), 'feature')}."
            )
        return text


def _by_study(contest: Contest) -> dict[str, Any]:
    """Nothing if there is one study, whose score is the overall one."""
    if len(contest.by_study) < 2:
        return {}
    return {
        name if name not in _OWN else f"study {name}": own for name, own in contest.by_study.items()
    }


def _with_interval(row: pd.Series) -> str:
    claim = Claim(row["estimate"], row["ci_low"], row["ci_high"])
    return in_full(claim) if claim.has_interval else f"{point(claim)} (no interval)"
