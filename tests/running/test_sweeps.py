import json
import math
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest

from hetbench.components.models.elastic_net import ElasticNet
from hetbench.core import sweep_tables
from hetbench.core.errors import UserError
from hetbench.engine import collection, execution, store
from tests.conftest import SMALL, mean_of

SURVIVAL = (
    "generator=transcriptome",
    "generator.external_n=50",
    "preprocessor=none",
    "generator.informative=0",
)
OBSERVED = (
    "experiment=evaluate",
    "data=gse7390",
    "model=ridge",
    "metric=concordance",
    "baselines=[]",
    "replicates=2",
    "interval_splits=2",
)


def same(first, second):
    pd.testing.assert_frame_equal(first.replicates, second.replicates, check_exact=True)


def test_workers_and_executors_give_identical_tables(run):
    sweep = (
        *SMALL,
        "validation=external,bootstrap",
        "validation.samples=30",
        "model.penalty=0.2",
        "replicates=3",
    )
    alone = run(*sweep, "output=one")
    same(alone, run(*sweep, "workers=2", "output=two"))
    same(alone, run(*sweep, "workers=2", "executor=dask", "output=dask"))


def test_only_what_is_new_is_computed(run):
    assert run(*SMALL).sweep.manifest.computed == 4
    assert run(*SMALL, "replicates=6").sweep.manifest.computed == 2
    grown = run(*SMALL, "replicates=6", "model=lasso,ridge")
    assert grown.sweep.manifest.computed == 6
    same(grown, run(*SMALL, "replicates=6", "model=lasso,ridge", "output=fresh"))
    same(run(*SMALL, "replicates=3"), run(*SMALL, "replicates=3", "output=fewer"))


def test_tables_do_not_depend_on_how_many_replicates_are_collected_at_once(run, monkeypatch):
    sweep = (*SMALL, "validation=bootstrap", "validation.samples=3", "model.penalty=0.2")
    whole = run(*sweep)
    monkeypatch.setattr(collection, "_SPLITS_AT_ONCE", 1)
    blocks = run(*sweep)
    pd.testing.assert_frame_equal(whole.summary, blocks.summary, check_exact=True)
    pd.testing.assert_frame_equal(whole.sweep.table("problems"), blocks.sweep.table("problems"))
    assert [len(rows) for _, rows in blocks.sweep.by_job()] == [len(whole.replicates)]


@pytest.mark.parametrize(
    "sweep",
    [
        (*SMALL, "validation=external,holdout", "seed=1,2", "replicates=2,3"),
        (*OBSERVED, "validation=kfold,subsample", "validation.samples=2", "validation.folds=2"),
    ],
)
def test_jobs_that_are_collected_together_get_the_tables_that_they_would_alone(
    run, monkeypatch, sweep
):
    sweep = (*sweep, "model.penalty=0.05,0.2", "analysis=none")
    together = run(*sweep).sweep
    monkeypatch.setattr(collection, "_neighbours", alone)
    monkeypatch.setattr(sweep_tables, "_ROWS_PER_GROUP", 1)
    apart = run(*sweep).sweep
    for name in (file.stem for file in apart.folder.glob("*.parquet")):
        pd.testing.assert_frame_equal(together.table(name), apart.table(name), check_exact=True)
        for ours, theirs in zip(together.by_job(name), apart.by_job(name), strict=True):
            assert ours[0] == theirs[0]
            pd.testing.assert_frame_equal(ours[1], theirs[1])


def alone(plan):
    return ({index: planned} for index, planned in enumerate(plan.jobs))


def test_little_work_starts_workers_only_if_they_are_asked_for(run, monkeypatch):
    teams = []

    def here(errands, sources, count, *_):
        teams.append(count)
        return ((errand, execution.carry_out(errand, sources)) for errand in errands)

    monkeypatch.setattr(execution, "run_in_workers", here)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(execution, "_SECONDS_TO_START", math.inf)
    run(*SMALL, "workers=null", "output=little")
    assert teams == []
    run(*SMALL, "workers=2", "output=asked")
    monkeypatch.setattr(execution, "_LITTLE_WORK", 0)
    run(*SMALL, "workers=null", "output=much")
    assert teams == [2, 2]


def test_a_truncated_or_lost_shard_is_computed_again(run):
    whole = run(*SMALL)
    first, second, *_ = sorted(Path("outputs/store").glob("*/*.parquet"))
    first.write_bytes(first.read_bytes()[:100])
    second.unlink()
    again = run(*SMALL)
    assert again.sweep.manifest.computed == 2
    same(whole, again)


