"""The tables and figures of an external validation, with their captions."""

from collections.abc import Iterator

import pandas as pd

from hetbench.components.analyses.external_validation import curves
from hetbench.components.analyses.external_validation.associations import (
    PER_SD,
    RATIOS,
    associations,
)
from hetbench.components.analyses.external_validation.forest import (
    Panel,
    forest,
    span,
    with_interval,
)
from hetbench.components.analyses.external_validation.performance import performance
from hetbench.components.analyses.external_validation.validated import Validated
from hetbench.core.cohort import TIMED
from hetbench.core.errors import counted
from hetbench.core.inference.frozen import POOLED
from hetbench.core.sweep import Finding

# More models than this share one figure, and get none of their own.
_MOST_DRAWN = 4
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


def findings(models: list[Validated]) -> Iterator[Finding]:
    scores = {model: performance(model) for model in models}
    chosen = [model for model in models if not model.baseline]
    ratios = {m: associations(m) for m in chosen if m.ranks and m.outcome.kind in RATIOS}
    drawn = chosen if len(chosen) <= _MOST_DRAWN else []
    headline = [_answer(model, scores[model], ratios.get(model)) for model in drawn]
    if chosen and not drawn:
        headline = [f"{len(chosen)} models were scored. per_study.csv has each one's results."]
    table = pd.concat(scores.values(), ignore_index=True)
    yield Finding("per_study", "Performance by study", _legend(models), table, headline=headline)
    if ratios:
        title = f"{RATIOS[models[0].outcome.kind].capitalize()}s"
        text = (
            "`per_sd` is for one standard deviation of the score in that study. `clinical` rows "
            "adjust for the covariates that the study recorded, among its patients who have them "
            f"all. {next(iter(ratios)).cut_rule}"
        )
        yield Finding("hazard_ratios", title, text, pd.concat(ratios.values(), ignore_index=True))
    if len(ranking := {model: own for model, own in scores.items() if model.ranks}) > 1:
        yield _comparison(ranking)
    for model in drawn:
        if model.ranks:
            yield from _forests(model, scores[model], ratios.get(model))
        if model in ratios:
            yield from _curves(model, scores[model], ratios[model])


def _legend(models: list[Validated]) -> str:
    text = (
        "Nothing was fitted to these patients' outcomes, and the 95% intervals cover their "
        "sampling. `pooled` rows are random-effects means: `tau2` is the variance between studies "
        "(of the logit for C, AUC and the Brier score), `i2` its share in percent, and `pi_low` "
        "to `pi_high` the prediction interval for a new study."
    )
    if not all(model.predicts_risk or model.outcome.kind == "continuous" for model in models):
        text += (
            " A model without risks has no Brier score or observed / expected, and its ideal slope "
            "is 1 only if its weights are regression coefficients."
        )
    if any(model.times and model.outcome.unit is None for model in models):
        text += " The data do not state their unit of time: give it, as in `data.time_unit=days`."
    return text


def _answer(model: Validated, scores: pd.DataFrame, ratios: pd.DataFrame | None) -> str:
    if not model.ranks:
        return f"{model.name}, {model.history}, gives all patients the same score."
    where = counted(sum(len(study.score) for study in model.studies.values()), "patient")
    if len(model.studies) > 1:
        where += f" of {len(model.studies)} studies"
    overall = _overall(_rows(scores, _leading(model)))
    text = (
        f"{model.name}, {model.history}, was tested in {where}: "
        f"{_TITLES[_leading(model)]} {with_interval(overall)}."
    )
    if pd.notna(overall.pi_low):
        text += (
            f" The prediction interval for a new study is {span(overall.pi_low, overall.pi_high)}."
        )
    if ratios is not None:
        crude, adjusted = (_ratios(ratios, PER_SD, kind) for kind in ("none", "clinical"))
        text += f" Its {RATIOS[model.outcome.kind]} per SD is {with_interval(_overall(crude))}"
        if len(adjusted):
            text += f", and {with_interval(_overall(adjusted))} with the clinical covariates"
        text += "."
    return text


