import json

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.api import UserError, checked
from hetbench.testing import example_cohort
from tests.benchmarks.bench_discover import library
from tests.conftest import mean_of

QUICK = (
    "experiment=discover",
    "data=files",
    "data.path=cohort.csv",
    "model.selectors=[none]",
    "model.candidates=[mas_o_menos,gradient_boosting]",
    "analysis.discovery.refits=5",
)


def write_cohort(signal, studies="A", n=240, shuffled=None):
    """g0 and g1 carry the signal. The outcomes of the study `shuffled` are put out of order."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(n, 12)), columns=[f"g{k}" for k in range(12)])
    time = rng.exponential(30, n) / np.exp(signal * (table["g0"] + table["g1"]))
    table = table.assign(study=np.resize(list(studies), n), age=rng.normal(60, 9, n).round())
    own = (table["study"] == shuffled).to_numpy()
    time[own] = rng.permutation(np.array(time[own]))
    table = table.assign(time=time.clip(upper=60), event=1 * (time < 60))
    table.set_axis([f"p{k}" for k in range(n)]).to_csv("cohort.csv", index_label="id")
    return table


def test_the_library_has_a_hundred_distinct_recipes_and_serves_binary_outcomes():
    model = library()
    assert len({recipe.key for recipe in model.recipes.values()}) >= 100
    with pytest.warns(UserWarning, match="left out of the search: the selector boosting, boosting"):
        assert len(checked(model, example_cohort("binary")).recipes) >= 80


def test_a_planted_signal_is_found_reported_and_saved(run):
    table = write_cohort(1, "ABC")
    results = run(*QUICK)
    assert not results.errors
    honest, answer = mean_of(results, "concordance", model="best_of"), " ".join(results.answer)
    assert honest > 0.7
    assert f"{honest:.3f}" in answer
    assert "better than chance" in answer
    assert "clinical model? Yes." in answer
    recipes = results.tables["recipes"]
    assert recipes["recipe"].tolist() == ["none + gradient_boosting", "none + mas_o_menos"]
    assert {"A", "B", "C"} < set(recipes)
    genes = results.tables["winner_genes"].head(2)
    assert set(genes["feature"]) == {"g0", "g1"}
    assert genes["selected"].eq(1).all()
    assert len(pd.read_csv(results.folder / "tuned.csv")) == 3
    predicted = hetbench.load(results.folder / "signature.json").predict("cohort.csv")
    assert np.corrcoef(predicted["score"], table["g0"] + table["g1"])[0, 1] > 0.8


def test_on_noise_nothing_is_claimed(run):
    write_cohort(0)
    results = run(*QUICK, "validation.folds=4")
    assert "do not rely on the winner" in results.answer[0]
    assert "cannot be told apart" in results.answer[1]
    assert results.tables["recipes"]["tied_with_best"].all()


def test_only_held_out_patients_count_for_the_honest_score(run):
    write_cohort(0, n=100)
    results = run(*QUICK, "validation=bootstrap", "validation.samples=3", "interval_splits=0")
    honest = results.tables["discovery"].query("score == 'honest'")
    held_out = mean_of(results, "concordance", model="best_of", estimator="out_of_bag")
    assert f"has a concordance (Harrell's C) of {held_out:.3f}" in results.answer[0]
    assert honest["scope"].tolist() == ["out_of_bag"]


def test_external_outcomes_take_no_part_in_the_choice(run):
    runs = []
    for shuffled in (None, "C"):
        write_cohort(1, "ABC", shuffled=shuffled)
        runs.append(run(*QUICK, "validation=external", "validation.test=[C]", "genes=[G0,g1,g2]"))
    assert not runs[0].errors
    first, second = (json.loads((own.folder / "signature.json").read_text()) for own in runs)
    assert first["fit"] == second["fit"]
    real, shuffled = (own.tables["recipes"] for own in runs)
    assert real["overall"].equals(shuffled["overall"])
    assert real["C (external)"].max() > 0.7 > 0.6 > shuffled["C (external)"].max()
    assert real["features"].max() == 3


def test_tuning_from_the_command_line_is_recorded(run):
    write_cohort(1)
    results = run(
        *("experiment=evaluate", "data=files", "data.path=cohort.csv", "validation=kfold"),
        *("model=tuned", "model.model=mas_o_menos", "model.model.first=[univariate_screen]"),
        *("model.grid.univariate_screen.keep=[1,2,12]", "replicates=1", "interval_splits=0"),
    )
    assert not results.errors
    chosen = results.tables["tuned"]
    assert chosen["value"].tolist() == ["2"] * 10
    assert "mean" in results.tables["signature"]
    assert set(results.tables["signature"]["feature"]) == {"g0", "g1"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("validation=kfold_tuned_once", "not honest"),
        ("metric=uno_c", "model.metric"),
        ("genes=[g0] preprocessor=none", "needs the step gene_list"),
        ("genes=[TP53]", "None of the listed genes"),
    ],
)
def test_mistakes_are_refused_before_any_work(run, setting, message):
    write_cohort(0)
    with pytest.raises(UserError, match=message):
        run(*QUICK, *setting.split())
