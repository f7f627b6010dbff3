"""The papers' answers, from planted tables: a truth is found, and noise gives no claim."""

from itertools import product
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest

from hetbench.components.analyses.contrasts.analysis import Contrasts
from hetbench.components.analyses.error_estimate import ErrorEstimate
from hetbench.components.analyses.inclusion import Inclusion
from hetbench.components.analyses.study_gap import StudyGap
from hetbench.components.analyses.validation_error import ValidationError
from hetbench.core.errors import SettingError
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import Estimates
from hetbench.core.job import Job
from hetbench.core.sweep import Manifest, MetricInfo, Sweep
from hetbench.core.sweep_tables import TableWriter

ARM = {"train": "a", "test": "b", "estimator": "external"}
BEST = {"ask": "Which?", "compare": "model"}


def sweep_of(grid, tables, replicates, direction="higher", observed=False):
    """`tables` gives a job's tables, by name, from its labels."""
    jobs = []
    for values in product(*grid.values()):
        labels = {"model": "m", "validation": "external"} | dict(zip(grid, values, strict=True))
        config = {kind: {"_component_": labels[kind]} for kind in ("model", "validation")}
        jobs.append(
            Job(labels, config | {"replicates": replicates}, observed=observed, features=50)
        )
    folder = Path(mkdtemp(dir="."))
    with TableWriter(folder, jobs) as writer:
        for index, job in enumerate(jobs):
            for name, rows in tables(job.labels).items():
                writer.add(name, index, rows)
    metrics = {"score": MetricInfo("Score", direction, None, None)}
    return Sweep(folder, Manifest("planted", "", "", [], "", [], jobs, metrics, [], [], [], {}))


