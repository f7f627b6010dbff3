"""A large cohort gets fewer repeats, smaller tasks and few copies."""

import queue
import tracemalloc
import weakref
from functools import partial

import numpy as np
import pytest

from hetbench.api import (
    Cox,
    Impute,
    Inapplicable,
    MasOMenos,
    Pipeline,
    StandardizeFeatures,
    Streams,
    checked,
)
from hetbench.components.preprocessors.impute import Filling
from hetbench.core import effort
from hetbench.core.attempt import Guard
from hetbench.core.training import KeyedRecipe, Trainer
from hetbench.engine import plan, supply
from hetbench.running import progress
from hetbench.running.progress import Progress
from hetbench.testing.examples import example_cohort
from tests.io.cohorts import cohort_table

QUICK = ("experiment=evaluate", "model=mas_o_menos", "validation=kfold", "validation.folds=3")
QUICK += ("baselines=[]", "analysis=none", "metric=concordance")


@pytest.fixture
def large_table(monkeypatch):
    """Five times as many values as make a cohort large."""
    for module in (effort, plan, supply):
        monkeypatch.setattr(module, "LARGE", 120)
    return cohort_table(0, 100, 6)


@pytest.mark.parametrize(
    ("n", "p", "expected"),
    [
        (400, 7000, [10, 20]),
        (500, 60_000, [10, 20]),
        (1000, 60_000, [5, 10]),
        (500, 450_000, [2, 5]),
    ],
)
def test_repeats_fall_with_the_size_of_a_large_matrix(n, p, expected):
    config = dict.fromkeys(effort.REPEATS, "auto")
    assert [effort.repeats(config, key, n * p) for key in config] == expected


def test_a_cut_is_stated_and_spares_the_users_own_setting(run, large_table):
    sweep = run(*QUICK, "replicates=3", data=large_table).sweep
    assert (sweep.config["replicates"], sweep.config["interval_splits"]) == (3, 5)
    (remark,) = [text for text in sweep.manifest.caveats if "million values" in text]
    assert "uses interval_splits=5." in remark
    assert "replicates" not in remark


def test_progress_moves_with_every_fit_and_workers_change_nothing(run, large_table, monkeypatch):
    steps = []
    monkeypatch.setattr(Progress, "advance", lambda _, amount: steps.append(amount))
    alone = run(*QUICK, data=large_table)
    assert len(steps) == (2 + 2 * 5) * 3
    together = run(*QUICK, "workers=2", "output=again", data=large_table)
    assert together.summary.equals(alone.summary)


def test_training_holds_two_copies_of_a_split_at_most():
    cohort = example_cohort("survival", 400, 2000, 0)
    cohort = cohort.with_values(np.where(cohort.x > cohort.x.mean() + 2, np.nan, cohort.x))
    steps = Impute(), *[StandardizeFeatures(within="cohort")] * 2
    recipe = KeyedRecipe.of(Pipeline(steps=steps, model=MasOMenos()))
    weights = [1.0 * (np.arange(400) % 10 != fold) for fold in range(3)]
    with Guard() as guard:
        trainer = Trainer("", cohort, Streams(0, 0), guard)
        trainer.fit_whole(recipe)  # compiles
        tracemalloc.start()
        assert all(trained.attempt.ok for (trained,) in trainer.train([recipe], weights))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2.1 * cohort.x.nbytes


def test_checking_leaves_no_filled_copy_behind(monkeypatch):
    cohort, filled, fill = example_cohort("binary", 40, 5, 0), [], Filling.__call__

    def watched(transform, samples):
        filled.append(weakref.ref((result := fill(transform, samples)).x))
        return result

    monkeypatch.setattr(Filling, "__call__", watched)
    cohort = cohort.with_values(np.where(cohort.x == cohort.x.max(), np.nan, cohort.x))
    checked(Pipeline(steps=(Impute(),), model=MasOMenos()), cohort)
    with pytest.raises(Inapplicable, match="survival") as kept:
        checked(Pipeline(steps=(Impute(),), model=Cox()), cohort)
    assert kept.value
    assert [copy() is None for copy in filled] == [True, True]


def test_a_long_stage_is_not_silent_in_a_log(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(progress, "say", lines.put)
    monkeypatch.setattr(progress, "_LONGEST_SILENCE", 0.001)
    with Progress(quiet=False) as shown:
        shown.stage("Reading")
        assert any(
            line.startswith("Reading, for ") for line in iter(partial(lines.get, timeout=60), None)
        )
