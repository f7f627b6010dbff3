"""The answer of a sweep that has no analysis of its own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.conftest import mean_of

SIMULATED = (
    "generator.features=20", "generator.informative=10", "generator.n=80", "preprocessor=none",
    "metric=concordance", "replicates=12", "model=ridge,no_covariates", "model.penalty=0.5",
)  # fmt: skip
OBSERVED = (
    "generator=observed", "data=files", "data.path=c.csv", "preprocessor=none", "replicates=1",
    "metric=concordance", "model=cox,no_covariates",
)  # fmt: skip
CANNOT_TELL = "cannot tell"


def write_cohort(signal):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(160, 3))).add_prefix("gene")
    time = rng.exponential(np.exp(-signal * table["gene0"]))
    table.assign(time=time, event=1, study=["a", "b"] * 80).to_csv(Path("c.csv"), index=False)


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


@pytest.mark.parametrize(
    "validation", ["validation=kfold", "validation=external validation.test=[b]"]
)
@pytest.mark.parametrize("signal", [0, 1.5])
def test_on_real_patients(run, signal, validation):
    write_cohort(signal)
    (answer,) = run(*OBSERVED, *validation.split(), "interval_splits=6").answer
    assert "95% interval" in answer
    assert answer.startswith("Cox regression has the highest") == (signal > 0)
    assert (CANNOT_TELL in answer) == (signal == 0)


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
