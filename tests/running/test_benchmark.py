"""`experiment=benchmark`, and the times of fits."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from hetbench.api import FitFailed, component
from hetbench.core.errors import UserError
from tests.conftest import SMALL

BENCHMARK = ("experiment=benchmark", "replicates=1")


def cohorts(*outcomes, signal=1.5):
    """The override that names a new file for each outcome."""
    rng, paths = np.random.default_rng(0), []
    Path("data").mkdir()
    for number, outcome in enumerate(outcomes):
        n = 60 + number
        table = pd.DataFrame(rng.normal(size=(n, 6)), columns=[f"gene{k}" for k in range(6)])
        risk = signal * table["gene0"] + rng.gumbel(size=n)
        if outcome == "survival":
            table = table.assign(time=np.exp(-risk), event=1 * (rng.random(n) < 0.8))
        else:
            table["outcome"] = 1 * (risk > 0.5) if outcome == "binary" else risk
        paths.append(f"data/c{number}.csv")
        table.set_index(pd.Index([f"c{number}p{k}" for k in range(n)], name="id")).to_csv(paths[-1])
    return f"data.path={','.join(paths)}"


@component("model", "one_gene")
def one_gene(training, rng, *, gene: int = 0, most_samples: int = 1000):
    """One feature as it is."""
    if len(training) > most_samples:
        raise FitFailed("too many samples")
    return lambda samples: samples.x[:, gene]


def test_a_better_method_is_found_with_cohorts_as_the_units(run):
    data = cohorts(*["survival", "binary", "continuous"] * 2, "survival")
    results = run(*BENCHMARK, data, "model.gene=0,1", model=one_gene())
    assert not results.errors
    ranks = results.tables["benchmark_ranks"]
    good, poor = "one_gene gene=0", "one_gene gene=1"
    assert ranks[["method", "mean_rank"]].to_numpy().tolist() == [[good, 1], [poor, 2]]
    assert "one gene gene=0 ranks ahead of one gene gene=1" in results.answer[0]
    assert "gene=0 is better than one gene gene=1 by" in results.answer[1]
    assert {file.suffix for file in results.folder.glob("figures/benchmark_ranks.*")} == {
        ".svg",
        ".png",
    }
    scores = results.tables["benchmark_scores"].pivot(index="cohort", columns="method")
    expected = ttest_rel(scores["concordance", poor], scores["concordance", good])
    gaps = results.tables["benchmark_differences"].set_index("metric")
    assert gaps.loc["concordance", ["low", "high"]].tolist() == pytest.approx(
        expected.confidence_interval()
    )
    assert gaps["cohorts"].to_dict() == {"concordance": 7, "log mse": 2}
    assert gaps.loc["concordance", "better"] == good


def test_noise_gives_no_claim(run):
    data = cohorts(*["survival"] * 6, signal=0)
    # Not the Brier score: on noise, an unpenalized model's truly is worse.
    results = run(*BENCHMARK, data, "model=ridge,cox,mas_o_menos", "metric=concordance")
    assert "Luck alone could give such ranks" in results.answer[0]
    assert not results.tables["benchmark_differences"]["better"].any()


def test_a_failure_ranks_last_and_a_cohort_that_does_not_suit_a_method_is_not_ranked(run):
    data = cohorts("survival", "binary", "survival", "survival")
    results = run(*BENCHMARK, data, model=[one_gene(most_samples=50), "per_feature_cox"])
    scores = results.tables["benchmark_scores"].query("method == 'one_gene'").set_index("cohort")
    assert scores.loc["c3.csv", ["state", "rank"]].tolist() == ["failed", 2]
    assert np.isnan(scores.loc["c1.csv", "rank"])
    assert "one gene failed in c3.csv" in results.answer[1]
    assert results.tables["benchmark_differences"]["cohorts"].tolist() == [2]


def test_only_cohorts_and_methods_may_be_swept(run):
    data = cohorts("survival", "survival")
    with pytest.raises(UserError, match="needs several cohorts"):
        run(*BENCHMARK, "data.path=data/c0.csv")
    with pytest.raises(UserError, match="Give seed one value"):
        run(*BENCHMARK, data, "seed=1,2")


def test_a_refusal_names_its_cohort(run):
    with pytest.raises(UserError, match=r"^In c0.*: validation.folds=61"):
        run(*BENCHMARK, cohorts("survival", "survival"), "validation.folds=61")


@component("preprocessor", "pause")
def pause(training):
    """Takes a known time."""
    time.sleep(0.02)
    return lambda samples: samples


def test_a_shared_step_counts_for_each_job_and_times_change_no_result(run):
    def sweep(*words):
        return run(*SMALL, "model=lasso,ridge", "replicates=2", *words, preprocessor=pause())

    first, stored, again = sweep(), sweep(), sweep("recompute=true")
    times = first.sweep.table("fit_times")
    assert times.groupby("job").size().tolist() == [4, 4]
    assert times["seconds"].min() >= 0.02
    assert stored.sweep.table("fit_times").equals(times)
    assert not again.sweep.table("fit_times").equals(times)
    for name in ("summary.csv", "replicates.parquet"):
        assert (first.folder / name).read_bytes() == (again.folder / name).read_bytes()
