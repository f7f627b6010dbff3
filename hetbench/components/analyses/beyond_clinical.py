from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from hetbench.components.analyses.jobs import LEAK, is_baseline
from hetbench.components.analyses.naming import job_words
from hetbench.components.analyses.scores import add_labels
from hetbench.components.analyses.wording import in_full, paragraph, reconciled
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import Words

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_NAMED = 3
CORRELATION = "Their score's correlation with what the clinical model leaves unexplained"
ITS_SCALE = "where 0 means that they add nothing and 1 is the most possible"


@component("analysis", "beyond_clinical")
class BeyondClinical(Analysis):
    """Whether the features add to the clinical data, judged by their held-out scores."""

    reads = {"residual_correlation"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        if (table := held_out_evidence(sweep, "residual_correlation")) is None:
            return
        # One answer per recipe, from its first validation, so that none is picked for its result.
        recipes = [job_words(sweep, job, ignoring="validation") for job in table["job"]]
        firsts = table.assign(recipe=recipes).drop_duplicates("recipe")
        answer = [_answer(firsts)] if sweep.jobs[0].observed else []
        yield replace(added_value(table, sweep.words), headline=answer)


def added_value(evidence: "DataFrame", words: Words) -> Finding:
    adds = evidence["low"].gt(0).map({True: "yes", False: "not shown"})
    shown = table = evidence.assign(adds=adds).drop(columns="job")
    if "validation" in table:
        parts = zip(table["validation"], table["role"], strict=True)
        shown = table.assign(validation=[words.part(*part) or part[0] for part in parts])
    return Finding(
        "added_value",
        "Do the features add to the clinical data?",
        "The correlation of the features' held-out score with the part of the outcome that a "
        "clinical model leaves unexplained, with its 95% interval. It is 0 if they add "
        "nothing, and at most 1. The answer above rests on each model's top row alone, since "
        "among several rows one may pass by luck. To see the gain in concordance, fit both "
        "together with `model.mandatory=[...]` and read the difference from the clinical model.",
        table,
        shown=shown,
    )


def held_out_evidence(sweep: Sweep, recorded: str) -> "DataFrame | None":
    """The mean of a recorded correlation, per job and role of the test sets, with its interval.

    Baselines without features are left out, and so are frozen models, whose adjusted hazard ratios
    answer the same question. A leak gets no interval.
    """
    import pandas as pd

    tables = []
    found = read_estimates(sweep, recorded, lambda rows: by_replicate(rows, ["role"]))
    for index, estimates in found.items():
        job = sweep.jobs[index]
        if job.frozen or (is_baseline(job) and not estimates.replicates.any(axis=None)):
            continue
        table = estimates.table().rename(columns={"mean": "estimate"}).reset_index()
        table[["low", "high"]] = table[["low", "high"]].clip(-1, 1)
        if job.leak:
            table[["low", "high", "se", "p"]] = float("nan")
            table["note"] = LEAK
        tables.append(add_labels(table.drop(columns=["mcse", "n"]), sweep, index).assign(job=index))
    return pd.concat(tables, ignore_index=True) if tables else None


def _answer(recipes: "DataFrame") -> str:
    question = "Do the features add to the clinical data?"
    claims = {
        row.recipe: Claim(row.estimate, row.low, row.high, row.p)
        for row in recipes[recipes["se"] > 0].itertuples()
    }
    if not claims:
        reason = next(filter(None, recipes["note"]), "the model uses no feature")
        return f"{question} That cannot be tested: {reason}."
    among = len(claims)
    adding = [name for name, claim in claims.items() if claim.side(among) > 0]
    verdict = "That is not shown."
    if adding:
        verdict = "Yes." if len(adding) == among else f"Yes, with {'; '.join(adding)}."
    strongest = sorted(claims, key=lambda name: -claims[name].estimate)[:_MOST_NAMED]
    shown = "; ".join(f"{in_full(claims[name])} with {name}" for name in strongest)
    return paragraph(
        question,
        verdict,
        f"{CORRELATION} is {shown}, {ITS_SCALE}.",
        reconciled(claims[strongest[0]], among, "recipes"),
    )
