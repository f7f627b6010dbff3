"""`analysis=performance`, from the command to its table and headline."""

import re
import runpy

import pytest

from hetbench.api import UserError
from hetbench.testing import check_component
from tests.conftest import ROOT

ESTIMANDS = ("experiment=estimands", "generator.external_n=20")


def outcome_of(results):
    return results.tables["performance"], results.answer


def test_cox_intervals_cover_in_a_correct_model(run):
    table, (headline,) = outcome_of(run(*ESTIMANDS, "generator.n=600", "replicates=300"))
    assert (table["n"] == 300).all()
    assert table["coverage"].mean() == pytest.approx(0.95, abs=0.015)
    assert table["model_se"].to_numpy() == pytest.approx(table["empirical_se"], rel=0.15)
    assert table.loc[table["true"] == 0, "power"].mean() == pytest.approx(0.05, abs=0.03)
    assert "learly" not in headline


def test_the_manuals_example_finds_the_bias_that_it_plants(run, tmp_path):
    page = (ROOT / "docs" / "estimands.md").read_text(encoding="utf-8")
    (tmp_path / "my_study.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    words = re.findall(r"hetbench ('plugins.*)", page)[0].replace("'", "").split()
    # Standardizing must change nothing.
    results = run(*words, "replicates=100", "preprocessor=standardize_features")
    table, (exact, noisy) = outcome_of(results)
    halved = table.set_index(["generator.error", "parameter"]).loc[1, "a"]
    assert halved["bias"] == pytest.approx(-halved["true"] / 2, abs=0.04)
    assert "learly" not in exact
    assert "Clearly biased: 1 of 2 parameters, namely a (" in noisy
    assert "clearly too rarely for a (" in noisy
    check_component(runpy.run_path("my_study.py")["least_squares"]())


def test_every_replicate_is_counted_once(run):
    small = ("generator.n=12", "validation=bootstrap", "validation.samples=2", "replicates=20")
    screen = ("preprocessor=univariate_screen", "preprocessor.keep=3")
    table, (headline,) = outcome_of(run(*ESTIMANDS, *small, *screen))
    counts = table[["n", "n_failed", "n_left_out"]]
    assert (counts.sum(axis=1) == 20).all()
    assert counts.sum().min() > 0
    assert "the measures leave them out" in headline


def test_jobs_without_estimates_say_why(run):
    results = run(*ESTIMANDS, "replicates=2", "generator.n=6,60", "model=cox,no_covariates")
    headline = " ".join(outcome_of(results)[1])
    assert "2 of 2 fits failed, so nothing was estimated" in headline
    assert "Left out: (no predictors" in headline.replace("patients: 6, ", "")


def test_a_change_of_units_is_no_bias(run):
    table, (headline,) = outcome_of(run(*ESTIMANDS, "replicates=2", "preprocessor=log2"))
    genes = table[table["parameter"].str.startswith("gene")]
    assert genes["bias"].isna().all()
    assert (genes["n_other_units"] == 2).all()
    assert "Not compared with the truth" in headline


@pytest.mark.parametrize(
    "choice", ["model=lasso", "generator=latent_batch generator.outcome=survival"]
)
def test_a_sweep_without_estimands_is_refused(run, choice):
    with pytest.raises(UserError, match="No job has both"):
        run("experiment=estimands", *choice.split())
