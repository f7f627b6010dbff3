"""The audit finds what is planted, and nothing in clean data; and its findings change results."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hetbench.cli.main import dispatch
from hetbench.components.data.files import Files
from hetbench.components.preprocessors.log2 import Log2
from hetbench.core.cohort import Cohort, Dataset, Outcome, numbered
from hetbench.core.errors import UserError
from hetbench.io.audit import audited
from hetbench.io.audit.batches import batch_association
from tests.conftest import ROOT, mean_of

CASES = ROOT / "tests/cases"
QUICK = (
    "experiment=evaluate",
    "data=files",
    "baselines=[]",
    "analysis=none",
    "model=mas_o_menos",
    "interval_splits=0",
)


def survival(rng, n, risk=0.0):
    time, end = rng.exponential(np.exp(-risk), n), rng.uniform(0.5, 3, n)
    return Outcome.timed(np.minimum(time, end), time < end)


def dataset_of(x, **groups):
    n, p = x.shape
    labels = survival(np.random.default_rng(0), n)
    return Dataset(Cohort(x, numbered("G", p), numbered("P", n), labels, **groups), "cohort")


def expression(rng, n, p, factors=5):
    """Correlated log intensities."""
    shared = rng.normal(size=(n, factors)) @ np.random.default_rng(1).normal(size=(factors, p))
    return np.linspace(5, 11, p) + 0.3 * shared + rng.normal(size=(n, p))


def write(x, outcome, **columns):
    facts = {"id": numbered("P-", len(x)), "time": outcome.value, "event": outcome.status}
    genes = pd.DataFrame(x, columns=numbered("GN", x.shape[1]))
    pd.DataFrame(facts | columns).join(genes).to_csv("cohort.csv", index=False)
    return "data.path=cohort.csv"


CLEAN = {
    "few features": lambda rng: expression(rng, 1000, 5),
    "small": lambda rng: expression(rng, 14, 40),
    "wide": lambda rng: expression(rng, 80, 3000),
    "tall": lambda rng: expression(rng, 6000, 12),
    "low rank": lambda rng: rng.normal(size=(400, 3)) @ rng.normal(size=(3, 200)),
    "subtypes": lambda rng: (
        expression(rng, 120, 300) + 2 * np.repeat(rng.normal(size=(12, 300)), 10, axis=0)
    ),
    "mutations": lambda rng: 1.0 * (rng.random((500, 60)) < 0.05),
    "few indicators": lambda rng: 1.0 * (rng.random((300, 12)) < 0.5),
    "rounded": lambda rng: np.round(expression(rng, 500, 6)),
    "uneven depths": lambda rng: rng.poisson(
        2 ** expression(rng, 100, 200) * 10 ** rng.uniform(-3, 0, (100, 1))
    ),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_are_left_alone(kind):
    for seed in range(3):
        data = dataset_of(CLEAN[kind](np.random.default_rng(seed)))
        checked = audited(data)
        assert checked.alerts == ()
        assert checked.cohort is data.cohort


@pytest.mark.parametrize(
    ("n", "p", "copied", "times", "noise"),
    [
        (100, 200, 3, 1, 0.4),
        (100, 200, 100, 1, 0.4),
        (60, 40, 60, 1, 0.2),
        (40, 200, 40, 3, 0.3),
        (30, 200, 30, 9, 0.1),
        (100, 6, 100, 1, 0),
        (3000, 50, 3000, 1, 0.05),
    ],
)
def test_copies_are_found_however_many(n, p, copied, times, noise):
    rng = np.random.default_rng(2)
    person = np.append(np.arange(n), np.tile(np.arange(copied), times))
    x = expression(rng, n, p)[person] + noise * rng.normal(size=(len(person), p))
    assert np.array_equal(audited(dataset_of(x)).cohort.patient, person)


def test_exact_copies_are_found_among_rare_mutations_and_in_few_features():
    rng = np.random.default_rng(11)
    person = np.append(np.arange(100), np.arange(40))
    for x in (1.0 * (rng.random((100, 500)) < 0.05), rng.normal(size=(100, 3))):
        twice = dataset_of(x).cohort.take(person)
        assert np.array_equal(audited(Dataset(twice, "cohort")).cohort.patient, person)


def test_a_copied_study_is_found_on_another_scale():
    x = expression(np.random.default_rng(3), 80, 50)
    study = np.repeat(["A", "B"], 80)
    checked = audited(dataset_of(np.vstack([x, np.round(2 ** (x + 2))]), study=study))
    assert np.array_equal(checked.cohort.patient, np.tile(np.arange(80), 2))
    assert "160 samples seem to be duplicates, of 80 patients (in A and B)" in checked.alerts[1]


def test_copies_do_not_lift_noise_in_any_validation(run):
    rng = np.random.default_rng(4)
    person = np.concatenate([np.arange(120), np.arange(60, 180), np.arange(180, 240)])
    x = rng.normal(size=(240, 400))[person] + 0.1 * rng.normal(size=(300, 400))
    study = np.repeat(["A", "B", "C"], [120, 120, 60])
    path = write(x, survival(rng, 240).take(person), study=study)
    safe, naive = (
        run(*QUICK, path, "replicates=1", "metric=concordance", f"generator.audit={audit}")
        for audit in ("true", "false")
    )
    for estimator in ("kfold", "across", "leave_one_study_out"):
        assert mean_of(safe, "concordance", estimator=estimator) < 0.58
    assert mean_of(naive, "concordance", estimator="kfold") > 0.6
    report = (safe.folder / "report.html").read_text(encoding="utf-8")
    assert report.index("120 samples seem to be duplicates") < report.index("<h2")
    assert "P-0" not in report
    assert "generator.audit=false" in naive.sweep.manifest.alerts[-1]


def test_batch_alone_cannot_lift_the_headline(run):
    rng = np.random.default_rng(5)
    batch = np.arange(300) % 3
    x = rng.normal(size=(300, 50)) + np.outer(batch, rng.normal(size=50))
    path = write(
        x, survival(rng, 300, 1.3 * (batch - 1)), batch=np.char.add("b", batch.astype(str))
    )
    results = run(*QUICK, path, "replicates=2", "validation=kfold", "validation.folds=5")
    assert mean_of(results, "naive_concordance") > 0.68
    assert mean_of(results, "concordance") == pytest.approx(0.5, abs=0.06)
    assert results.summary.query("metric == 'dynamic_auc'")["mean"].max() < 0.62
    assert "Batch and outcome are associated" in results.sweep.manifest.alerts[-1]


def test_the_batch_test_holds_its_level_when_only_studies_differ():
    rng, study = np.random.default_rng(6), np.arange(120) % 2
    cohort = dataset_of(np.zeros((120, 1)), study=study, batch=np.arange(120) % 6).cohort
    p = [batch_association(replace(cohort, labels=survival(rng, 120, study))) for _ in range(400)]
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08


def test_counts_beside_logs_are_logged():
    x = expression(np.random.default_rng(7), 100, 20)
    mixed = np.vstack([x[:60], 2 ** x[60:] - 1])
    for study in (np.repeat(["A", "B"], [60, 40]), None):
        checked = audited(dataset_of(mixed, study=study))
        assert checked.cohort.x == pytest.approx(x)
        assert "log2(value + 1)" in checked.alerts[0]


def test_counts_that_a_logarithm_does_not_mend_are_refused_within_a_study():
    x = expression(np.random.default_rng(8), 100, 20)
    with pytest.raises(UserError, match=r"does not make them agree.*data\.study"):
        audited(dataset_of(np.vstack([x[:60] - 8, 2 ** x[60:]])))


def test_percentages_beside_proportions_are_divided():
    x = np.random.default_rng(9).dirichlet(np.full(30, 0.3), 100)
    mixed = np.vstack([x[:50], 100 * x[50:]])
    for study in (np.repeat(["A", "B"], 50), None):
        assert audited(dataset_of(mixed, study=study)).cohort.x == pytest.approx(x)


def test_the_default_offset_suits_proportions_and_counts():
    shares = np.random.default_rng(10).dirichlet(np.full(30, 0.3), 100)
    counts = np.round(1e6 * shares)
    for x, offset in ((shares, 1e-6), (100 * shares, 1e-4), (counts, 1)):
        cohort = dataset_of(x).cohort
        assert Log2().fit(cohort)(cohort).x == pytest.approx(np.log2(x + offset))


@pytest.mark.parametrize(("file", "scale"), [("t.txt", "unlogged"), ("percent.csv", "percentages")])
def test_check_names_the_scale(file, scale, capsys):
    assert dispatch(["check", f"data.path={CASES / 'fpkm_called_log' / file}"]) == 0
    assert f" {scale} " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "remark"), [("const.csv", "left 1 feature unadjusted"), ("one.csv", "did nothing")]
)
def test_combat_says_what_it_left(run, file, remark):
    path = f"data.path={CASES / 'combat_unreported' / file}"
    results = run(*QUICK, path, "replicates=1", "validation=holdout", "preprocessor=combat")
    assert remark in (results.folder / "problems.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "overrides",
    [
        ["preprocessor=combat", "preprocessor.protect=[vital_status]"],
        ["preprocessor=combat", "data.covariates=[event]", "preprocessor.protect=[event]"],
        ["data.covariates=[time]"],
    ],
)
def test_the_outcome_is_neither_protected_nor_a_covariate(run, overrides):
    with pytest.raises(UserError, match="outcome"):
        run(*QUICK, f"data.path={CASES / 'combat_protects_outcome/t.csv'}", *overrides)


@pytest.mark.parametrize(
    "name",
    ["breast_3studies_wide", "gut_t2d_3studies", "mskcc_mirna_ovarian", "ovarian_5studies_wide"],
)
def test_real_cohorts_keep_their_values(real_data, name):
    data = Files(path=str(real_data / name)).load()
    assert audited(data).cohort.x is data.cohort.x
