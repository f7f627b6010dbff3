"""Saved models score new patients rightly, or refuse."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.cli.main import dispatch
from hetbench.core.errors import UserError
from tests.conftest import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::hetbench.core.errors.Note")

CASES = ROOT / "tests/cases"
OLD = CASES / "format_1"
GENES = [f"GN{k}" for k in range(1, 7)]


@pytest.fixture
def train(run):
    def fit(table, *overrides):
        if isinstance(table, pd.DataFrame):
            table.to_csv("train.csv", index=False)
            table = "train.csv"
        quick = ["replicates=1", "baselines=[]", "validation=holdout", "analysis=export"]
        quick += ["interval_splits=0"]
        chosen = overrides or ["model=cox"]
        results = run("experiment=evaluate", "data=files", f"data.path={table}", *quick, *chosen)
        assert not results.errors
        return hetbench.load(results.folder / "signature.json"), results.folder

    return fit


@pytest.fixture
def cohort():
    table = pd.read_csv(OLD / "competing.csv", dtype={"stage": str})
    return table.assign(OS_STATUS=(table["OS_STATUS"] == 1) * 1)


def predict(predictor, table, *arguments, **settings):
    table.drop(columns=["OS_MONTHS", "OS_STATUS"], errors="ignore").to_csv("new.csv", index=False)
    return predictor.predict("new.csv", *arguments, **settings)


def score(capsys, model, file, *words):
    assert dispatch(["score", str(model), f"data.path={file}", *words]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"sample": str})


@pytest.mark.parametrize("name", ["cause_specific", "combat"])
def test_format_1_scores_as_it_did(name):
    expected = pd.read_csv(OLD / f"{name}_scores.csv")
    scored = hetbench.load(OLD / f"{name}.json").predict(OLD / "new.csv")
    for column in ("score", "risk_by_29"):
        assert scored[column].to_numpy() == pytest.approx(expected[column].to_numpy())


def test_one_patient_has_the_risk_that_coxph_gives(train, capsys):
    _, folder = train(CASES / "score_one_sample/train.csv")
    file = CASES / "score_one_sample/one.csv"
    one = score(capsys, folder / "signature.json", file, "like=train.csv", "times=[930]")
    assert one["sample"].tolist() == ["NEW1"]
    assert one.iloc[0, 2:].tolist() == pytest.approx([2.137133, 0.999987], abs=1e-5)


def test_a_model_whose_metrics_had_no_horizon(train):
    case = CASES / "score_crash_no_horizon"
    predictor, _ = train(case / "train.csv", "model=cox", "metric=concordance")
    scores = predictor.predict(case / "new.csv")["score"]
    assert scores.tolist() == pytest.approx([2.137133, -2.601016], abs=1e-5)


@pytest.mark.parametrize("file", ["one.csv", "tcga.csv", "numids.csv"])
def test_rows_keep_their_ids_and_order(file, capsys):
    scored = score(capsys, CASES / "score/sig.json", CASES / "score" / file, "like=train.csv")
    given = pd.read_csv(CASES / "score" / file, dtype=str)
    assert scored["sample"].tolist() == given.iloc[:, 0].tolist()


def test_a_data_frame_is_scored_like_its_file():
    predictor, file = hetbench.load(CASES / "score/sig2.json"), CASES / "score/ref2.csv"
    backwards = predictor.predict(pd.read_csv(file, index_col=0)[::-1], times=[12, 60])
    expected = predictor.predict(file, times=[12, 60])[::-1]
    columns = ["sample", "score", "risk_by_12", "risk_by_60"]
    assert backwards[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()


def test_covariates_are_read_as_in_training():
    predictor = hetbench.load(CASES / "score/sig2.json")
    plain, capitals, old = (
        predictor.predict(CASES / "score" / file)["score"]
        for file in ("ref2.csv", "sexCase.csv", "age89.csv")
    )
    assert capitals.tolist() == plain.tolist()
    assert old[0] - plain[0] == pytest.approx((90 - 55) * 0.009864234793355495)


def test_format_1_refuses_unlogged_values():
    with pytest.raises(UserError, match="far off the training scale"):
        hetbench.load(CASES / "score/sig.json").predict(CASES / "score/unlogged.csv")


def test_a_risk_does_not_depend_on_the_other_patients(train, cohort):
    predictor, _ = train(cohort, "model=cox", "model.mandatory=[age,stage]")
    everyone = predict(predictor, cohort).set_index("sample")
    low = everyone.nsmallest(15, "score").index
    for some in (cohort[cohort["stage"] == "3"], cohort[cohort["sample"].isin(low)]):
        own = predict(predictor, some).set_index("sample")
        assert own.iloc[:, 1:].to_numpy() == pytest.approx(
            everyone.loc[own.index].iloc[:, 1:].to_numpy()
        )


def test_several_studies_need_a_declaration(train, cohort):
    shift = np.arange(len(cohort)) % 2
    both = cohort.assign(
        study=np.where(shift, "B", "A"), **{g: cohort[g] + 9 * shift for g in GENES}
    )
    predictor, _ = train(both)
    with pytest.raises(UserError, match=r"like=STUDY \(A, B\).*new_study=true"):
        predict(predictor, cohort)
    with pytest.raises(UserError, match="far off the training scale"):
        predict(predictor, cohort, like="B")
    with pytest.raises(UserError, match="a new study needs 10"):
        predict(predictor, cohort[:5], new_study=True)
    with pytest.raises(UserError, match="only one of the two seems to be logged"):
        predict(predictor, cohort.assign(**{g: 2 ** cohort[g] for g in GENES}), new_study=True)
    of_a = cohort[::2]
    expected = predict(predictor, of_a, like="A")["score"].to_numpy()
    assert predict(predictor, of_a.assign(study="A"))["score"].to_numpy() == pytest.approx(expected)
    moved = of_a.assign(**{g: 2 * of_a[g] - 20 for g in GENES})
    assert predict(predictor, moved, new_study=True)["score"].to_numpy() == pytest.approx(expected)


def test_what_is_off_scale_or_missing_is_refused(train, cohort):
    predictor, _ = train(cohort, "model=cox", "model.mandatory=[age,stage]")
    new = cohort[:20]
    first = np.arange(20) == 0
    for message, table in {
        "features of .* far off": new.assign(**{g: new[g] - 8 for g in GENES}),
        "medians differ": new.assign(**{g: new[g] - 2 for g in GENES}),
        "decides the risk: GN1 is 80 for P000x": new.assign(GN1=new["GN1"].mask(first, 80)),
        "covariate is far off": new.assign(age=new["age"] * 365),
        "lack 1 feature .* GN2": new.drop(columns="GN2"),
        "lack the covariate age": new.drop(columns="age"),
        "needs GN1, missing for P000x": new.assign(GN1=new["GN1"].mask(first)),
        "needs stage, missing for P000x": new.assign(stage=new["stage"].mask(first)),
        "knows only 1, 2, 3, 3B": new.assign(stage=new["stage"].mask(first, "4")),
    }.items():
        with pytest.raises(UserError, match=message):
            predict(predictor, table)
    with pytest.raises(UserError, match=r"within the training follow-up: .* months"):
        predict(predictor, new, [1826])
    gap = predict(predictor, new.assign(GN1=new["GN1"].mask(first)), impute=True)
    mean = predict(predictor, new.assign(GN1=new["GN1"].mask(first, cohort["GN1"].mean())))
    assert gap["score"].to_numpy() == pytest.approx(mean["score"].to_numpy())
    assert len(predict(predictor, new.assign(age=new["age"] * 365), extrapolate=True)) == 20


def test_counts_with_long_tails_pass_and_their_logarithms_do_not(train, cohort):
    rng = np.random.default_rng(1)
    counts = cohort.assign(**{g: np.round(np.exp(cohort[g])) for g in GENES})
    predictor, _ = train(counts)
    fresh = pd.DataFrame(np.round(np.exp(rng.normal(8, 1, (500, 6)))), columns=GENES)
    fresh.insert(0, "sample", [f"N{k:03d}x" for k in range(500)])
    assert len(predict(predictor, fresh)) == 500
    with pytest.raises(UserError, match="far off the training scale"):
        predict(predictor, cohort)


def test_percentages_and_proportions_are_told_apart(train, cohort):
    shares = np.random.default_rng(2).dirichlet(np.full(60, 0.3), len(cohort)).round(4)
    species = pd.DataFrame(shares).add_prefix("species_")
    facts = cohort.drop(columns=GENES)
    predictor, folder = train(facts.join(100 * species), "model=ridge")
    assert "The baseline at time " in (folder / "report.html").read_text("utf-8")
    assert len(predict(predictor, facts.join(100 * species[::-1].reset_index(drop=True)))) == 120
    with pytest.raises(UserError, match="times as large"):
        predict(predictor, facts.join(species))


def test_the_competing_signature_is_needed_and_no_other_feature():
    predictor, new = hetbench.load(OLD / "cause_specific.json"), pd.read_csv(OLD / "new.csv")
    assert predictor.model.fit.signature.features.tolist() == ["GN2"]
    with pytest.raises(UserError, match=r"lack 1 feature .* GN6"):
        predict(predictor, new.drop(columns="GN6"))
    fewer = predict(predictor, new.drop(columns=["GN1", "GN3"]).assign(GN4=np.nan))
    assert fewer["risk_by_29"].tolist() == predict(predictor, new)["risk_by_29"].tolist()


def test_the_table_holds_the_whole_equation(train, cohort):
    predictor, folder = train(cohort, "model=cox", "model.mandatory=[age,stage]")
    values = cohort.join(pd.get_dummies(cohort["stage"], prefix="stage", prefix_sep="="))
    total = 0
    for term in pd.read_csv(Path(folder, "signature.csv")).itertuples():
        value = 1 if term.kind == "baseline" else values[term.feature]
        total += term.weight * ((value - term.mean) / term.sd if term.kind == "feature" else value)
    risk = predict(predictor, cohort).iloc[:, -1].to_numpy()
    assert risk == pytest.approx(1 - np.exp(-np.exp(total.to_numpy(float))))
