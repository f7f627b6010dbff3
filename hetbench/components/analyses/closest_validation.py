"""In words: which validation comes closest to a model's score in new patients, and their biases."""

from typing import TYPE_CHECKING

from hetbench.components.analyses.contrasts.answers import Asked, answered
from hetbench.components.analyses.contrasts.comparison import Comparison
from hetbench.components.analyses.contrasts.grid import Grid
from hetbench.components.analyses.jobs import constant_jobs
from hetbench.components.analyses.naming import option_keys
from hetbench.components.analyses.wording import a_few
from hetbench.core.inference.estimates import Estimates, by_replicate
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame


def closest_validation(sweep: Sweep, errors: dict[int, "DataFrame"], metric: str) -> Finding | None:
    """`errors` has each job's, against its own fit's external score. `metric` is in words."""
    by_job = {}
    for job, rows in errors.items():
        rows = rows[rows["estimator"] != "apparent"].assign(value=lambda own: own["error"])
        if len(rows) and job not in constant_jobs(sweep):
            table = by_replicate(rows, ["train", "external", "estimator"])
            by_job[job] = Estimates.of(table)
    if not by_job:
        return None
    signed, words = Grid.of(sweep, by_job), sweep.words
    absolute = Grid(signed.cells, signed.estimates.reshaped(abs))
    compared = option_keys(list(signed.cells), "validation")
    distance = f"mean absolute error of the estimated {metric}"
    excess = f"mean excess of the estimated over the true {metric}"
    leaks = {sweep.jobs[j].labels["validation"]: j for j in by_job if errors[j]["leak"].any()}
    leaking = a_few(words.value("validation", name) for name in leaks)
    remark = f"These leak, since tuning saw their test patients: {leaking}." if leaks else ""
    closest = Comparison(absolute, compared, distance, words, -1, Scale(0))
    biases = Comparison(signed, compared, excess, words, reference=0)
    asked = [
        Asked("Which validation comes closest to the truth?", closest, {}, remark),
        Asked("Is any validation biased?", biases, {}),
    ]
    return answered("closest_validation", "The validations against new patients", asked)
