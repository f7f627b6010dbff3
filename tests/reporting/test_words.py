"""The report's words: names, units, caveats, the methods paragraph, and the standard figures."""

import numpy as np

from hetbench.api import component
from hetbench.components.models.no_covariates import NoCovariates
from hetbench.core.plotting import panels, swept_log_axis
from hetbench.core.words import Words
from hetbench.reporting.caveats import merged
from hetbench.reporting.figures import metric_figures
from hetbench.reporting.methods import methods_paragraphs
from tests.conftest import SMALL

COHORT = (
    "data=gse7390", "generator=observed", "preprocessor=none", "validation=kfold", "replicates=1",
    "validation.folds=3", "interval_splits=2", "model=ridge,no_covariates", "model.penalty=0.5",
)  # fmt: skip


@component("model", "flat_guess", report_words={"model=flat_guess": "a flat guess"})
class FlatGuess(NoCovariates):
    pass


def test_users_names_are_left_alone():
    words = Words(own={"HE11": "handling effects in both"}, settings=["handling", "signal"])
    assert words.value("test", "my_study") == "my_study"
    assert words.arm({"handling": "HE11", "signal": "weak", "generator.n": 50}) == (
        "handling effects in both, signal: weak, patients: 50"
    )


def test_a_plugin_brings_its_words(run):
    sweep = run(*SMALL, model=FlatGuess()).sweep
    assert "a flat guess" in sweep.words.job(sweep.jobs[0], [])


def test_methods_and_figures_of_a_real_cohort(run):
    sweep = run(*COHORT, "metric=[dynamic_auc,integrated_brier]").sweep
    (text,) = methods_paragraphs(sweep)
    for fact in ("198 samples", "3-fold cross-validation", "λ = 0.5", "2 pairs", "up to 15 years"):
        assert fact in text
    auc = next(metric_figures(sweep))
    assert "With no predictors it is always 0.5" in auc.text
    (ax,) = auc.figure.axes
    assert ax.get_legend_handles_labels()[1] == ["Ridge regression"]
    assert ax.get_xticklabels()[-1].get_text() == "15 years"


def test_the_methods_admit_a_leak(run):
    sweep = run(
        *COHORT[:5],
        "validation.folds=2",
        "validation.tune=once",
        "interval_splits=0",
        "model=ridge",
    ).sweep
    assert "optimistic" in methods_paragraphs(sweep)[0]
    assert "repeated in each training set" not in methods_paragraphs(sweep)[0]


def test_bands_and_axes_stay_within_the_range(run):
    sweep = run(*SMALL, "replicates=2", "metric=fdr", "generator.signal=0.1,1").sweep
    (finding,) = metric_figures(sweep)
    (ax,) = finding.figure.axes
    drawn = np.concatenate(
        [path.vertices[:, 1] for band in ax.collections for path in band.get_paths()]
    )
    assert drawn.min() == 0 or drawn.max() == 1  # so the interval did reach an end
    assert -0.03 < min(drawn.min(), *ax.get_ylim()) < max(drawn.max(), *ax.get_ylim()) < 1.03


def test_a_remark_on_several_files_is_made_once():
    lines = [f"In {name}: Outcome in {name}: the time is os." for name in ("a.csv", "b.csv")]
    assert merged([*lines, "In c.csv: it differs.", "Other.", "Other."]) == [
        "In a.csv, b.csv: Outcome in each: the time is os.",
        "In c.csv: it differs.",
        "Other.",
    ]


def test_a_baseline_gets_no_panels_of_its_own(run):
    models = ("model=ridge,no_covariates", "model.penalty=0.1,1", "preprocessor=none")
    sweep = run(*SMALL, *models, "replicates=2", "metric=mse", "generator.signal=0.5,1").sweep
    (finding,) = metric_figures(sweep)
    assert all(len(ax.lines) == 3 for ax in finding.figure.axes)


def test_a_recipe_is_named_by_its_learner_and_selector():
    assert Words().recipe("all + pls") == "partial least squares"
    assert Words().recipe("forest + forest") == "random forest after selection by a forest"


def test_a_swept_axis_has_ticks_at_the_values_tried_that_have_room():
    _, (ax,) = panels()
    swept_log_axis(ax, [400, 50, 150, 155, 50])
    assert ax.get_xticks().tolist() == [50, 150, 400]
