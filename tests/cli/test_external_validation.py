"""External validation, fixed signatures and saved models, as a user runs them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.cli.main import dispatch
from hetbench.components.analyses.external_validation import findings
from hetbench.core.errors import UserError
from hetbench.numerics.concordance import concordance_index, count_pairs
from tests.browser.conftest import browser  # noqa: F401
from tests.browser.reading import check_if_chromium_is_there

EVALUATE = ("experiment=evaluate", "data=files", "data.path=cohorts.csv")
ON_A = (*EVALUATE, "validation=external", "validation.train=[A]")
FIXED = (*EVALUATE, "model=fixed_signature", "baselines=[]")


def cohorts(kind="survival", signal=1.0, genes=12, seed=0):
    """Four studies of 90, in which g0 raises the risk and g1 lowers it. Age has no effect."""
    rng, n = np.random.default_rng(seed), 360
    table = pd.DataFrame(rng.normal(size=(n, genes))).add_prefix("g")
    risk = signal * (table["g0"] - table["g1"]).to_numpy()
    table.insert(0, "sample", [f"p{row}" for row in range(n)])
    table = table.assign(study=np.repeat(list("ABCD"), 90), age=rng.normal(60, 9, n).round())
    if kind == "binary":
        return table.assign(outcome=1 * (risk + rng.logistic(size=n) > 0))
    ends = [rng.uniform(30, 120, n), rng.exponential(60 * np.exp(-risk))]
    if kind == "competing":
        ends.append(rng.exponential(150, n))
    return table.assign(time_months=np.min(ends, axis=0), event=np.argmin(ends, axis=0))


def saved(table):
    table.to_csv("cohorts.csv", index=False)
    return table


def harrell(table, score):
    time, status = table[["time_months", "event"]].to_numpy().T
    return concordance_index(count_pairs(time, status == 1, score))


def estimates(results, metric, model="lasso"):
    rows = results.tables["per_study"].query("metric == @metric and model == @model")
    return rows.drop_duplicates("study", keep="last").set_index("study")


@pytest.fixture
def quick(run, monkeypatch):
    """Without the figures."""
    monkeypatch.setattr(findings, "_comparison", lambda _: findings.Finding("none", ""))
    for name in ("_forests", "_curves"):
        monkeypatch.setattr(findings, name, lambda *_: ())
    return run


@pytest.mark.parametrize("kind", ["survival", "competing", "binary"])
@pytest.mark.rendered
def test_one_command_gives_the_tables_and_figures(run, kind):
    saved(cohorts(kind))
    results = run(*ON_A, "validation.test=[B,C,D]")
    assert results.errors == []
    scores, ratios = results.tables["per_study"], results.tables["hazard_ratios"]
    ranking = ["auc"] if kind == "binary" else ["concordance", "dynamic_auc"]
    own = scores[scores["model"] == "lasso"]
    assert set(own["metric"]) == {*ranking, "brier", "observed_expected", "calibration_slope"}
    assert own[["ci_low", "ci_high"]].notna().all(axis=None)
    assert own.loc[own["pi_low"].notna(), "study"].unique().tolist() == ["pooled"]
    assert set(own["time"].dropna()) <= {12, 24, 36, 60}
    assert estimates(results, ranking[0]).loc["pooled", "ci_low"] > 0.5
    slope = estimates(results, "calibration_slope").loc["pooled"]
    assert 0.5 < slope["estimate"] < 2
    pooled = ratios[ratios["study"] == "pooled"].set_index(["term", "adjustment"])
    assert (pooled.loc["per_sd", "ci_low"] > 1).sum() == 2
    assert (pooled.loc["high_vs_low", "estimate"] > 2).sum() == 2
    assert pooled.loc[("age, per unit", "clinical"), "p"] > 0.05
    patients = results.tables["patients"].set_index("characteristic")
    assert patients.loc["Patients"].tolist() == ["90", "270", "90", "90", "90"]
    drawn = {path.stem for path in results.folder.glob("figures/*.svg")}
    curves = "roc_lasso" if kind == "binary" else "survival_lasso"
    assert {curves, "calibration_lasso", "forest_discrimination_lasso", "forest_models"} <= drawn


def test_the_exported_model_is_the_one_validated_and_owes_nothing_to_test_outcomes(quick):
    table = saved(cohorts())
    first = quick(*ON_A)
    model = first.folder / "signature.json"
    test = table[table["study"] == "C"]
    score = hetbench.load(model).predict(test, new_study=True)["score"]
    summary = first.summary.query("model == 'lasso' and metric == 'concordance' and test == 'C'")
    assert summary["mean"].item() == pytest.approx(harrell(test, score))
    row = estimates(first, "concordance").loc["C", ["estimate", "ci_low", "ci_high"]]
    assert row.tolist() == pytest.approx(summary[["mean", "ci_low", "ci_high"]].iloc[0].tolist())
    gaps = first.tables["paired_differences"].query("test == 'pooled' and metric == 'concordance'")
    gaps = gaps.set_index(["first", "second"])
    assert gaps.loc[("lasso", "clinical"), "high"] < 0
    assert gaps.loc[("clinical", "no_covariates"), "p"] > 0.05

    others = table["study"] != "A"
    for column, factor in (("time_months", 0.5), ("event", 1)):
        table.loc[others, column] = table.loc[others, column].to_numpy()[::-1] * factor
    saved(table.iloc[np.r_[100:360, :90]])
    second = quick(*ON_A)
    assert (second.folder / "signature.json").read_text() == model.read_text()
    pooled = estimates(second, "concordance").loc["pooled"]
    assert pooled["ci_low"] < 0.5 < pooled["ci_high"]


@pytest.mark.parametrize("unit", ["months", "years"])
def test_validate_repeats_the_validation_and_leaves_out_the_training_study(quick, unit, request):
    table = saved(cohorts())
    first = quick(*ON_A, "baselines=[]")
    if unit == "years":
        table = table.assign(time_years=table.pop("time_months") / 12)
    table.replace({"study": {"A": "renamed"}}).to_csv("new.csv", index=False)
    model = str(first.folder / "signature.json")
    assert dispatch(["validate", model, "data.path=new.csv", "workers=1"]) == 0
    (folder,) = Path("outputs/validate").iterdir()
    check_if_chromium_is_there(request, folder)
    for name in ("per_study", "hazard_ratios"):
        again, columns = pd.read_csv(folder / f"{name}.csv"), ["estimate", "ci_low", "ci_high"]
        assert again["study"].tolist() == first.tables[name]["study"].tolist()
        np.testing.assert_allclose(again[columns], first.tables[name][columns], rtol=1e-6)
    assert "trained on it: renamed" in " ".join(
        json.loads((folder / "sweep.json").read_text())["caveats"]
    )


def test_validate_refuses_what_would_mislead(quick):
    table = saved(cohorts())
    validate = ("experiment=validate", f"model.path={quick(*ON_A).folder / 'signature.json'}")
    new = table[table["study"] == "B"]
    wrong = {
        "no new patients": table[table["study"] == "A"],
        "units seem to differ": new.assign(time=new["time_months"] * 30).drop(
            columns="time_months"
        ),
        "lack 1 feature": new.drop(columns="g0"),
        "data's is binary": cohorts("binary", seed=1),
    }
    for message, data in wrong.items():
        saved(data)
        with pytest.raises(UserError, match=message):
            quick(*validate, "data.path=cohorts.csv")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "validation.train"),
        (["validation.train=[a]"], "no study a"),
        (["validation.train=[A]", "validation.test=[A,B]"], "A is trained on"),
        (["validation.train=[A,B,C,D]"], "no patient to test on"),
        (["validation.test=[A,B,C,D]"], "no study to train on"),
    ],
)
def test_studies_must_be_named_sensibly(quick, settings, message):
    saved(cohorts())
    with pytest.raises(UserError, match=message):
        quick(*EVALUATE, "validation=external", *settings)


def test_a_patient_is_tested_once_and_never_after_training(quick):
    table = cohorts().assign(patient=lambda rows: rows["sample"])
    again = table.iloc[[0, 1, 100]].assign(sample=["x", "y", "z"], study="B")
    saved(pd.concat([table, again]))
    results = quick(*ON_A, "baselines=[]", "data.patient=patient", "precision=0.001")
    assert estimates(results, "concordance").loc["B", "n"] == 90


def test_tiny_studies_cost_the_others_neither_their_results_nor_their_horizons(quick):
    table = cohorts()
    table.loc[359, ["study", "time_months"]] = ["single", 0.5]
    table.loc[350:358, ["study", "event"]] = ["no events", 0]
    saved(table)
    results = quick(*ON_A, "baselines=[]")
    assert "lasso could not score single" in results.answer[0]
    found = estimates(results, "dynamic_auc")
    assert np.isnan(found.loc["no events", "estimate"])
    assert found.loc["pooled", "n"] == 260
    assert found.loc["pooled", "time"] >= 36


def test_a_continuous_outcome_is_validated_too(quick):
    table = cohorts("binary")
    saved(table.assign(outcome=table["g0"] + np.random.default_rng(1).normal(size=len(table))))
    results = quick(*ON_A, "baselines=[]")
    assert estimates(results, "mse").loc["pooled", "estimate"] == pytest.approx(1, abs=0.3)


def test_a_fixed_signature_is_scored_as_given_without_folds(quick):
    table = saved(cohorts())
    results = quick(*FIXED, "+model.weights={g0:-1,g1:2}", "preprocessor=none")
    assert [job.fits for job in results.sweep.jobs] == [1]
    found = estimates(results, "concordance", "fixed_signature")
    for name, study in table.groupby("study"):
        expected = harrell(study, 2 * study["g1"] - study["g0"])
        assert found.loc[name, "estimate"] == pytest.approx(expected)
    assert found.loc["pooled", "ci_high"] < 0.5
    assert "brier" not in {*results.summary["metric"], *results.tables["per_study"]["metric"]}
    with pytest.raises(UserError, match="cannot do without outcomes"):
        quick(*FIXED, "+model.weights={g0:1}", "preprocessor=univariate_screen")


def test_recalibration_is_labelled(quick):
    saved(cohorts())
    results = quick(*ON_A, *FIXED[3:], "+model.weights={g0:9,g1:-9}", "model.recalibrate=true")
    slope = estimates(results, "calibration_slope", "fixed_signature (recalibrated)").loc["pooled"]
    assert 0.5 < slope["estimate"] < 2
    assert any("recalibrated" in line for line in results.sweep.manifest.caveats)


def test_each_list_of_a_file_is_scored_and_its_coverage_reported(quick):
    saved(cohorts())
    Path("sets.gmt").write_text("risky\t\tG0\tnone\nidle\t\tg5\tg6\tg7\nabsent\t\tnone\n")
    results = quick(*FIXED, "model.path=sets.gmt")
    coverage = results.tables["signature_coverage"].set_index("signature")["coverage"]
    assert coverage.to_dict() == {"risky": 0.5, "idle": 1, "absent": 0}
    assert estimates(results, "concordance", "risky").loc["pooled", "ci_low"] > 0.5
    idle = estimates(results, "concordance", "idle").loc["pooled"]
    assert idle["ci_low"] < 0.5 < idle["ci_high"]


def test_a_planted_list_beats_random_ones_and_noise_does_not(quick):
    table = cohorts(genes=300)
    table[["g2", "g3"]] = table[["g2", "g3"]].add(table["g0"], axis=0)
    saved(table)
    lists = [f"idle{k}\t\tg{10 + 3 * k}\tg{11 + 3 * k}\tg{12 + 3 * k}" for k in range(5)]
    Path("sets.gmt").write_text("\n".join(["planted\t\tg0\tg2\tg3", *lists]))
    results = quick(
        *FIXED, "model.path=sets.gmt", "analysis=random_signatures", "analysis.draws=100"
    )
    ranks = results.tables["random_signatures"]
    assert ranks.loc[ranks["better_than_random"], "model"].tolist() == ["planted"]
    assert (ranks["coverage"] == 1).all()


@pytest.mark.parametrize("validation", [ON_A[3:], ("validation=kfold", "validation.folds=3")])
@pytest.mark.parametrize("signal", [0, 1])
def test_a_selected_signature_is_ranked_on_held_out_patients(quick, validation, signal):
    saved(cohorts(genes=200, signal=signal))
    screened = ("model=cox", "preprocessor=univariate_screen", "preprocessor.keep=2")
    settings = ("analysis=random_signatures", "analysis.draws=100", "baselines=[]", "replicates=1")
    results = quick(*EVALUATE, *validation, *screened, *settings, "interval_splits=0")
    assert results.tables["random_signatures"]["better_than_random"].item() == bool(signal)


def test_ovarian_cohorts_validate_a_model_from_tcga(quick, real_data):
    data = f"data.path={real_data / 'ovarian_11studies'}"
    results = quick(*EVALUATE[:2], data, "validation=external", "validation.train=[TCGA]")
    pooled = estimates(results, "concordance").loc["pooled"]
    assert (pooled["n"], pooled["events"]) == (1027, 608)
    assert 0.5 < pooled["ci_low"] < pooled["ci_high"] < 0.65
    assert "clinical" in set(results.tables["hazard_ratios"]["adjustment"])
