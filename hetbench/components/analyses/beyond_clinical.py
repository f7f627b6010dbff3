from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.shared import add_labels, is_baseline, job_title
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_ANSWERS = 6


@component("analysis", "beyond_clinical")
class BeyondClinical(Analysis):
    """Whether the features add to the clinical data, judged by their held-out scores."""

    reads = {"residual_correlation"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        if (table := held_out_evidence(sweep, "residual_correlation")) is None:
            return
        table["adds"] = table["low"].gt(0).map({True: "yes", False: "not shown"})
        # One answer per recipe, from its first validation, so that none is picked for its result.
        table["recipe"] = [job_title(sweep, job, ignoring="validation") for job in table["job"]]
        firsts = table.drop_duplicates("recipe")
        answers = [_answer(row) for row in firsts.itertuples()]
        if len(answers) > _MOST_ANSWERS or not sweep.jobs[0].observed:
            answers = []
        elif len(answers) > 1 and firsts["low"].gt(0).any():
            answers.append(
                f"Of {len(answers)} recipes, one may pass by luck: look for p below "
                f"{0.05 / len(answers):.2g}."
            )
        yield Finding(
            "added_value",
            "Do the features add to the clinical data?",
            "The correlation of the features' held-out score with the part of the outcome that a "
            "clinical model leaves unexplained, with its 95% interval. It is 0 if they add "
            "nothing. To see the gain in concordance, fit both together with "
            "model.mandatory=[...] and read the paired difference from the clinical model.",
            table.drop(columns=["job", "recipe"]),
            headline=answers,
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
            table["note"] = "with tune=once the test patients have influenced the model"
        tables.append(add_labels(table.drop(columns=["mcse", "n"]), sweep, index).assign(job=index))
    return pd.concat(tables, ignore_index=True) if tables else None


def _answer(row: Any) -> str:
    if row.note or not row.se > 0:
        reason = row.note or "the model uses no feature"
        return f"With {row.recipe}, the features' added value cannot be tested: {reason}."
    verdict = "add" if row.low > 0 else "are not shown to add"
    return (
        f"With {row.recipe}, the features {verdict} to the clinical data. Their held-out score has "
        f"a correlation of {row.estimate:.2f} ({row.low:.2f} to {row.high:.2f}, p = {row.p:.2g}) "
        "with what the clinical model leaves unexplained."
    )
