"""Intervals and verdicts on real cohorts: noise gives no claim, and a planted truth is found."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from hetbench.cli.main import dispatch
from hetbench.reporting.caveats import missing_intervals
from tests.conftest import ROOT, mean_of

CASES = ROOT / "tests" / "cases"
EVALUATE = ("experiment=evaluate", "data=files", "data.path=cohort.csv", "replicates=1")
RIDGE = ("model=ridge", "model.penalty=1", "preprocessor=none", "metric=concordance")
PLAIN = (*EVALUATE, *RIDGE, "baselines=[]", "analysis=none", "interval_splits=6")
PLUGIN = """
import numpy as np
from hetbench.api import Split, average_held_out, component

@component("validation", "thirds")
class Thirds:
    least: int = 0

    def splits(self, cohort, rng):
        if len(cohort) < self.least:
            raise ValueError("too small")
        fold = rng.permutation(len(cohort)) % 3
        return [Split.holding_out(fold == k) for k in range(3)]

    def combine(self, scores):
        return average_held_out(scores, "thirds")
"""


def write_cohort(risk, sizes=(160,), hazard=1.0):
    """`risk` gives the log hazard from the table. The first three genes follow age."""
    rng, n = np.random.default_rng(0), sum(sizes)
    table = pd.DataFrame(rng.standard_normal((n, 10)), columns=[f"g{k}" for k in range(10)])
    table["age"] = rng.standard_normal(n)
    table[["g0", "g1", "g2"]] += table[["age"]].to_numpy()
    table["study"] = np.repeat(list("ABCD"[: len(sizes)]), sizes)
    time, censoring = rng.exponential(np.exp(-risk(table)) / hazard), rng.uniform(1, 3, n)
    table = table.assign(time=np.minimum(time, censoring), event=1 * (time < censoring))
    table.assign(age=60 + 8 * table["age"]).to_csv("cohort.csv", index_label="id")


def noise(table):
    return 0 * table["age"]


def gene(table):
    return 1.5 * table["g5"]


def test_models_do_not_differ_on_noise(run):
    path = CASES / "paired_difference_on_noise" / "noise.csv"
    models = ("model=ridge,mas_o_menos,cox_boost", "metric=concordance", "interval_splits=5")
    results = run(*EVALUATE, f"data.path={path}", *models, "analysis=none")
    pairs = results.tables["paired_differences"]
    assert len(pairs) == 6
    assert ((pairs["low"] < 0) & (pairs["high"] > 0)).all()


def test_frozen_models_have_intervals_and_contrasts_in_each_study(run):
    write_cohort(gene, (80, 60, 60))
    frozen = ("validation=external", "validation.train=[A]", "baselines=[no_covariates]")
    results = run(*PLAIN, *frozen)
    assert results.summary.query("model == 'ridge'")["ci_low"].gt(0.55).tolist() == [True, True]
    pairs = results.tables["paired_differences"].set_index("test")
    assert list(pairs.index) == ["B", "C", "pooled"]
    assert pairs.loc[["B", "C"], "high"].lt(0).all()


def test_a_brier_interval_stays_below_one(run):
    folder = CASES / "brier_interval_above_one"
    results = run(
        *("data=files", f"data.path={folder / 't.csv'}", "generator=observed", "replicates=1"),
        *("preprocessor=none", "model=fixed_signature", f"model.path={folder / 'w.csv'}"),
        "model.recalibrate=true",
        *("validation=leave_one_study_out", "metric=brier", "metric.times=[2.5]"),
    )
    assert results.summary["ci_low"].gt(0).all()
    assert results.summary["ci_high"].lt(1).all()


def test_a_real_difference_is_found_by_every_validation_and_after_merging(run):
    write_cohort(gene, (90, 70))
    ridge = run(*PLAIN)
    assert len(ridge.summary) == 4
    assert ridge.summary["ci_low"].gt(0.55).all()
    assert (ridge.summary["ci_high"] - ridge.summary["ci_low"]).between(0.05, 0.3).all()
    null = run(*(word for word in PLAIN if not word.startswith("model")), "model=no_covariates")
    assert dispatch(["report", str(null.folder), str(ridge.folder)]) == 0
    (folder,) = Path("outputs/comparison").iterdir()
    pairs = pd.read_csv(folder / "paired_differences.csv").query("compared == 'model'")
    assert len(pairs) == 4
    assert pairs["low"].gt(0.05).all()


def test_a_sweep_from_before_the_halves_opens_and_claims_no_difference(run):
    write_cohort(gene)
    old, new = (run(*PLAIN, "baselines=[no_covariates]", f"seed={seed}").folder for seed in (1, 2))
    for name in ("sampling", "half_replicates"):
        (old / f"{name}.parquet").unlink()
    with pq.ParquetFile(old / "summary.parquet") as file:
        summary = file.read().drop_columns("ci_note")
    pq.write_table(summary, old / "summary.parquet", row_group_size=1)
    assert dispatch(["report", str(old)]) == dispatch(["report", str(old), str(new)]) == 0
    (folder,) = Path("outputs/comparison").iterdir()
    before, after = pd.read_csv(folder / "paired_differences.csv").itertuples()
    assert "run it again" in before.note
    assert after.high < 0


def test_more_replicates_do_not_narrow_the_interval(run):
    write_cohort(noise)
    few, many = (run(*PLAIN, f"replicates={count}").summary.iloc[0] for count in (2, 6))
    assert many["ci_high"] - many["ci_low"] == pytest.approx(few["ci_high"] - few["ci_low"], 0.02)
    assert many["ci_low"] < 0.5 < many["ci_high"]


def test_without_halves_there_is_no_interval_anywhere(run):
    write_cohort(gene)
    results = run(*PLAIN, "interval_splits=0", "baselines=[no_covariates]")
    assert "ci_low" not in results.summary
    assert results.tables["paired_differences"][["low", "high", "p"]].isna().all(axis=None)
    assert any("interval_splits is 0" in line for line in missing_intervals(results.sweep))


def test_estimators_that_use_training_scores_get_no_interval(run):
    write_cohort(noise)
    summary = run(*PLAIN, "validation=bootstrap", "validation.samples=5").summary
    given = summary["ci_low"].notna()
    assert summary.loc[given, "estimator"].tolist() == ["out_of_bag"]
    assert summary.loc[~given, "ci_note"].str.contains("training samples").all()


def test_a_plugins_validation_gets_intervals_unless_it_cannot_split_a_half(run):
    write_cohort(gene)
    Path("mine.py").write_text(PLUGIN)
    results = run(*PLAIN, "plugins=[mine.py]", "validation=thirds", "validation.least=0,100")
    able, unable = results.summary.itertuples()
    assert 0.55 < able.ci_low < able.mean < able.ci_high
    assert np.isnan(unable.ci_low)
    assert "too few halves" in unable.ci_note
    assert not results.errors


def test_a_lasso_with_few_events_still_has_an_interval(run):
    write_cohort(gene, (100,), hazard=0.1)
    assert 12 <= pd.read_csv("cohort.csv")["event"].sum() < 22
    summary = run(*EVALUATE, "analysis=none", "baselines=[]", "interval_splits=5").summary
    assert summary.query("metric == 'concordance'")["ci_low"].notna().all()


def test_all_validations_weigh_studies_alike(run):
    write_cohort(lambda table: np.where(table["study"] == "A", gene(table), 0), (240, 60))
    options = (*PLAIN, "interval_splits=0", "validation=kfold,cross_study")
    results = run(*options)
    mixed = mean_of(results, "concordance", estimator="kfold")
    assert mean_of(results, "concordance", estimator="within") == pytest.approx(mixed, abs=0.03)
    plain = run(*options, "validation.weights=equal")
    assert mean_of(plain, "concordance", estimator="within") < mixed - 0.07


def test_the_gap_and_the_matrix_tell_a_study_that_differs_from_noise(run):
    write_cohort(lambda table: np.where(table["study"] == "A", 1, -1) * gene(table), (90, 90))
    options = (*PLAIN, "validation=cross_study", "analysis=[study_gap,study_matrix]")
    tables = run(*options).tables
    matrix = tables["study_matrix"]
    assert tables["gap"]["gap_low"].item() > 0.2
    assert matrix.query("train == test")["low"].gt(0.5).all()
    assert matrix.query("train != test")["high"].lt(0.5).all()
    write_cohort(noise, (90, 90))
    gap = run(*options).tables["gap"].iloc[0]
    assert gap["gap_low"] < 0 < gap["gap_high"]


@pytest.mark.parametrize(
    ("risk", "adds", "interacts"),
    [
        (lambda table: table["age"], False, False),
        (lambda table: table["age"] + table["g5"], True, False),
        (lambda table: table["age"] + table["g5"] * (1 + table["age"]), True, True),
    ],
)
def test_genes_add_to_age_only_if_they_are_more_than_its_proxy(run, risk, adds, interacts):
    write_cohort(risk, (400,))
    options = ("analysis=added_value", "metric=integrated_brier", "baselines=[clinical]")
    results = run(*PLAIN, *options, "model.mandatory=[age]", "model.penalty=0.02")
    assert ("add to the clinical data? Yes." in results.answer[0]) == adds
    terms = results.tables["interaction_test"].set_index("term")["p"].lt(0.05)
    assert terms.to_dict() == {"molecular": adds, "clinical × molecular": interacts}
    assert (results.tables["error_differences"]["high"].item() < 0) == adds


def test_a_score_that_only_follows_age_predicts_but_adds_nothing(run):
    write_cohort(lambda table: table["age"], (300,))
    results = run(*PLAIN, "analysis=beyond_clinical")
    assert results.summary["ci_low"].item() > 0.55
    assert results.tables["added_value"]["adds"].item() == "not shown"


def test_a_correlations_interval_stays_within_its_range(run):
    write_cohort(lambda table: table["age"], (60,))
    table = run(*PLAIN, "analysis=beyond_clinical", "interval_splits=1").tables["added_value"]
    assert -1 <= table["low"].item() < table["high"].item() <= 1


def test_the_calibration_plot_shows_the_overfitting_of_the_scored_fits(run):
    """Each fit has 20 patients. The mean of their predictions would look too cautious instead."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((200, 12))).add_prefix("g")
    table.assign(outcome=table["g0"] + rng.standard_normal(200)).to_csv(
        "cohort.csv", index_label="id"
    )
    results = run(
        *(*PLAIN, "model.penalty=0.01", "metric=calibration_slope", "analysis=held_out_plots"),
        *("validation=holdout", "validation.fraction=0.1", "validation.repeats=20"),
    )
    points = results.tables["calibration"]
    slope = np.polyfit(points["expected"], points["observed"], 1)[0]
    assert slope == pytest.approx(mean_of(results, "calibration_slope"), abs=0.1)
    assert slope < 0.6
    assert ((points["low"] < points["observed"]) & (points["observed"] < points["high"])).all()


