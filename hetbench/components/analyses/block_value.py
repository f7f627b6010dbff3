from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.jobs import LEAK
from hetbench.components.analyses.naming import job_words
from hetbench.components.analyses.scores import add_labels
from hetbench.components.analyses.wording import in_full
from hetbench.components.metrics.block_gains import ALL_ELSE, COVARIATES
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.inference.frozen import NO_INTERVAL, across_studies
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_QUANTITY = ["role", "block", "added_to"]
_MOST_RECIPES_ANSWERED = 3


@component("analysis", "block_value")
class BlockValue(Analysis):
    """What each block of features adds to `block_net`, in held-out concordance."""

    reads = {"block_gains"}

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        tables = {job: _judged(table, sweep.jobs[job].leak) for job, table in _gains(sweep).items()}
        if not tables:
            return
        # One answer per recipe, from its first validation, so that none is picked for its result.
        firsts: dict[str, DataFrame] = {}
        for job, table in tables.items():
            firsts.setdefault(job_words(sweep, job, ignoring="validation"), table)
        answers = [_answer(recipe, table) for recipe, table in firsts.items()]
        yield Finding(
            "block_value",
            "What does each block add?",
            "The held-out concordance with a block less that without it, and its 95% interval. "
            f"The block is added to the model's covariates alone ({COVARIATES}), and to those and "
            f"the other blocks ({ALL_ELSE}). Blocks that say the same add to the first but not to "
            "the second. A block adds if its gain is positive and p is below 0.05 divided by the "
            "number of blocks. “Used” is the share of fits in which the block took part.",
            pd.concat([add_labels(t, sweep, job) for job, t in tables.items()], ignore_index=True),
            headline=answers if len(answers) <= _MOST_RECIPES_ANSWERED else [],
        )


def _gains(sweep: Sweep) -> dict[int, "DataFrame"]:
    """By job, a row per `_QUANTITY` with its `mean`, its interval and how often it was `used`."""
    import pandas as pd

    gains = read_estimates(sweep, "block_gains", lambda rows: _means(rows, "value"))
    unused = read_estimates(sweep, "block_gains", lambda rows: _means(rows, "unused"))
    tables = {}
    for job, rows in sweep.by_job("block_gains"):
        if sweep.jobs[job].frozen:
            tables[job] = rows.groupby(_QUANTITY, sort=False, observed=True).apply(_of_one_fit)
        else:
            quantities = gains[job].replicates.columns
            tables[job] = pd.concat([_of_refits(gains[job], unused[job], q) for q in quantities])
    return tables


def _means(rows: "DataFrame", column: str) -> "DataFrame":
    return by_replicate(rows.assign(value=rows[column]), _QUANTITY)


def _of_refits(gains: Estimates, unused: Estimates, quantity: tuple[str, ...]) -> "DataFrame":
    """Halves that leave a block out agree on a gain of zero, as empty fits do on their score, so
    the interval must widen in the same way."""
    own = gains.reshaped(lambda table: table[[quantity]])
    if own.sampling and len(own.halves):
        share = float(unused.halves[quantity].mean())
        own = replace(own, sampling=replace(own.sampling, empty_share=share))
    return own.table().assign(used=1 - unused.replicates[quantity].mean())


def _of_one_fit(rows: "DataFrame") -> "Series":
    """In its only test study, or pooled over them."""
    import pandas as pd

    values, errors = rows["value"].to_numpy(), rows["se"].to_numpy()
    found = across_studies(rows["test"].tolist(), values, errors, Scale()).iloc[-1]
    return pd.Series(
        {
            "mean": found["estimate"] if pd.notna(found["estimate"]) else rows["value"].mean(),
            "low": found["ci_low"],
            "high": found["ci_high"],
            "p": found["p"],
            "used": 1 - rows["unused"].mean(),
            "note": "" if pd.notna(found["p"]) else NO_INTERVAL,
        }
    )


def _judged(gains: "DataFrame", leak: bool) -> "DataFrame":
    table = gains.rename(columns={"mean": "gain"}).reset_index()
    table = table.sort_values(["role", "added_to"], ascending=False, kind="stable")
    if leak:
        table[["low", "high", "p"]] = float("nan")
        table["note"] = LEAK
    shown = table["gain"].gt(0) & table["p"].lt(0.05 / table["block"].nunique())
    table["adds"] = shown.map({True: "yes", False: "not shown"})
    return table[[*_QUANTITY, "gain", "low", "high", "p", "adds", "used", "note"]]


def _answer(recipe: str, table: "DataFrame") -> str:
    rows = table[table["role"] == table["role"].iloc[0]]
    alone = rows[rows["added_to"] == COVARIATES].set_index("block")["adds"]
    verdicts = [
        _verdict(row, alone[row.block] == "yes")
        for row in rows[rows["added_to"] == ALL_ELSE].itertuples()
    ]
    return (
        f"What does each block add? With {recipe}, the gain in concordance over all other blocks "
        f"and covariates is as follows: {'; '.join(verdicts)}."
    )


def _verdict(row: Any, adds_alone: bool) -> str:
    if not row.used:
        return f"{row.block} is not shown to add, as no fit used it"
    if row.note:
        return f"{row.block} gains {row.gain:.3f}, which cannot be tested ({row.note})"
    gain = in_full(Claim(row.gain, row.low, row.high))
    if row.adds == "yes":
        return f"{row.block} adds {gain}"
    although = ", although it adds without the other blocks" if adds_alone else ""
    return f"{row.block} is not shown to add, at {gain}{although}"
