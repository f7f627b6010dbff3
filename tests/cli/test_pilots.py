"""Plans and rankings claim no more than the pilot and the simulation support."""

from pathlib import Path

import numpy as np
import pytest

from hetbench.components.generators.lookalike.estimation import Estimate
from hetbench.components.generators.lookalike.evidence import Evidence, concordance_in
from hetbench.components.models.elastic_net import ElasticNet
from tests.benchmarks.harness import save
from tests.benchmarks.pilot_coverage import pilot
from tests.conftest import ROOT

NOISE = ("data=files", f"data.path={ROOT / 'tests/cases/noise_pilot/pilot.csv'}")
PLAN = (
    "experiment=sample_size",
    "generator.centers=1",
    "generator.external_n=300",
    "model=ridge",
    "model.penalty=0.5",
    "replicates=30",
    "analysis.sample_size.confirmation=60",
    "~analysis.resemblance",
)
RANK = ("experiment=which_validation", "generator.external_n=300", "~analysis.resemblance")
SIMULATED = (
    *RANK,
    "data=none",
    "generator=latent_batch",
    "generator.features=10",
    "generator.informative=3",
    "generator.signal=3",
    "generator.centers=1",
    "model.penalty=0.05",
)


def saved_pilot(n, slope):
    cohort = pilot(n, 10, slope, np.random.default_rng(0))
    return "data=files", f"data.path={save(cohort, Path('pilot.csv'))}"


def test_a_pilot_of_noise_gets_no_plan_but_under_a_stated_assumption(run):
    results = run(*PLAN, *NOISE, "generator.n=100,400", "generator.concordance=null,0.8")
    _, unaided, assumed = results.answer
    assert "No plan: the pilot cannot be told from noise" in unaided
    assert "add generator.concordance=0.7" in unaided
    assert "Plan for" in assumed
    assert "assumes that the best possible score has a C of 0.8" in assumed
    assert sum(job.labels["generator.concordance"] is None for job in results.sweep.jobs) == 2
    assert results.tables["sample_size"]["reachable"].tolist() == [False, True]
    assert set(results.tables["sample_size_by_centers"]["generator.concordance"]) == {0.8}


def test_a_plan_from_a_pilot_with_signal_holds_in_its_population(run):
    results = run(*PLAN, *saved_pilot(200, 1.2), "generator.n=25,100,400", "goal.target=0.68")
    assert "This rests on the pilot's cross-validated C" in results.answer[-1]

    rng, patients = np.random.default_rng(1), results.tables["sample_size"]["patients"].item()
    ridge, test = ElasticNet(l1_ratio=0, penalty=0.5), pilot(2000, 10, 1.2, rng)
    fits = [ridge.fit(pilot(patients, 10, 1.2, rng), rng) for _ in range(100)]
    met = [concordance_in(test, fit.score(test)) >= 0.68 for fit in fits]
    assert np.mean(met) > 0.8 - 3 * 0.04


def test_the_smaller_the_pilot_the_more_its_studies_differ(run):
    spreads = []
    for n in (50, 800):
        study = (*PLAN, *saved_pilot(n, 1.2), "generator.n=800", "generator.external_n=2000")
        summary = run(*study, "~analysis.sample_size").summary
        spreads.append(summary.query("metric == 'concordance'")["sd"].item())
    assert spreads[0] > 2.5 * spreads[1]


@pytest.mark.parametrize(("slope", "fewest", "most"), [(0, 0, 2), (1.2, 10, 12)])
def test_pilots_show_signal_only_if_they_have_it(slope, fewest, most):
    rng = np.random.default_rng(0)
    found = [Estimate.of(pilot(80, 10, slope, rng)).evidence.shows_signal for _ in range(12)]
    assert fewest <= sum(found) <= most


def test_a_perfect_pilot_has_an_interval():
    low, high = Evidence(1.0, 0.1).interval
    assert 0.5 < low < high < 1


@pytest.mark.parametrize(
    "goal",
    [("goal.metric=fdr", "goal.target=0.2", "metric=fdr"), ("goal.target=0.5",)],
    ids=["fdr", "concordance"],
)
def test_an_empty_signature_meets_no_goal(run, goal):
    few = ("generator.features=20", "generator.informative=5", "generator.n=40,80", "replicates=5")
    results = run(*PLAN, *few, "model.l1_ratio=1", "model.penalty=1000", *goal)
    assert "not reachable" in results.answer[-1]
    assert "In 100%, no feature was selected." in results.answer[-1]


def test_no_validation_is_ranked_for_a_cohort_of_noise(run):
    results = run(*RANK, *NOISE, "model.penalty=0.05", "validation=external,kfold", "replicates=30")
    assert "no ranking, since the pilot cannot be told from noise" in results.answer[0]
    assert results.tables["validation_ranking"]["rank"].isna().all()


def test_no_validation_is_ranked_on_few_studies(run):
    results = run(*SIMULATED, "validation=external,kfold,holdout", "replicates=29")
    table = results.tables["validation_ranking"]
    assert all("too few to tell" in line and "trust" not in line for line in results.answer)
    assert table["rank"].isna().all()
    assert not table["as_good_as_best"].any()


def test_a_leak_is_not_recommended_even_if_it_comes_closest(run):
    # With many patients and few features, the training score is more precise than a split's.
    rivals = ("validation=external,holdout,kfold_tuned_once,subsample", "validation.samples=1")
    results = run(*SIMULATED, *rivals, "generator.n=600", "replicates=30")
    table = results.tables["validation_ranking"].query("truth == 'same_center'").set_index("method")
    leaks = table[table["leak"]]
    assert set(leaks.index) == {"kfold_tuned_once", "subsample apparent"}
    assert leaks["rmse"].min() < table.loc["holdout", "rmse"]
    assert leaks["rank"].isna().all()
    assert not leaks["as_good_as_best"].any()
    for line in results.answer:
        advice, _, warnings = line.partition("Avoid")
        assert all(name in warnings and name not in advice for name in leaks["description"])


def test_leaks_alone_get_no_ranking(run):
    results = run(*SIMULATED, "validation=external,kfold_tuned_once", "replicates=2")
    assert "each of these validations leaks" in results.answer[0]