def test_rare_mutations_in_several_studies_do_not_empty_the_lasso(run):
    write_cohort(lambda table: gene(table) / 2 + 1.0 * (table["study"] == "A"), (120, 100, 80))
    table = pd.read_csv("cohort.csv")
    carriers = {f"mutation{k}": 1 * (table.index == 20 * k) for k in range(15)}
    table.assign(**carriers).to_csv("cohort.csv", index=False)
    results = run(*EVALUATE, "validation=kfold", "analysis=none", "interval_splits=0")
    assert mean_of(results, "concordance", model="lasso") > 0.63


@pytest.mark.parametrize("permuted", [False, True])
def test_mutations_add_to_the_clinical_data_in_leukemia(run, real_data, permuted):
    samples = pd.read_csv(real_data / "aml_amlsg" / "samples.csv")
    mutations = pd.read_parquet(real_data / "aml_amlsg" / "mutation.parquet")
    if permuted:
        mutations["id"] = np.random.default_rng(0).permutation(mutations["id"])
    clinical = ["age", "female", "ecog", "wbc", "ldh", "platelets", "aml_type"]
    table = samples[["id", "time", "event", "study", *clinical]].merge(mutations)
    table.to_csv("cohort.csv", index=False)
    results = run(
        *(*EVALUATE, f"data.covariates=[{','.join(clinical)}]", "validation=kfold", "baselines=[]"),
        *("metric=concordance", "analysis=beyond_clinical", "interval_splits=4"),
    )
    assert results.tables["added_value"]["adds"].item() == ("not shown" if permuted else "yes")
