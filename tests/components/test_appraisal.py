"""The answers of `evaluate` and `validate`: a planted truth is found, and noise gives no claim."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.cli.main import dispatch
from hetbench.reporting.methods import methods_paragraphs

EVALUATE = ("experiment=evaluate", "data=files", "data.path=cohort.csv", "replicates=1")
RIDGE = ("model=ridge", "model.penalty=0.01", "preprocessor=none", "metric=concordance")
PLAIN = (*EVALUATE, *RIDGE, "baselines=[clinical]")
REFITTED = (*PLAIN, "analysis=appraisal", "interval_splits=6", "validation=leave_one_study_out")
FOLDS = (*REFITTED, "validation=kfold", "validation.folds=3")
FROZEN = (*PLAIN, "analysis=external_validation", "validation=external", "validation.train=[A]")
UNKNOWN = "The data cannot tell"
# Each way to score is tried on each kind of outcome only in an exhaustive run.
slow = pytest.mark.exhaustive
KINDS = [
    (REFITTED, "survival"),
    (FROZEN, "binary"),
    pytest.param(FROZEN, "continuous", marks=slow),
    pytest.param(FROZEN, "survival", marks=slow),
    pytest.param(FROZEN, "competing", marks=slow),
    pytest.param(REFITTED, "competing", marks=slow),
    pytest.param(REFITTED, "binary", marks=slow),
    pytest.param(REFITTED, "continuous", marks=slow),
]
BOTH = [REFITTED, pytest.param(FROZEN, marks=slow)]


def write(risk, kind="survival", sizes=(250, 250, 250), genes=4, age=True, seed=0):
    rng, n = np.random.default_rng(seed), sum(sizes)
    table = pd.DataFrame(rng.standard_normal((n, genes))).add_prefix("g")
    table["age"] = rng.normal(60, 10, n)
    table["study"] = np.repeat(list("ABCD"[: len(sizes)]), sizes)
    predictor = risk(table) + np.zeros(n)
    if kind == "continuous":
        table["outcome"] = predictor + rng.standard_normal(n)
    elif kind == "binary":
        table["outcome"] = 1 * (predictor > rng.logistic(size=n))
    else:
        other = rng.exponential(4, n) if kind == "competing" else np.full(n, np.inf)
        times = np.array([rng.uniform(1, 3, n), rng.exponential(np.exp(-predictor)), other])
        table = table.assign(time=times.min(axis=0), event=times.argmin(axis=0))
    table.drop(columns=[] if age else ["age"]).to_csv("cohort.csv", index=False)
    return ("data.event_values=[1]", "data.competing_values=[2]") if kind == "competing" else ()


def answers(results):
    """By a word of each question."""
    assert not results.errors
    words = ("predict", "best", "beat", "add", "transfer", "calibrated", "worry")
    parts = [line.partition("? ") for line in results.answer]
    return {word: answer for question, _, answer in parts for word in words if word in question}


@pytest.mark.parametrize(("way", "kind"), KINDS)
def test_a_gene_that_works_everywhere_gets_every_yes(run, way, kind):
    coding = write(lambda table: table["g0"], kind)
    found = answers(run(*way, *coding))
    assert all(found[word].startswith("Yes") for word in ("predict", "beat", "transfer"))
    assert "not shown to add" not in found["beat"]
    assert not found["calibrated"].startswith("No")
    assert found["worry"].startswith("Beyond the answers above, none")


@pytest.mark.parametrize(("way", "kind"), KINDS)
def test_noise_gets_no_yes(run, way, kind):
    coding = write(lambda _: 0, kind, (50, 50, 50))
    found = answers(run(*way, *coding))
    assert all(found[word].startswith(UNKNOWN) for word in ("predict", "beat", "transfer"))
    assert "not shown to add" in found["beat"] or (way, kind) == (FROZEN, "continuous")
    assert not found["calibrated"].startswith("Yes")
    assert found["worry"].startswith("Do not rely on this model")


@pytest.mark.parametrize("way", BOTH)
def test_a_better_clinical_model_and_a_study_with_another_risk(run, way):
    write(
        lambda t: 0.4 * t["g0"] + (t["age"] - 60) / 8 - 1 - 2 * (t["study"] == "B"),
        sizes=(400,) * 2,
    )
    found = answers(run(*way))
    assert found["beat"].startswith("No, it does worse.")
    assert "not shown to add" not in found["beat"]
    assert found["calibrated"].startswith("No: ")
    # B alone has too few events to show that the model beats chance, which is the graver worry.
    assert ("Do not rely" if way == FROZEN else "need recalibration") in found["worry"]
    # B's hazard is a seventh of A's.
    fault = "on average it overstates" if way == FROZEN else "in [AB] it (over|under)states"
    assert re.match(rf"No: {fault} the risk about [2-6]\.\d-fold", found["calibrated"])
    assert ("in A it under" in found["calibrated"]) != (" it overstates" in found["calibrated"])
    assert re.search(r"is [\d.]+ \([\d.]+ to [\d.]+\) times the predicted", found["calibrated"])


@pytest.mark.parametrize("way", BOTH)
def test_a_study_in_which_it_fails_is_not_averaged_away(run, way):
    write(lambda t: t["g0"] * np.where(t["study"] == "D", -1, 1), sizes=(150,) * 4, age=False)
    found = answers(run(*way))
    assert found["transfer"].startswith("Not to all of them.")
    assert "clearly worse than chance in D." in found["transfer"]
    assert found["beat"].startswith("Not tested")


def test_an_overfitted_model_in_one_small_study(run):
    write(lambda table: table["g0"], sizes=(120,), genes=40)
    found = answers(run(*FOLDS))
    assert "predicted risks are too extreme" in found["calibrated"]
    assert "all patients come from one study" in found["transfer"]
    assert "The scores rest on only" in found["worry"]


def test_a_true_model_in_a_large_study_has_the_right_slope_but_an_untested_level(run):
    write(lambda table: table["g0"], "binary", (3000,), age=False)
    results = run(*FOLDS, "model.penalty=0.001")
    found = answers(results)["calibrated"]
    assert found.startswith("In part: its predicted risks are spread as they should be")
    assert "times the predicted" not in found
    (methods,) = methods_paragraphs(results.sweep)
    assert "penalized logistic regression" in methods
    assert "tuning" not in methods


def test_gaps_in_the_clinical_data_are_a_worry_and_the_outcome_is_named(run):
    write(lambda table: table["g0"], sizes=(60, 60, 60))
    table = pd.read_csv("cohort.csv").rename(columns={"time": "os_time", "event": "os_event"})
    table["age"] = table["age"].where(table["study"] != "C")
    table["stage"] = (1 + table.index % 4).where(table["study"] == "A")
    table.to_csv("cohort.csv", index=False)
    results = run(*REFITTED, "interval_splits=0")
    found = answers(results)
    assert "every covariate is absent in C and stage is absent in 2 of 3" in found["worry"]
    assert "`os_time` and `os_event`" in found["predict"]
    assert " ".join(results.answer).count("data.time_unit") == 1
    events = table.groupby("study")["os_event"].sum().tolist()
    assert results.tables["studies"]["events"].tolist() == events
    assert "Cox regression on age and stage" in methods_paragraphs(results.sweep)[0]

    Path("cohort.csv").unlink()
    assert not dispatch(["report", str(results.sweep.folder)])
    assert "The data have moved" in (results.sweep.folder / "report.html").read_text("utf-8")


def test_more_patients_of_the_training_study_show_no_transfer(run):
    write(lambda table: table["g0"], sizes=(200,))
    trained = run(*FOLDS, "analysis=export", "interval_splits=0", "baselines=[]")
    write(lambda table: table["g0"], sizes=(200,), seed=1)
    Path("cohort.csv").rename("more.csv")
    model = f"model.path={trained.sweep.folder / 'signature.json'}"
    found = answers(run("experiment=validate", model, "data.path=more.csv", "model.like=A"))
    assert found["predict"].startswith("Yes")
    assert found["transfer"].startswith("Not tested")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("interval_splits=0", "interval_splits"),
        pytest.param("validation.tune=once", "tune", marks=slow),
    ],
)
def test_no_verdict_without_an_honest_interval(run, change, reason):
    write(lambda table: table["g0"], sizes=(100, 100))
    tuned = [word for word in FOLDS if not word.startswith("model.penalty")]
    found = answers(run(*tuned, "interval_splits=1", change))
    for word in ("predict", "beat", "calibrated"):
        assert found[word].startswith(f"{UNKNOWN} without an interval")
    assert reason in found["predict"]
    assert found["transfer"].startswith("Not tested")


TWO_MODELS = ("preprocessor=univariate_screen", "preprocessor.keep=1,2")


@pytest.mark.parametrize("way", [pytest.param(FOLDS, marks=slow), FROZEN])
def test_the_better_of_two_models_is_found(run, way):
    write(lambda table: table["g0"] + table["g1"], sizes=(200, 200), age=False)
    found = answers(run(*way, *TWO_MODELS))
    assert found["best"].startswith("Clearly ridge regression (keep: 2)")
    assert "The best of 2 scores is flattered" in found["worry"]


@pytest.mark.parametrize("way", [pytest.param(FOLDS, marks=slow), FROZEN])
def test_noise_rarely_gives_a_best_model(run, way):
    claims = 0
    for seed in range(4):  # one cohort in twenty may
        write(lambda _: 0, sizes=(200, 200), age=False, seed=seed)
        claims += not answers(run(*way, *TWO_MODELS))["best"].startswith(UNKNOWN)
    assert claims <= 1


def test_a_penalty_for_the_features_spares_the_clinical_model(run):
    write(lambda table: table["g0"], sizes=(60,))
    settings = ("model.penalty=5,9", "model.covariates=[age]", "interval_splits=0")
    jobs = run(*FOLDS, *settings).sweep.jobs
    (clinical,) = (job.config["model"] for job in jobs if job.labels["model"] == "clinical")
    assert (clinical["penalty"], clinical["covariates"]) == (0.01, ["age"])
    assert [job.setting("model.penalty") for job in jobs[:2]] == [5, 9]