def planted(grid, mean, arms=({},), replicates=40, seed=0, spread=lambda _: 0.02, **options):
    """Scores around the `mean` for their labels, with luck that all jobs of a replicate share."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, 0.05, replicates)

    def rows_of(labels):
        values = mean(labels) + shared + rng.normal(0, spread(labels), replicates)
        about = {key: labels[key] for key in ARM} | {"metric": "score", "time": np.nan}
        counts = {"n_undefined": 0, "n_failed": 0}
        return pd.DataFrame({"replicate": range(replicates), "value": values} | about | counts)

    def tables(labels):
        own = ARM | {"estimator": labels["validation"]} | labels
        rows = pd.concat([rows_of(own | arm) for arm in arms], ignore_index=True)
        return {"replicates": rows, "scores": rows, "summary": rows[["metric", "time"]][:1]}

    return sweep_of(grid, tables, replicates, **options)


def answers(analysis, sweep):
    return [line for finding in analysis.run(sweep) for line in finding.headline]


def ask(sweep, **question):
    return answers(Contrasts(questions={"only": BEST | question}), sweep)


@pytest.mark.parametrize(("direction", "best", "last"), [("higher", "Z", "x"), ("lower", "X", "z")])
def test_the_best_and_the_last_are_found(direction, best, last):
    grid = {"model": "xyz", "n": [50, 100]}
    sweep = planted(grid, lambda at: 0.03 * "xyz".index(at["model"]), direction=direction)
    (answer,) = ask(sweep)
    assert answer.startswith(f"Which? {best}. ")
    assert f"Clearly last: {last}." in answer
    assert f"a clear lead for {best.lower()} in 2." in answer


def test_the_luckiest_of_many_equal_options_is_not_called_best():
    (answer,) = ask(planted({"model": "abcdefgh", "n": [1, 2, 3]}, lambda _: 0.6))
    assert answer.startswith("Which? The data cannot tell. ")
    assert "clear" not in answer


def test_a_reversal_is_not_averaged_away():
    def mean(at):
        return 0.05 * (at["model"] == ("x" if at["n"] > 30 else "y"))

    (answer,) = ask(planted({"model": "xy", "n": range(10, 100, 10)}, mean))
    assert "It depends on the setting. On average: x." in answer
    assert "for x in 6 (n: 40 to 90) and for y in 3 (n: 10 to 30)" in answer


def test_an_option_gains_nothing_from_lacking_the_hard_setting():
    def mean(at):
        return np.nan if (at["model"], at["n"]) == ("x", 10) else at["n"] / 100

    (answer,) = ask(planted({"model": "xy", "n": [10, 50, 90]}, mean))
    assert answer.startswith("Which? The data cannot tell. The score, averaged over 2 settings")


def test_few_replicates_give_no_verdict():
    sweep = planted({"model": "xy"}, lambda at: at["model"] == "x", replicates=3)
    assert "too early to tell" in ask(sweep)[0]


def test_questions_follow_the_grid():
    sweep = planted({"model": "xy", "n": [1, 2]}, lambda at: at["model"] == "_xy"[at["n"]])
    assert [line[:20] for line in ask(sweep, each=["n"])] == [
        "Which? (N: 1.) X. Th",
        "Which? (N: 2.) Y. Th",
    ]
    assert ask(sweep, prefer={"n": 2})[0].startswith("Which? Y.")
    assert ask(sweep, prefer={"n": 7}) == ask(sweep)
    assert ask(sweep, only={"n": 7}) == ask(sweep, metric="absent") == []
    assert ask(sweep, compare="preprocessor") == []


@pytest.mark.parametrize("shift", [0, 0.08])
def test_departures_from_a_value(shift):
    sweep = planted({"model": "xyz"}, lambda at: 0.5 + shift * ("xyz".index(at["model"]) - 1))
    (answer,) = ask(sweep, against=0.5)
    assert answer.startswith("Which? Yes." if shift else "Which? That is not shown.")
    assert ("above 0.5 for z" in answer) == ("below 0.5 for x" in answer) == bool(shift)


@pytest.mark.parametrize("question", [{"ask": "?"}, BEST | {"metrik": "x"}, BEST | {"each": "n"}])
def test_a_malformed_question_is_refused(question):
    with pytest.raises(SettingError, match=r"questions\.mine"):
        Contrasts(questions={"mine": question})


@pytest.mark.parametrize("gap", [0, 0.05])
def test_the_gap_and_its_cause(gap):
    def mean(at):
        return 0.6 - gap * (at["estimator"] == "across" and at["scenario"] != "cause")

    grid = {"scenario": ["plain", "idle", "cause"], "model": "xy"}
    sweep = planted(grid, mean, [{"estimator": "within"}, {"estimator": "across"}])
    (answer,) = answers(StudyGap(), sweep)
    assert ("studies? Yes." if gap else "studies? No loss is shown.") in answer
    assert ("With cause it shrinks" in answer) == ("comes with idle:" in answer) == bool(gap)


@pytest.mark.parametrize("extra", [0, 0.05])
def test_the_data_in_which_the_gap_is_smaller(extra):
    def mean(at):
        return 0.6 - (at["estimator"] == "across") * (0.03 + extra * (at["data"] == "mixed"))

    arms = [{"estimator": "within"}, {"estimator": "across"}]
    first, *_ = answers(
        StudyGap(), planted({"scenario": ["s"], "data": ["alike", "mixed"]}, mean, arms)
    )
    assert ("alike. The loss" if extra else "elsewhere? The data cannot tell.") in first


@pytest.mark.parametrize("optimism", [0, 0.1])
def test_the_closest_validation_and_the_biased_one(optimism):
    grid = {"validation": ["external", "holdout", "bootstrap"]}
    sweep = planted(grid, lambda at: 0.6 + optimism * (at["validation"] == "bootstrap"))
    closest, biased = answers(ValidationError(), sweep)
    assert ("truth? A single split." if optimism else "truth? The data cannot tell.") in closest
    assert ("above 0 for bootstrap" if optimism else "That is not shown.") in biased


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_the_more_precise_validation_cohort(noise):
    spreads = {"population": 0, "steady": 0.02, "other": noise}
    arms = [{"test": name} for name in spreads]
    sweep = planted({}, lambda _: 1, arms, spread=lambda at: spreads[at["test"]])
    (answer,) = answers(ErrorEstimate(), sweep)
    assert ("estimate? Steady." if noise > 0.02 else "estimate? The data cannot tell.") in answer


@pytest.mark.parametrize("real", [False, True])
def test_a_stable_feature_and_the_choice_that_moves_it(real):
    rng = np.random.default_rng(0)

    def tables(labels):
        features = np.array([rng.choice(50, 2, replace=False) for _ in range(100)]).astype(str)
        features[:, 0] = "gene" if real and labels["endpoint"] == "old" else features[:, 0]
        columns = {"feature": features.ravel(), "position": [0, 1] * 100, "replicate": 0}
        about = {"role": "held_out", "train": "a", "ranked": False}
        return {"signatures": pd.DataFrame(columns | about)}

    sweep = sweep_of({"endpoint": ["old", "new"], "model": "xy"}, tables, 1, observed=True)
    stable, choices = answers(Inclusion(), sweep)
    assert ("gene (100%)" if real else "stable? No.") in stable
    assert ("1 by “endpoint”. " if real else "That is not shown") in choices


def test_a_mean_over_quantities_keeps_their_weights_where_replicates_are_missing():
    values = pd.DataFrame({"full": [1.0, 3, 1, 3], "patchy": [10, 12, np.nan, np.nan]})
    assert Claim.of(Estimates.of(values, None, None).averaged()).estimate == (2 + 11) / 2


def test_the_best_of_many_noisy_claims_is_rarely_clear():
    cohorts = np.random.default_rng(0).normal(size=(300 * 10, 20))
    table = Estimates.of(pd.DataFrame(cohorts.T), None, None).table()
    claims = [Claim(*row) for row in table[["mean", "low", "high", "p"]].to_numpy()]
    sides = np.reshape([(claim.side(), claim.side(10)) for claim in claims], (300, 10, 2))
    unadjusted, adjusted = sides.any(axis=1).mean(axis=0)
    assert adjusted < 0.08 < 0.3 < unadjusted
