"""How many repeats a cohort gets where `replicates` or `interval_splits` is `auto`.

Repeats average out the luck of the splits, and each costs more the larger the matrix is. So beyond
a certain size there are fewer, in proportion. Nothing but the size decides, so that the results
are the same on every machine.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from hetbench.core.errors import note
from hetbench.core.workflow import Workflow

AUTO = "auto"
LARGE = 30_000_000  # values of a matrix; 1,000 patients × 20,000 genes are fewer


class Repeats(NamedTuple):
    usual: int
    fewest: int


# Two replicates still give a Monte Carlo error, and five splits a usable interval.
REPEATS = {"replicates": Repeats(10, 2), "interval_splits": Repeats(20, 5)}


def repeats(config: Mapping[str, Any], key: str, values: int = 1) -> int:
    """The configured number or, for `auto`, that for a matrix of so many `values`."""
    if (given := config.get(key, 0)) != AUTO:
        return given
    usual, fewest = REPEATS[key]
    return max(math.ceil(usual * LARGE / max(values, LARGE)), fewest)


def suited_to_size(workflow: Workflow, values: int) -> Workflow:
    """With a number in place of each `auto`, in its job's record too. A cut is noted."""
    config = workflow.job.config
    chosen: dict[str, Any] = {
        key: repeats(config, key, values) for key in REPEATS if config.get(key) == AUTO
    }
    cut = [key for key, count in chosen.items() if count < REPEATS[key].usual]
    if "interval_splits" in cut and (workflow.validation.frozen or not workflow.generator.observed):
        cut.remove("interval_splits")  # such a job has no halves
    if cut:
        now = " and ".join(f"{key}={chosen[key]}" for key in cut)
        usually = " ".join(f"{key}={REPEATS[key].usual}" for key in cut)
        note(
            f"The matrix has {values / 1e6:,.0f} million values, so this run uses {now}. "
            f"For as many repeats as a smaller cohort gets, add {usually}."
        )
    return replace(workflow, job=replace(workflow.job, config=config | chosen), **chosen)
