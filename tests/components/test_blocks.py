"""block_net, steps within a block or study, what each block adds, and scoring new patients."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.api import Outcome, Prediction
from hetbench.components.metrics.concordance import Concordance
from hetbench.components.models.block_net import BlockNet
from hetbench.components.preprocessors.gene_list import GeneList
from hetbench.components.preprocessors.log2 import Log2
from hetbench.components.preprocessors.quantile import Quantile
from hetbench.components.preprocessors.standardize_features import StandardizeFeatures
from hetbench.components.preprocessors.univariate_screen import UnivariateScreen
from hetbench.components.preprocessors.within import Within
from hetbench.core import portable
from hetbench.core.blocks import in_block
from hetbench.core.checking import checked
from hetbench.core.errors import FitFailed, UserError
from hetbench.testing import check_component, example_cohort
from tests.io.cohorts import GENES, cohort_table

EVALUATE = ("experiment=evaluate", "data=files", "model=block_net", "validation=kfold")
QUICK = ("replicates=1", "validation.folds=3", "baselines=[]", "metric=[concordance]")


def blocked(outcome="survival", n=90):
    """The block rna has the signal. The block cnv is noise around zero, under the same names."""
    cohort = example_cohort(outcome, n, features=10)
    noise = np.random.default_rng(1).normal(size=cohort.x.shape)
    names = np.concatenate([in_block(block, cohort.features) for block in ("cnv", "rna")])
    x = np.hstack([noise, cohort.x])
    return replace(cohort, x=x, features=names, blocks=("cnv", "rna"), truth=None)


@pytest.mark.parametrize("outcome", ["survival", "binary", "continuous"])
def test_noise_gets_the_higher_penalty_and_covariates_none(outcome):
    fit = BlockNet().fit(blocked(outcome, 200), np.random.default_rng(0))
    assert fit.penalties["cnv"] > 2 * fit.penalties["rna"]
    assert fit.covariate_coefficients.all()
    assert fit.encoding.columns == ["age", "sex=male"]


def test_a_weak_block_enters_beside_a_strong_covariate():
    cohort = blocked(n=400)
    age = -np.log(cohort.outcome.value) + np.random.default_rng(2).normal(0, 0.7, 400)
    fit = BlockNet(l1_ratio=0).fit(
        replace(cohort, covariates={"age": age}), np.random.default_rng(0)
    )
    assert fit.penalties["rna"] < 2


def test_a_copy_gets_nothing_after_the_block_with_priority():
    cohort = blocked(n=200)
    twice = cohort.with_values(np.tile(cohort.x[:, 10:], 2))
    for first, second in (("cnv", "rna"), ("rna", "cnv")):
        signature = BlockNet(priority=[first]).fit(twice, np.random.default_rng(0)).signature
        weight = pd.Series(abs(signature.coefficients), signature.features)
        assert weight.filter(like=first).sum() > 4 * weight.filter(like=second).sum()


@pytest.mark.parametrize("priority", [[], ["rna"]])
def test_a_refit_is_the_model_without_that_block(priority):
    cohort, model = blocked(), BlockNet(priority=priority)
    fit = model.fit(cohort, np.random.default_rng(0))
    alone = model.fit(cohort.with_features(np.arange(10, 20)), np.random.default_rng(0))
    assert fit.refitted(("rna",)).score(cohort) == pytest.approx(alone.score(cohort))
    assert fit.tuned.fit(cohort, None).score(cohort) == pytest.approx(fit.score(cohort), abs=1e-3)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (BlockNet(priority=["rnaa"]), "no block rnaa.*rna"),
        (BlockNet(penalties={"rna": 0.1}), "each of cnv, rna"),
        (Quantile(), "would mix the blocks cnv, rna"),
        (Within(block="mirna"), "no such block"),
        (Within(study="Bonn"), "no such study"),
        (Within(block="cnv", steps=[Log2()]), "no logarithm"),
    ],
)
def test_refusals(method, message):
    with pytest.raises(UserError, match=message):
        checked(method, blocked())


def test_steps_in_one_block_leave_the_others_alone():
    cohort = blocked()
    step = checked(Within(block="rna", steps=[Log2(), UnivariateScreen(keep=3)]), cohort)
    check_component(step, cohort)
    saved = portable.loads(portable.dumps({"transform": step.fit(cohort)}))["transform"]
    result = saved(cohort.blind())
    assert {block: len(own) for block, own in result.columns_by_block().items()} == {
        "cnv": 10,
        "rna": 3,
    }
    given = cohort.x[:, cohort.locate(result.features)]
    np.testing.assert_allclose(result.x, np.hstack([given[:, :10], np.log2(given[:, 10:] + 1)]))


def test_each_block_can_be_normalized_by_itself():
    cohort = blocked()
    rna = cohort.as_one_block(np.arange(10, 20))
    result = checked(Within(steps=[Quantile()]), cohort).fit(cohort)(cohort)
    np.testing.assert_array_equal(result.x[:, 10:], Quantile().fit(rna)(rna).x)


@pytest.mark.filterwarnings("ignore:Training lacked")
def test_steps_for_one_study_apply_even_if_training_lacks_it():
    cohort, step = blocked(), Within(study="study2", steps=[StandardizeFeatures()])
    own = cohort.study == "study2"
    for training in (cohort, cohort.take(~own)):
        x = step.fit(training)(cohort.blind()).x
        np.testing.assert_allclose(x[own].mean(axis=0), 0, atol=1e-12)
        np.testing.assert_array_equal(x[~own], cohort.x[~own])
    with pytest.raises(FitFailed, match="may not drop"):
        replace(step, steps=[UnivariateScreen(keep=3)]).fit(cohort)(cohort)


def test_a_listed_gene_is_kept_in_every_block_unless_one_is_named():
    cohort = blocked()
    kept = checked(GeneList(genes=["gene01", "rna:gene02"]), cohort).fit(cohort)(cohort)
    assert kept.features.tolist() == ["cnv:gene01", "rna:gene01", "rna:gene02"]


def write_folder(name, seed, n):
    """Only rna matters. Both blocks have the same genes."""
    table = cohort_table(seed, n, effect=1.0)
    rng = np.random.default_rng(seed)
    samples = table[["time", "event"]].assign(age=rng.integers(40, 80, n))
    cnv = pd.DataFrame(rng.normal(size=(n, 6)).round(2), table.index, GENES)
    parts = {"samples": samples, "rna": table[GENES], "cnv": cnv}
    Path(name).mkdir(parents=True)
    for part, own in parts.items():
        own.to_csv(f"{name}/{part}.csv")
    return parts


def test_a_planted_block_is_found_and_noise_is_not(run):
    write_folder("train", 0, 240)
    results = run(*EVALUATE, *QUICK, "data.path=train", "interval_splits=6", "analysis=block_value")
    table = pd.read_csv(results.sweep.folder / "block_value.csv")
    assert table.groupby("block")["adds"].agg(set).to_dict() == {
        "rna": {"yes"},
        "cnv": {"not shown"},
    }
    assert "rna adds" in results.answer[0]
    assert "cnv is not shown to add" in results.answer[0]


def test_blocks_are_judged_in_an_external_study(run):
    write_folder("both/A", 0, 150)
    write_folder("both/B", 1, 150)
    external = ("validation=external", "validation.train=[A]", "data.path=both")
    results = run(*EVALUATE[:3], *QUICK[2:], *external, "analysis=block_value")
    table = pd.read_csv(results.sweep.folder / "block_value.csv").set_index("block")
    assert (table.loc["rna", "low"] > 0).all()
    assert set(table.loc["cnv", "adds"]) == {"not shown"}


def test_a_saved_model_scores_and_is_validated_on_new_blocks(run):
    write_folder("train", 0, 100)
    new = write_folder("new", 1, 60)
    results = run(
        *EVALUATE,
        *QUICK,
        "data.path=train",
        "data.blocks={rna:rna.csv,cnv:cnv.csv}",
        "model.penalties={rna:0.01,cnv:0.01}",
        "preprocessor=[impute,within]",
        "preprocessor.within.block=rna",
        "preprocessor.within.steps=[log2]",
        "interval_splits=0",
        "analysis=export",
    )
    file = results.sweep.folder / "signature.json"
    model = hetbench.load(file)
    weights = pd.read_csv(file.with_suffix(".csv")).set_index("feature")["weight"]
    wide = new["samples"].join([new[block].add_prefix(f"{block}:") for block in ("rna", "cnv")])
    logged = wide.assign(**np.log2(wide.filter(like="rna:") + 1))
    expected = (logged[weights.index.intersection(wide.columns)] * weights).sum(axis=1)
    for given in ("new", new | {"rna": new["rna"][::-1]}, wide):
        assert np.ptp(model.predict(given).set_index("sample")["score"] - expected) < 1e-3
    with pytest.raises(UserError, match="missing for K1-000x"):
        model.predict(new | {"cnv": new["cnv"][1:]})
    with pytest.raises(UserError, match="lack"):
        model.predict(new["samples"].join(new["rna"]))
    settings = (
        "experiment=evaluate",
        "data=files",
        "data.path=new",
        "validation=external",
        "preprocessor=none",
    )
    validated = run(*settings, *QUICK[2:], "model=saved", f"model.path={file}", "analysis=none")
    outcome = Outcome.timed(wide["time"].to_numpy(), wide["event"].to_numpy())
    concordance = Concordance().score(Prediction(expected.to_numpy(), outcome))
    assert validated.summary["mean"].item() == pytest.approx(concordance, abs=2e-3)
