"""Design questions, precision, and comparisons of methods and of sweeps."""

from pathlib import Path

import pandas as pd
import pytest

from hetbench.cli.main import dispatch
from hetbench.core.errors import UserError
from hetbench.core.sweep import Sweep
from tests.conftest import SMALL

PLAN = (
    "experiment=sample_size",
    "generator.features=30",
    "generator.informative=5",
    "generator.external_n=300",
    "generator.centers=2",
    "model=mas_o_menos",
    "model.keep=5",
    "replicates=40",
    "analysis.sample_size.confirmation=100",
)
QUICK = (*SMALL, "model.penalty=0.2", "metric=[correlation,signature_size]")


def test_a_chosen_design_is_confirmed_on_a_fresh_seed_and_holds_on_another(run):
    results = run(*PLAN, "generator.n=20,80,320", "goal.target=0.64")
    (answer,) = results.tables["sample_size"].itertuples()
    assert answer.patients_low <= answer.patients < 320
    assert answer.events_low < 0.4 * answer.patients < answer.events_high
    confirmation = results.sweep.jobs[-1]
    assert (confirmation.purpose, confirmation.labels["generator.n"]) == (
        "confirmation",
        answer.patients,
    )
    assert confirmation.config["seed"] != 1
    again = run(
        *PLAN, f"generator.n={answer.patients}", "seed=2", "replicates=200", "~analysis.sample_size"
    )
    scores = again.replicates.query("metric == 'concordance' and test == 'new_center'")["value"]
    assert (scores >= 0.64).mean() > 0.8 - 3 * (0.16 / 100 + 0.16 / 200) ** 0.5


@pytest.mark.parametrize("nothing", ["signal=0", "concordance=0.5", "informative=0"])
def test_without_signal_the_goal_is_not_reachable(run, nothing):
    results = run(*PLAN, "generator.n=40,160", f"generator.{nothing}", "replicates=10")
    assert "not reachable with up to 160 patients" in results.answer[-1]
    assert not results.errors


def test_a_study_with_too_few_events_only_misses_the_goal(run):
    rare = ("model=lasso", "generator.event_fraction=0.08", "goal.target=0.95")
    results = run(*(word for word in PLAN if "model" not in word), *rare, "generator.n=40,200")
    assert results.summary["n_failed"].max() > 20
    assert not results.errors


def test_a_goal_can_limit_false_discoveries(run):
    results = run(*PLAN, "generator.n=20,400", "goal.metric=fdr", "goal.target=0.5")
    assert results.answer[0].endswith("false discovery rate is at most 0.5.")
    assert results.tables["sample_size"]["reachable"].all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("goal.metric=concordence", "Did you mean concordance"),
        ("goal.target=65", "between 0 and 1"),
        ("goal.metric=fdr", "needs a target"),
        ("goal.chance=80", "between 0 and 1"),
        ("validation=kfold", "needs validation=external"),
        ("precision=-1", "above 0"),
    ],
)
def test_a_bad_goal_stops_before_any_work(run, mistake, message):
    with pytest.raises(UserError, match=message):
        run(*PLAN, "generator.n=80", mistake)
    assert not Path("outputs").exists()


def test_validations_are_ranked_against_both_truths(run):
    study = ("experiment=which_validation", "replicates=30", "validation.samples=4")
    results = run(*study, "model.penalty=0.03", "generator.center_effects=0.6")
    bias = results.tables["validation_ranking"].set_index(["truth", "method"])["bias"]
    assert bias["same_center", "bootstrap apparent"] > 0.1 > abs(bias["same_center", "kfold"])
    assert bias["new_center", "kfold"] > bias["same_center", "kfold"]
    assert [line.partition(":")[0] for line in results.answer] == [
        "For new patients from the same center",
        "For a new center",
    ]
    assert all("trust" in line for line in results.answer)
    events = results.tables["resemblance"].iloc[0]
    assert events["simulated"] == pytest.approx(events["real"], abs=3 * 0.031 / 10**0.5)


def test_precision_is_met_with_the_same_replicates_for_any_workers(run):
    alone = run(*QUICK, "precision=0.01")
    summary = alone.summary.query("metric == 'correlation'")
    assert summary["n"].min() > 50
    assert summary["mcse"].max() <= 0.01
    run(*QUICK, "replicates=70", "output=other")
    together = run(*QUICK, "precision=0.01", "workers=2", "output=other")
    pd.testing.assert_frame_equal(alone.replicates, together.replicates, check_exact=True)


def test_precision_stops_at_the_cap_and_says_so(run):
    results = run(*QUICK, "precision=0.0001", "max_replicates=60")
    assert set(results.summary["n"]) == {60}
    assert (
        "not met in 1 job: the Monte Carlo error of correlation"
    ) in results.sweep.manifest.caveats[-1]


def test_validations_are_paired(run):
    results = run(*QUICK, "generator.cohorts=study", "validation=holdout,external")
    table = results.tables["paired_differences"].query("metric == 'correlation'")
    means = results.summary.query("metric == 'correlation'").set_index("test")["mean"]
    row = table.query("first == 'holdout' and second == 'external new_center'")
    assert row["difference"].item() == pytest.approx(means["new_center"] - means["study"])


@pytest.mark.rendered
def test_three_factors_get_a_nested_loop_plot(run):
    two = (*QUICK, "generator.signal=0.5,1", "generator.n=80,100")
    plot = Path("figures", "nested_loop_correlation.svg")
    assert not (run(*two).folder / plot).exists()
    assert (run(*two, "model.penalty=0.1,0.3").folder / plot).exists()


def test_finished_sweeps_are_compared_by_what_differs(run):
    first, second = run(*QUICK), run(*QUICK, "model.penalty=0.4", "generator.signal=1,2")
    assert dispatch(["report", str(first.folder), str(second.folder), str(first.folder)]) == 0
    (folder,) = Path("outputs/comparison").iterdir()
    assert Sweep.open(folder).varying == ["generator.signal", "model.penalty"]
    summary = pd.read_csv(folder / "summary.csv")
    assert summary["mean"].tolist() == pytest.approx(
        [*first.summary["mean"], *second.summary["mean"]]
    )
    pairs = pd.read_csv(folder / "paired_differences.csv")
    assert set(zip(pairs["first"], pairs["second"], pairs["n"], strict=True)) == {
        ("lasso penalty=0.2", "lasso penalty=0.4", 4)
    }