def _comparison(scores: dict[Validated, pd.DataFrame]) -> Finding:
    metric = _leading(next(iter(scores)))
    rows = pd.DataFrame([_overall(_rows(own, _leading(model))) for model, own in scores.items()])
    rows = rows.assign(study=rows["model"]).sort_values("estimate", ascending=False)
    figure = forest([Panel(_TITLES[metric], rows, 0.5)])
    text = (
        "Pooled over the test studies. Below 0.5, a higher score goes with a lower risk: no score "
        "is turned round. To compare two models, read their paired difference."
    )
    return Finding("forest_models", "The models side by side", text, figure=figure)


def _forests(
    model: Validated, scores: pd.DataFrame, ratios: pd.DataFrame | None
) -> Iterator[Finding]:
    def panel(metric: str, reference: float, log: bool = False) -> Panel:
        rows = _rows(scores, metric)
        when = f" at {model.when(model.times[-1])}" if rows["time"].notna().any() else ""
        return Panel(_TITLES[metric] + when, rows, reference, log)

    shown = {
        "Discrimination": [panel(_leading(model), 0.5), panel("dynamic_auc", 0.5)],
        "Calibration": [panel("calibration_slope", 1), panel("observed_expected", 1, log=True)],
    }
    if ratios is not None:
        ratio = RATIOS[model.outcome.kind].capitalize()
        shown[f"{ratio}s"] = [
            Panel(f"{ratio} per SD, {word}", _ratios(ratios, PER_SD, adjustment), 1, log=True)
            for word, adjustment in (("crude", "none"), ("adjusted", "clinical"))
        ]
    text = _POOLING if len(model.studies) > 1 else ""
    for subject, panels in shown.items():
        if panels := [own for own in panels if own.rows["estimate"].notna().any()]:
            name = model.file_name(f"forest_{subject.lower().replace(' ', '_')}")
            yield Finding(name, f"{subject}: {model.name}", text, figure=forest(panels))


def _curves(model: Validated, scores: pd.DataFrame, ratios: pd.DataFrame) -> Iterator[Finding]:
    if model.outcome.kind in TIMED:
        name, title = "survival", "Outcome by risk group"
        figure = curves.survival_curves(model, _ratios(ratios, "high_vs_low", "none"))
        text = "Bands are pointwise 95% intervals. The ratio is of high to low risk, unadjusted."
    else:
        name, title = "roc", "ROC curves"
        figure = curves.roc_curves(model, _rows(scores, "auc"))
        text = "The dot marks the cut-point of the high-risk group."
    text = f"{text} {model.cut_rule}"
    yield Finding(model.file_name(name), f"{title}: {model.name}", text, None, figure, private=True)
    if model.predicts_risk:
        figure = curves.calibration_plots(model, _rows(scores, "calibration_slope"))
        text = (
            "Patients in equal groups by predicted risk, with 95% intervals. On the diagonal, the "
            "predictions are right on average. The grey bars show how they are spread."
        )
        name, title = model.file_name("calibration"), f"Predicted and observed: {model.name}"
        yield Finding(name, title, text, None, figure, private=True)


def _leading(model: Validated) -> str:
    return "auc" if model.outcome.kind == "binary" else "concordance"


def _rows(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """At the last horizon, if the metric has any."""
    rows = scores[scores["metric"] == metric]
    return rows[rows["time"].isna() | (rows["time"] == rows["time"].max())]


def _ratios(ratios: pd.DataFrame, term: str, adjustment: str) -> pd.DataFrame:
    return ratios[(ratios["term"] == term) & (ratios["adjustment"] == adjustment)]


def _overall(rows: pd.DataFrame) -> pd.Series:
    """The pooled row, or that of the only study."""
    return (rows[rows["study"] == POOLED] if len(rows) > 1 else rows).iloc[0]
