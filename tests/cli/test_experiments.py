"""Every shipped experiment at toy size, and what each should find."""

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.config.building import build_analyses
from hetbench.config.options import BUNDLED
from hetbench.core.registry import Registry
from hetbench.testing import check_component
from tests.browser.conftest import browser  # noqa: F401
from tests.browser.reading import check_if_chromium_is_there
from tests.conftest import mean_of

CENTERS = ("generator.features=60", "replicates=3")
COMPENDIUM = ("data.features=200", "data.n=80", "data.studies=3", "generator.n=50", "replicates=2")
TOYS = {
    "centers_signal": (*CENTERS, "generator.informative=20", "generator.signal=0.14,0.5"),
    "centers_informative": (*CENTERS, "generator.informative=5,50"),
    "centers_sample_size": (*CENTERS, "generator.informative=20", "generator.n=40,150"),
    "centers_error_estimate": (
        *CENTERS,
        "generator.informative=20",
        "generator.external_cohorts=2",
        "generator.population=1100",
    ),
    "internal_validation": (
        "generator.features=200",
        "generator.n=75",
        "model.l1_ratio=0.95",
        "validation.samples=4",
        "validation.repeats=1",
        "replicates=3",
    ),
    "stability": ("data.features=100", "validation.samples=12"),
    "stability_prediction_error": (
        "data.features=60",
        "validation.samples=6",
        "model.steps=10",
        "interval_splits=2",
    ),
    "heterogeneity": (*COMPENDIUM, "model=mas_o_menos", "validation=cross_study", "replicates=10"),
    "heterogeneity_binary": (*COMPENDIUM, "scenario=baseline,same_model"),
    "heterogeneity_platform": (*COMPENDIUM, "scenario=baseline"),
    "normalization": (
        "data.features=900",
        "handling=HE11Asso1-1",
        "signal=weak,none",
        "model.strata=batch",
        "replicates=2",
    ),
    "discover": (
        "model.selectors=[none,univariate_screen]",
        "model.candidates=[mas_o_menos,random_forest]",
        "interval_splits=2",
        "analysis.discovery.refits=3",
    ),
    "evaluate": ("replicates=2", "interval_splits=2"),
    "estimands": ("replicates=3",),
    "benchmark": ("data=compendium_stand_in", *COMPENDIUM[:3], "data.seed=1,2", "replicates=1"),
    "which_validation": ("replicates=2", "validation.samples=3", "analysis.resemblance.draws=2"),
    "sample_size": ("data=gse7390", "generator.n=100,200", "replicates=3", "goal.target=0.9"),
}
PAGES_LIKE_ANOTHER = {
    "centers_informative",
    "centers_sample_size",
    "heterogeneity_binary",
    "heterogeneity_platform",
}


def test_every_experiment_has_a_toy():
    shipped = {path.stem for path in (BUNDLED / "experiment").glob("[!_]*")}
    assert shipped - TOYS.keys() == {"validate"}  # it needs a saved model, and has its own tests


@pytest.mark.parametrize("name", TOYS)
@pytest.mark.rendered
def test_toy(shortcuts, request, name):
    results = hetbench.run(f"experiment={name}", *TOYS[name], "workers=1")
    assert not results.errors
    assert results.summary.groupby("model")["n"].max().min() > 0
    for analysis in build_analyses(results.sweep.jobs[0], Registry.discover()).values():
        # Some analyses speak only of frozen models, or of fixed signatures.
        if next(iter(analysis.run(results.sweep)), None):
            check_component(analysis, sweep=results.sweep)
    if name not in PAGES_LIKE_ANOTHER or request.config.getoption("exhaustive"):
        check_if_chromium_is_there(request, results.folder)


def test_the_planted_outliers_and_endpoint_effects_are_found(run):
    tables = run(
        "experiment=stability",
        "data.features=1500",
        "validation.samples=150",
        "model=cox_boost",
        "model.hazard=subdistribution",
    ).tables
    candidates = tables["outlier_candidates"].head(3)
    assert candidates["feature"].str.startswith("artifact").all()
    update = tables["choice_effects"].query("term == 'endpoint=updated'").set_index("feature")
    assert update.loc[["fades", "emerges"], "significant"].all()
    assert update.loc["fades", "estimate"] < 0 < update.loc["emerges", "estimate"]


