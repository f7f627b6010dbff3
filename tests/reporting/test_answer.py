"""The answer of a sweep that has no analysis of its own."""

import numpy as np
import pandas as pd
import pytest

from tests.conftest import mean_of

SIMULATED = (
    "generator.features=20", "generator.informative=10", "generator.n=80", "preprocessor=none",
    "metric=concordance", "replicates=12", "model=ridge,no_covariates", "model.penalty=0.5",
)  # fmt: skip
OBSERVED = (
    "generator=observed", "data=files", "data.path=c0.csv", "preprocessor=none", "replicates=1",
    "metric=concordance", "model=cox,no_covariates",
)  # fmt: skip
ON_REAL_PATIENTS = [
    ("validation=kfold", "interval_splits=6"),
    ("validation=external", "validation.train=[a]"),
]
CANNOT_TELL = "cannot tell"


def write_cohort(signal, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(160, 3))).add_prefix("gene")
    time = rng.exponential(np.exp(-signal * table["gene0"]))
    table.assign(time=time, event=1, study=["a", "b", "c", "d"] * 40).to_csv(
        f"c{seed}.csv", index=False
    )


def test_a_planted_lead_is_found_in_each_setting(run):
    results = run(*SIMULATED, "generator.signal=2")
    assert len(results.answer) == 4
    assert all("ridge regression has the highest concordance" in line for line in results.answer)
    for row in results.tables["leaders"].itertuples():
        own = mean_of(results, "concordance", model="ridge", train=row.train, test=row.test)
        assert row.low < row.lead == pytest.approx(own - 0.5)
        assert row.clear


def test_noise_gives_no_leader_in_any_of_many_settings(run):
    results = run(*SIMULATED, "generator.signal=0", "seed=1,2,3,4,5")
    assert results.answer[0].startswith("In none of the 20 settings can the data tell")
    assert not results.tables["leaders"]["clear"].any()


def test_lower_is_better_for_an_error(run):
    results = run(*SIMULATED, "generator.signal=2", "metric=[concordance,mse]", "objective=mse")
    assert "ridge regression has the lowest mean squared error" in results.answer[-1]


def test_one_replicate_proves_nothing(run):
    results = run(*SIMULATED, "generator.signal=2", "replicates=1")
    assert all(CANNOT_TELL in line and "too few" in line for line in results.answer)


@pytest.mark.parametrize("validation", ON_REAL_PATIENTS)
def test_a_planted_lead_in_real_patients(run, validation):
    write_cohort(1.5)
    (answer,) = run(*OBSERVED, *validation).answer
    assert "Cox regression has the highest concordance" in answer
    assert "95% interval" in answer


@pytest.mark.parametrize("validation", ON_REAL_PATIENTS)
def test_noise_in_real_patients_gives_a_leader_no_more_than_rarely(run, validation):
    for seed in range(6):
        write_cohort(0, seed)
    paths = ",".join(f"c{seed}.csv" for seed in range(6))
    leaders = run(*OBSERVED, *validation, f"data.path={paths}").tables["leaders"]
    assert leaders["low"].notna().sum() == 6
    assert (leaders["low"] > 0).sum() <= 1  # one interval in twenty is expected to miss


def test_neither_the_luck_of_splits_nor_training_scores_make_a_leader(run):
    write_cohort(1.5)
    results = run(
        *OBSERVED,
        "validation=bootstrap",
        "validation.samples=5",
        "replicates=5",
        "interval_splits=0",
    )
    assert all(CANNOT_TELL in line for line in results.answer)
    assert "apparent" not in set(results.tables["leaders"]["estimator"])


def test_validations_do_not_compete(run):
    write_cohort(1.5)
    results = run(*OBSERVED, "model=cox", "validation=kfold,holdout", "interval_splits=2")
    assert len(results.answer) == 2
    assert all("with Cox regression, the concordance" in line for line in results.answer)
