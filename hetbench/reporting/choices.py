"""What each tuned or choosing model chose."""

from collections.abc import Iterator

import pandas as pd

from hetbench.core.errors import some
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized


def choices(sweep: Sweep) -> Iterator[Finding]:
    """tuned.csv: a row per fit and setting."""
    keys = list(dict.fromkeys(["model", *sweep.varying]))
    tables = [
        rows.assign(**{key: sweep.jobs[job].labels[key] for key in keys})
        for job, rows in sweep.by_job("choices")
    ]
    if not tables:
        return
    columns = [*keys, "replicate", "split", "train", "setting", "value"]
    table = pd.concat(tables, ignore_index=True)[columns]
    shown = table.assign(
        value=[
            sweep.words.recipe(value) if setting == "recipe" else value
            for setting, value in zip(table["setting"], table["value"], strict=True)
        ]
    )
    text = "Each training set made its own choice, without its test samples."
    for setting, own in shown.groupby("setting", sort=False):
        counts = own["value"].value_counts()
        chosen = some((f"{value} ({count})" for value, count in counts.items()), 5)
        text += f" {capitalized(sweep.words.key(str(setting)))}: {chosen}."
    yield Finding(
        "tuned",
        "What was chosen in each split",
        text,
        table,
        display="folded",
        shown=shown,
    )