def test_arms_that_do_not_apply_are_skipped(run):
    results = run(
        "experiment=stability", "data=gse7390", "model.mandatory=[age]", "validation.samples=4"
    )
    assert len(results.sweep.jobs) == 2
    reasons = " ".join(results.sweep.manifest.skipped)
    assert all(
        text in reasons
        for text in ("needs competing events", "no such endpoint", "generator.outliers")
    )


@pytest.mark.parametrize(
    ("difference", "remedy"),
    [(None, None), ("own_effects=0.6", "same_model"), ("unreliable_genes=0.5", "filtered")],
)
def test_the_gap_is_attributed_to_its_source(run, difference, remedy):
    alike = [
        "data.own_effects=0",
        "data.unreliable_genes=0",
        "data.case_mix=0",
        "data.hazard_spread=0",
        "data.n=3000",
        "data.features=200",
    ]
    design = [
        "generator.true_models=known",
        "validation=cross_study",
        "validation.equal_training=true",
        "generator.filter_genes=100",
        "model=mas_o_menos",
        "model.keep=20",
    ]
    sweep = [
        "experiment=heterogeneity",
        "scenario=baseline,filtered,same_model",
        "data.studies=4",
        "analysis=study_gap",
        "replicates=40",
    ]
    gap = (
        run(*sweep, *alike, *design, *[f"data.{difference}"] * bool(difference))
        .tables["gap"]
        .set_index("scenario")
    )
    closed = gap["gap"].abs() < 3 * gap["gap_mcse"]
    assert closed.to_dict() == {scenario: remedy in (None, scenario) for scenario in gap.index}


def test_a_covariate_level_absent_from_one_study_is_noted(run):
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(size=(120, 5)))
        .add_prefix("g")
        .assign(time=rng.exponential(size=120), event=1, study=np.repeat(["a", "b"], 60))
    )
    table.assign(
        stage=np.where(table["study"] == "a", "early", rng.choice(["early", "late"], 120))
    ).to_csv("c.csv", index=False)
    results = run(
        "experiment=heterogeneity",
        "data=files",
        "data.path=c.csv",
        "scenario=balanced",
        "model=mas_o_menos",
        "replicates=2",
    )
    assert not results.errors
    assert any("do not occur in a" in caveat for caveat in results.sweep.manifest.caveats)


def test_real_handling_effects_from_a_table_or_a_pair(run):
    from hetbench.components.data.mirna_stand_in import MirnaStandIn

    biology = MirnaStandIn(features=600).load().cohort
    effects = pd.DataFrame(
        np.random.default_rng(0).normal(size=biology.x.shape), biology.samples, biology.features
    )
    effects.to_csv("effects.csv")
    (effects + biology.x).T.to_csv("again.csv")
    sweep = (
        "experiment=normalization",
        "data.features=600",
        "handling=HE11Asso11",
        "signal=moderate",
        "model=oracle",
        "preprocessor=none",
        "replicates=2",
        "analysis=none",
    )
    table, pair = (
        run(*sweep, "generator.effects_path=effects.csv"),
        run(*sweep, "generator.paired_path=again.csv"),
    )
    assert mean_of(table, "concordance") == pytest.approx(mean_of(pair, "concordance"))
    assert (
        "The biological effects are synthetic; the handling effects are real."
        in pair.sweep.manifest.caveats
    )


def test_a_fixed_signature_is_neither_refitted_nor_flipped(run):
    means = []
    for sign in (1, -1):
        pd.Series({"202240_at": sign, "203306_s_at": -sign}).to_csv(
            "weights.csv", header=sign > 0 and ["weight"]
        )
        results = run(
            "experiment=evaluate",
            "model=fixed_signature",
            "model.path=weights.csv",
            "baselines=[]",
            "analysis=none",
            "replicates=1",
        )
        means.append(mean_of(results, "concordance"))
    assert means[0] > 0.6
    assert sum(means) == pytest.approx(1)
