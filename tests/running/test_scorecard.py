"""`hetbench scorecard`: equal terms, honest verdicts, and the store."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.api import ElasticNet, FitFailed, component
from hetbench.cli.main import dispatch
from hetbench.config.designs import read_designs
from hetbench.config.options import load_options
from hetbench.config.scorecard import compose_entries, read_request
from hetbench.core.errors import UserError
from tests.browser.conftest import browser  # noqa: F401
from tests.browser.reading import check_if_chromium_is_there
from tests.conftest import ROOT

CENTERS = (
    "design=centers",
    "generator.features=40",
    "generator.informative=10",
    "generator.signal=1",
    "replicates=12",
)
SURVIVAL = (
    "design=internal_validation",
    "generator.features=30",
    "generator.informative=20",
    "generator.signal=6",
    "generator.external_n=200",
    "replicates=10",
)
STABILITY = ("design=stability", "data.features=40", "interval_splits=2")


@pytest.fixture
def scorecard(shortcuts):
    return lambda *words, **settings: hetbench.scorecard("workers=1", *words, **settings)


def verdicts(results):
    card = results.tables["scorecard"]
    return dict(zip(card["metric"], card["verdict"], strict=True))


def entries_of(design, *words):
    options = load_options([], [])
    found = read_designs([design], options)[design]
    return compose_entries(design, found, read_request(list(words)), options)


@component("model", "guess")
def guess(training, rng):
    """A random direction."""
    weights = rng.normal(size=len(training.features))
    return lambda samples: samples.x @ weights


@component("model", "fickle", needs=["truth"])
def fickle(training, rng):
    """Knows the truth, but often gives up."""
    if rng.random() < 0.5:
        raise FitFailed("gave up")
    return training.truth.model.score


@component("model", "lasso_again", outcomes=["survival"])
def lasso_again(training, rng):
    """The lasso of the design `normalization`, without its filter."""
    return ElasticNet(l1_ratio=1, folds=6, standardize=False).fit(training, rng).score


@pytest.mark.parametrize(
    ("design", "method"),
    [
        ("centers", "model=ridge"),
        ("heterogeneity", "preprocessor=quantile"),
        ("internal_validation", "validation=subsample"),
        ("normalization", "model=ridge"),
        ("stability", "model=ridge"),
    ],
)
def test_the_quick_size_is_part_of_the_full_one(design, method):
    def sizes(size):
        entries = entries_of(design, method, f"size={size}")
        scored = ("data", "generator", "preprocessor", "model", "validation", "metric", "seed")
        return {
            repr([job.config[key] for key in scored]): job.config["replicates"]
            for job in entries.method + entries.baselines
        }

    quick, full = sizes("quick"), sizes("full")
    assert all(replicates < full[job] for job, replicates in quick.items())


def test_a_baseline_ties_with_itself_and_comes_from_the_store(scorecard):
    first = scorecard(*CENTERS, "model=lasso")
    card = pd.read_csv(first.folder / "scorecard.csv")
    assert card[["design", "metric", "verdict"]].to_numpy().tolist() == [
        ["centers", metric, "tie"] for metric in ("mse", "correlation", "fdr")
    ]
    assert (card["difference"] == 0).all()
    assert (card["seconds_per_fit"] > 0).all()
    second = scorecard(*CENTERS, model=guess())
    methods = [job for job in second.sweep.jobs if job.labels["side"] == "method"]
    assert second.sweep.manifest.computed == 12 * len(methods)
    assert verdicts(second) == {"mse": "loss", "correlation": "loss", "fdr": "not scored"}
    assert dispatch(["rerun", str(first.folder), "workers=1"]) == 0


def test_a_copy_of_the_lasso_gets_its_steps_and_ties_and_unfit_designs_are_named(scorecard):
    results = scorecard("design=normalization,centers", "replicates=2", model=lasso_again())
    pairs = results.tables["scorecard_pairs"].set_index("baseline")
    assert pairs.loc["lasso", ["difference", "verdict"]].tolist() == [0, "tie"]
    unfit = results.tables["scorecard"].set_index("design").loc["centers"]
    assert unfit["verdict"] == "does not fit"
    assert "is for survival outcomes" in unfit["note"]


def test_a_method_keeps_its_own_settings_and_steps():
    jobs = entries_of("internal_validation", "model=elastic_net", "model.l1_ratio=0.3").method
    assert [job.config["model"]["l1_ratio"] for job in jobs] == [0.3]
    assert len(entries_of("internal_validation", "model=elastic_net").method) == 1
    for words, steps in [
        (["model=cox", "model.first=[log2]"], ["filter", "screen", "log2"]),
        (["model=univariate_filter"], ["filter"]),
        (["model=oracle"], []),
    ]:
        assert list(entries_of("normalization", *words).method[0].config["model"]["first"]) == steps


def test_the_truth_wins_unless_it_often_fails(scorecard):
    assert verdicts(scorecard(*SURVIVAL, "model=true_model"))["concordance"] == "win"
    assert verdicts(scorecard(*SURVIVAL, model=fickle()))["concordance"] == "failed"


def test_noise_wins_and_loses_nothing(scorecard):
    noise = "generator.signal=0", "generator.clinical_signal=0", "metric=concordance"
    results = scorecard(*SURVIVAL, *noise, "model=per_feature_cox", "model.top=range(1,13)")
    pairs = results.tables["scorecard_pairs"]
    assert (len(pairs), set(pairs["verdict"])) == (36, {"tie"})


def test_a_validation_is_judged_by_its_error(scorecard):
    few = "metric=concordance", "replicates=3", "validation=kfold"
    results = scorecard(*SURVIVAL, *few)
    pairs = results.tables["scorecard_pairs"].set_index("baseline")
    assert set(pairs.index) == {
        "holdout", "bootstrap original", "bootstrap 632plus", "kfold", "nested_kfold"
    }  # fmt: skip
    assert pairs.loc["kfold", "difference"] == 0
    values = results.replicates.query("side == 'baseline'").groupby("estimator")["value"]
    errors = values.get_group("holdout").to_numpy() - values.get_group("external").to_numpy()
    assert pairs.loc["holdout", "baseline_score"] == pytest.approx(np.abs(errors).mean())


def test_on_one_cohort_the_error_is_that_of_its_patients(scorecard):
    results = scorecard(*STABILITY, "preprocessor=standardize_samples", "metric=concordance")
    (row,) = results.tables["scorecard"].itertuples()
    assert (row.baseline, row.n) == ("none", 1)
    assert row.se > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["size=full"], "exactly one of"),
        (["model=ridge", "preprocessor=log2"], "exactly one of"),
        (["model=ridge", "size=ful"], "Did you mean full"),
        (["model=ridge", "design=center"], "Did you mean centers"),
        (["model=ridge", "experiment=evaluate"], "Leave experiment=evaluate out"),
        (["model=ridge", "model.alpah=1"], "no setting alpah"),
        (["model=ridge", "generator.n=50", "design=stability"], "In the design stability"),
        (["model=cox_boost", "design=centers"], "fits no design"),
    ],
)
def test_mistakes(words, message):
    with pytest.raises(UserError, match=message):
        dispatch(["scorecard", *words])
    assert not Path("outputs").exists()


@pytest.mark.rendered
@pytest.mark.plugin_process
def test_the_manuals_method_gets_a_scorecard(shortcuts, capsys, request):
    page = (ROOT / "docs" / "method-papers.md").read_text(encoding="utf-8")
    Path("mine.py").write_text(page.split("```python\n")[1].partition("```")[0])
    words = ["scorecard", "plugins=[mine.py]", "model=mine", *CENTERS, "replicates=3", "workers=1"]
    assert dispatch(words) == 0
    assert "Against the best of each paper's methods, mine wins" in capsys.readouterr().out
    check_if_chromium_is_there(request, next(Path("outputs/scorecard").iterdir()))
