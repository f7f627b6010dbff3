"""The tables and figures of an external validation, with their captions."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from hetbench.components.analyses.appraisal.sentences import titled_answers
from hetbench.components.analyses.external_validation import curves
from hetbench.components.analyses.external_validation.answers import Frozen
from hetbench.components.analyses.external_validation.associations import (
    PER_SD,
    RATIOS,
    associations,
)
from hetbench.components.analyses.external_validation.forest import (
    Panel,
    forest,
)
from hetbench.components.analyses.external_validation.performance import (
    COLUMNS,
    leading,
    overall,
    performance,
    ratio_rows,
    rows_of,
)
from hetbench.components.analyses.external_validation.validated import Validated
from hetbench.components.analyses.jobs import chosen_jobs, with_the_same_patients
from hetbench.core.cohort import TIMED
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized

# More models than this share one figure, and get none of their own.
_MOST_DRAWN = 4
_MOST_COMPARED = 25
_TITLES = {
    "concordance": "Harrell's C",
    "auc": "AUC",
    "dynamic_auc": "AUC",
    "calibration_slope": "Calibration slope",
    "observed_expected": "Observed / expected",
}
_POOLING = (
    "Studies are pooled by random effects (REML, Hartung-Knapp). The diamond is their mean, and "
    "the prediction interval is where the true value in a new study should lie."
)


def findings(sweep: Sweep, models: dict[int, Validated], answers: bool) -> Iterator[Finding]:
    """`models` are by job."""
    scores = {job: performance(model) for job, model in models.items()}
    chosen = [job for job in chosen_jobs(sweep) if job in models]
    ratios = {
        job: associations(models[job])
        for job in chosen
        if models[job].ranks and models[job].outcome.kind in RATIOS
    }
    headline = []
    if answers:
        groups = with_the_same_patients(sweep, chosen, "validation").items()
        frozen = {title: Frozen(sweep, jobs, models, scores, ratios) for title, jobs in groups}
        headline = titled_answers(frozen, "per_study")
    figures = list(_figures(models, chosen, scores, ratios))
    if headline and figures:
        yield replace(figures.pop(0), display="first")
    table = pd.concat(scores.values(), ignore_index=True)[COLUMNS]
    text = _legend(list(models.values()))
    yield Finding("per_study", "Performance by study", text, table, headline=headline)
    if ratios:
        first = models[next(iter(ratios))]
        text = (
            "The ratio per standard deviation (SD) is for one SD of the score in that study. "
            "Adjusted rows allow for the covariates that the study recorded, among its patients "
            f"who have them all. {first.cut_rule}"
        )
        title = f"{capitalized(RATIOS[first.outcome.kind])}s"
        yield Finding("hazard_ratios", title, text, pd.concat(ratios.values(), ignore_index=True))
    yield from figures


def _figures(
    models: dict[int, Validated],
    chosen: list[int],
    scores: dict[int, pd.DataFrame],
    ratios: dict[int, pd.DataFrame],
) -> Iterator[Finding]:
    """The first supports the answers: a single model's studies, or else the models."""
    ranking = {model: scores[job] for job, model in models.items() if model.ranks}
    side_by_side = [_comparison(ranking)] if len(ranking) > 1 else []
    if len(chosen) > 1:
        yield from side_by_side
    for job in chosen if len(chosen) <= _MOST_DRAWN else []:
        if models[job].ranks:
            yield from _forests(models[job], scores[job], ratios.get(job))
        if job in ratios:
            yield from _curves(models[job], scores[job], ratios[job])
    if len(chosen) <= 1:
        yield from side_by_side


def _legend(models: list[Validated]) -> str:
    text = (
        "Nothing was fitted to these patients' outcomes, and the 95% intervals cover their "
        "sampling. Pooled rows are random-effects means. They add the variance between studies "
        "(τ², of the logit for C, AUC and the Brier score), its share of all variance in percent "
        "(I²), and the range to expect in a new study."
    )
    if not all(model.predicts_risk or model.outcome.kind == "continuous" for model in models):
        text += (
            " A model without risks has no Brier score or observed / expected, and its ideal slope "
            "is 1 only if its weights are regression coefficients."
        )
    if any(model.times and model.outcome.unit is None for model in models):
        text += " The data do not state their unit of time: give it, as in `data.time_unit=days`."
    return text


def _comparison(scores: dict[Validated, pd.DataFrame]) -> Finding:
    metric = leading(next(iter(scores)))
    rows = pd.DataFrame([overall(rows_of(own, leading(model))) for model, own in scores.items()])
    rows = rows.assign(study=[capitalized(model.title) for model in scores]).sort_values(
        "estimate", ascending=False
    )
    figure = forest([Panel(_TITLES[metric], rows.head(_MOST_COMPARED), 0.5)])
    text = (
        "Pooled over the test studies. Below 0.5, a higher score goes with a lower risk: no score "
        "is turned round. To compare two models, read their paired difference."
    )
    if len(rows) > _MOST_COMPARED:
        text += f" These are the best {_MOST_COMPARED} of {len(rows)}; per_study.csv has all."
    return Finding("forest_models", "The models side by side", text, figure=figure)


def _forests(
    model: Validated, scores: pd.DataFrame, ratios: pd.DataFrame | None
) -> Iterator[Finding]:
    def panel(metric: str, reference: float, log: bool = False) -> Panel:
        rows = rows_of(scores, metric)
        when = f" at {model.when(model.times[-1])}" if rows["time"].notna().any() else ""
        return Panel(_TITLES[metric] + when, rows, reference, log)

    shown = {
        "Discrimination": [panel(leading(model), 0.5), panel("dynamic_auc", 0.5)],
        "Calibration": [panel("calibration_slope", 1), panel("observed_expected", 1, log=True)],
    }
    if ratios is not None:
        ratio = RATIOS[model.outcome.kind].capitalize()
        shown[f"{ratio}s"] = [
            Panel(f"{ratio} per SD, {word}", ratio_rows(ratios, PER_SD, adjustment), 1, log=True)
            for word, adjustment in (("crude", "none"), ("adjusted", "clinical"))
        ]
    text = _POOLING if len(model.studies) > 1 else ""
    for subject, panels in shown.items():
        if panels := [own for own in panels if own.rows["estimate"].notna().any()]:
            name = model.file_name(f"forest_{subject.lower().replace(' ', '_')}")
            yield Finding(name, f"{subject}: {model.title}", text, figure=forest(panels))


def _curves(model: Validated, scores: pd.DataFrame, ratios: pd.DataFrame) -> Iterator[Finding]:
    if model.outcome.kind in TIMED:
        name, title = "survival", "Outcome by risk group"
        figure = curves.survival_curves(model, ratio_rows(ratios, "high_vs_low", "none"))
        text = "Bands are pointwise 95% intervals. The ratio is of high to low risk, unadjusted."
    else:
        name, title = "roc", "ROC curves"
        figure = curves.roc_curves(model, rows_of(scores, "auc"))
        text = "The dot marks the cut-point of the high-risk group."
    text = f"{text} {model.cut_rule}"
    yield Finding(
        model.file_name(name), f"{title}: {model.title}", text, None, figure, private=True
    )
    if model.predicts_risk:
        figure = curves.calibration_plots(model, rows_of(scores, "calibration_slope"))
        text = (
            "Patients in equal groups by predicted risk, with 95% intervals. On the diagonal, the "
            "predictions are right on average. The grey bars show how they are spread."
        )
        name, title = model.file_name("calibration"), f"Predicted and observed: {model.title}"
        yield Finding(name, title, text, None, figure, private=True)
