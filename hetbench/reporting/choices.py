"""What each tuned or choosing model chose."""

from collections.abc import Iterator

import pandas as pd

from hetbench.core.errors import some
from hetbench.core.sweep import Finding, Sweep


def choices(sweep: Sweep) -> Iterator[Finding]:
    """tuned.csv: a row per fit and setting."""
    keys = list(dict.fromkeys(["model", *sweep.varying]))
    tables = [
        rows.assign(**{key: sweep.jobs[job].labels[key] for key in keys})
        for job, rows in sweep.by_job("choices")
    ]
    if not tables:
        return
    table = pd.concat(tables)[[*keys, "replicate", "split", "train", "setting", "value"]]
    text = "Each training set made its own choice, without its test samples."
    for setting, own in table.groupby("setting", sort=False):
        counts = own["value"].value_counts()
        text += f" {setting}: {some((f'{value} ({count})' for value, count in counts.items()), 5)}."
    yield Finding(
        "tuned",
        "What was chosen in each split",
        text,
        table.reset_index(drop=True),
        display="folded",
    )