def test_a_full_disk_loses_nothing_finished(run, monkeypatch):
    write, calls = store.pq.write_table, []

    def fill_up(*arguments, **options):
        calls.append(write(*arguments, **options))
        if len(calls) == 5:  # a shard is two files: its scores and its times
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(store.pq, "write_table", fill_up)
        with pytest.raises(OSError, match="No space"):
            run(*SMALL)
    assert run(*SMALL).sweep.manifest.computed == 2


def test_a_logarithm_of_negative_values_is_refused_before_any_work(run):
    with pytest.raises(UserError, match="has a value with no logarithm"):
        run(*SMALL, "preprocessor=log2")
    assert not Path("outputs").exists()


def test_a_newer_store_is_refused(run):
    Path("outputs/store").mkdir(parents=True)
    Path("outputs/store/FORMAT").write_text("99")
    with pytest.raises(UserError, match="newer hetbench"):
        run(*SMALL)


def test_equal_prefixes_are_fitted_once(run, monkeypatch):
    fit_many, calls = ElasticNet.fit_many, []
    monkeypatch.setattr(ElasticNet, "fit_many", lambda *a: calls.append(1) or fit_many(*a))
    run(*SMALL, "preprocessor=standardize_combat_refit,standardize_combat_skip")
    assert len(calls) == 4 * 2


def test_generators_that_share_training_get_the_results_that_they_get_alone(run):
    sweep = (
        "experiment=normalization",
        "data.features=600",
        "preprocessor=median",
        "model=oracle",
        "signal=moderate",
        "replicates=2",
        "analysis=none",
    )
    together = run(*sweep, "handling=HE10Asso10,HE11Asso1-1")
    alone = run(*sweep, "handling=HE11Asso1-1", "output=alone")
    assert mean_of(together, "concordance", handling="HE11Asso1-1") == mean_of(alone, "concordance")


def test_dry_run_counts_and_writes_nothing(run):
    forecast = run(*SMALL, "model=lasso,ridge", "validation=kfold", "dry_run=true")
    assert (len(forecast.jobs), forecast.fits) == (2, 2 * 4 * 20)
    assert not Path("outputs").exists()


def test_a_supervised_filter_cannot_leak(run):
    noise = (
        *SURVIVAL,
        "generator.features=300",
        "generator.clinical_signal=0",
        "generator.n=60",
        "replicates=20",
    )
    recipe = (
        "preprocessor=univariate_screen",
        "preprocessor.keep=5",
        "model=ridge",
        "model.folds=3",
        "metric=concordance",
    )
    results = run(
        *noise,
        *recipe,
        "validation=kfold,nested_kfold,bootstrap",
        "validation.folds=3",
        "validation.samples=4",
    )
    for row in results.summary.query(
        "estimator in ['kfold', 'nested_kfold', 'out_of_bag']"
    ).itertuples():
        assert abs(row.mean - 0.5) < 3 * row.mcse
    assert mean_of(results, "concordance", estimator="apparent") > 0.7


def test_tuning_once_is_marked_as_a_leak(run):
    results = run(*SMALL, "validation=holdout", "validation.tune=per_fit,once")
    assert results.summary.groupby("validation.tune")["leak"].all().to_dict() == {
        "once": True,
        "per_fit": False,
    }
    assert "Leak: where the model is tuned" in (results.folder / "report.html").read_text()


def test_undefined_scores_and_failed_fits_are_counted(run):
    few = (
        *SURVIVAL,
        "generator.features=5",
        "generator.n=20",
        "metric=concordance",
        "replicates=6",
    )
    results = run(*few, "validation=kfold", "model.folds=6")
    (row,) = results.summary.itertuples()
    assert row.n_undefined > 0
    assert row.n_failed > 0
    assert "events, too few for 6 tuning folds" in (results.folder / "problems.csv").read_text()


def test_a_sweep_folder_is_stamped_and_stands_alone(run):
    from hetbench.cli.main import dispatch

    folder = run(*SMALL).folder
    before = (folder / "summary.csv").read_text()
    shutil.rmtree("outputs/store")
    (folder / "summary.csv").unlink()
    assert dispatch(["report", str(folder)]) == 0
    assert (folder / "summary.csv").read_text() == before
    assert json.loads((folder / "sweep.json").read_text())["format"] == 1
