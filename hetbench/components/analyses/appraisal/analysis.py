from collections.abc import Iterator
from typing import TYPE_CHECKING

from hetbench.components.analyses.appraisal.evidence import Contender
from hetbench.components.analyses.appraisal.figure import MOST_ROWS, score_figure
from hetbench.components.analyses.appraisal.recipes import Recipes
from hetbench.components.analyses.appraisal.refitted import Refitted
from hetbench.components.analyses.appraisal.sentences import titled_answers
from hetbench.components.analyses.beyond_clinical import added_value, held_out_evidence
from hetbench.components.analyses.jobs import chosen_jobs, is_refitted, with_the_same_patients
from hetbench.components.analyses.scores import check_metric, leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Finding, Manifest, Sweep
from hetbench.core.words import capitalized

if TYPE_CHECKING:
    from pandas import DataFrame

_RANKINGS = ("concordance", "auc", "dynamic_auc", "uno_c")


@component("analysis", "appraisal")
class Appraisal(Analysis):
    """For a refitted recipe: whether it beats the clinical model, transfers and is calibrated.

    With several recipes it speaks of the best, and allows for their number. Frozen models get the
    same answers from `external_validation`.

    metric: by default the concordance, or else the sweep's first measure of discrimination.
    """

    metric: str | None = None

    reads = {"predictions", "residual_correlation", "scores"}

    def check(self, manifest: Manifest) -> None:
        if self.metric:
            check_metric(self.metric, manifest)

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        evidence = held_out_evidence(sweep, "residual_correlation")
        metrics = sweep.manifest.metrics
        usual = "concordance" if "concordance" in metrics else leading_metric(sweep)
        metric = self.metric or usual
        jobs = [job for job in chosen_jobs(sweep) if is_refitted(sweep.jobs[job])]
        chance = 0.5 if metric in _RANKINGS else None
        cohorts = {
            title: Refitted(recipes, _by_job(evidence))
            for title, own in with_the_same_patients(sweep, jobs).items()
            if metrics[metric].direction and (recipes := Recipes(sweep, own, metric, chance)).arms
        }
        if cohorts:
            yield _finding(cohorts, Scale.of(metrics[metric]))
        if len(cohorts) == 1 and (patients := next(iter(cohorts.values())).patients):
            yield from patients.table()
        if evidence is not None:
            yield added_value(evidence, sweep.words)


def _by_job(evidence: "DataFrame | None") -> dict[int, Claim]:
    """A job's last role is that of its main arm: `across` follows `within`."""
    if evidence is None:
        return {}
    rows = evidence.sort_values("role", ascending=False).itertuples()
    return {row.job: Claim(row.estimate, row.low, row.high, row.p, row.note) for row in rows}


def _finding(cohorts: dict[str, Refitted], scale: Scale) -> Finding:
    import pandas as pd

    rows, table = {}, []
    for title, found in cohorts.items():
        for how, own in _every_arm(found):
            named = [title, own.name if len(found.ranked) > 1 else "", how]
            rows[", ".join(filter(None, named))] = own
            table.append({"scope": title, "recipe": own.name, "scored_by": how} | _columns(own))
    yardstick = next(iter(cohorts.values())).yardstick
    text = (
        "Each model was built anew without the patients that it is scored in. The lines are 95% "
        "intervals: they say how far a figure could move with other patients from the same source."
    )
    if all(not own.score.has_interval for own in rows.values()):
        text = "Each model was built anew without the patients that it is scored in."
    if len(rows) > MOST_ROWS:
        text += f" The figure has the first {MOST_ROWS} rows of the table."
    return Finding(
        "appraisal",
        f"{capitalized(yardstick.name)} in held-out patients",
        text,
        pd.DataFrame(table),
        score_figure(rows, yardstick, scale),
        headline=titled_answers(cohorts, "appraisal"),
        display="first",
    )


def _every_arm(found: Refitted) -> Iterator[tuple[str, Contender]]:
    for name in (own.name for own in found.ranked):
        for arm in found.recipes.arms[name]:
            yield found.recipes.how(arm), found.recipes.contender(name, arm)


def _columns(own: Contender) -> dict[str, float]:
    clinical, lead = own.clinical or Claim(), own.lead or Claim()
    return {
        "score": own.score.estimate,
        "low": own.score.low,
        "high": own.score.high,
        "clinical": clinical.estimate,
        "difference": lead.estimate,
        "difference_low": lead.low,
        "difference_high": lead.high,
    }
