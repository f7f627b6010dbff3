"""`hetbench.run` with Python objects."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from hetbench.api import component
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.preprocessors.quantile import Quantile
from hetbench.config.composition import compose_sweep
from hetbench.config.objects import prepare_call
from hetbench.core.errors import UserError
from hetbench.testing import example_cohort
from tests.config.composing import write_experiment
from tests.conftest import SMALL, mean_of


@component("model", "one_feature")
def one_feature(training, rng, *, column: int = 0, scale=None):
    factor = 1 if scale is None else scale[0]
    return lambda samples: factor * samples.x[:, column]


@component("metric", "mean_score")
def mean_score(prediction):
    return float(prediction.score.mean())


def jobs(*overrides, config_dir=None, **keywords):
    return compose_sweep(*prepare_call(overrides, keywords, config_dir, "config")).jobs


def test_a_keyword_is_a_configuration_key(tmp_path):
    write_experiment("seed: 9")
    keywords = {"model.rule": "1se", "model.mandatory": ("a b", "c,d"), "output": tmp_path / "é,"}
    given = jobs(experiment="mine", config_dir="conf", replicates=np.int64(5), **keywords)
    written = ("model.rule=1se", "model.mandatory=['a b','c,d']", f"output={tmp_path}/é,")
    assert given == jobs("seed=9", "replicates=5", *written)


def test_an_object_keeps_its_settings_and_overrides_apply_on_top():
    write_experiment("presets: {elastic_net: {rule: 1se}}")
    models = [ElasticNet(l1_ratio=0.2), ElasticNet(l1_ratio=0.7), "lasso"]
    found = jobs("experiment=mine", "model.folds=3", config_dir="conf", model=models)
    labels = ["elastic_net(l1_ratio=0.2)", "elastic_net(l1_ratio=0.7)", "lasso"]
    assert [job.labels["model"] for job in found] == labels
    assert [job.setting("model.rule") for job in found] == ["min", "min", "1se"]
    assert {job.setting("model.folds") for job in found} == {3}


def test_a_list_is_a_chain_of_steps_or_a_set_of_metrics():
    (job,) = jobs(
        "preprocessor.quantile.at_test=skip",
        preprocessor=["impute", Quantile()],
        metric=["mse", mean_score],
        **{"model.first": [Quantile, "combat"]},
    )
    assert job.labels["preprocessor"] == "impute+quantile"
    assert job.config["preprocessor"]["quantile"]["at_test"] == "skip"
    assert list(job.config["metric"]) == ["mse", "mean_score"]
    assert list(job.config["model"]["first"]) == ["quantile", "combat"]


@pytest.mark.plugin_process
def test_components_and_arrays_of_the_caller_run(run):
    models = [one_feature(scale=np.array([2.0])), one_feature]
    results = run(*SMALL, "model.column=3", model=models, metric=mean_score)
    arm = {"train": "multi_center", "test": "multi_center"}
    doubled, plain = (
        mean_of(results, "mean_score", model=name, **arm)
        for name in results.summary["model"].unique()
    )
    assert doubled == pytest.approx(2 * plain)


def test_an_override_changes_a_copy_of_an_estimator(run):
    estimator = Ridge(alpha=1.0)
    changed = run(*SMALL, "model.alpha=50", model=estimator, metric="mse")
    direct = run(*SMALL, model=Ridge(alpha=50), metric="mse", output="other")
    pd.testing.assert_frame_equal(changed.summary, direct.summary)
    assert set(changed.summary["model"]) == {"Ridge"}
    assert estimator.alpha == 1.0


def test_a_frame_gives_what_its_file_gives_and_stays_out_of_the_record(run):
    data = example_cohort()
    frame = pd.DataFrame(data.x, pd.Index(data.samples, name="sample"), data.features)
    frame = frame.assign(time=data.outcome.value, event=data.outcome.status)
    frame.to_parquet("cohort.parquet")
    quick = ("experiment=evaluate", "validation=holdout", "analysis=none", "baselines=[]")
    quick += ("interval_splits=0",)
    given = run(*quick, data=frame, model=one_feature, metric="concordance")
    read = run(*quick, "data=files", "data.path=cohort.parquet", model=one_feature)
    assert mean_of(given, "concordance") == mean_of(read, "concordance")
    for name in ("sweep.json", "config.yaml"):
        assert "patient0" not in (given.folder / name).read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"model": lambda training, rng: None}, '@component\\("model"'),
        ({"model": Quantile()}, "quantile is a preprocessor"),
        ({"data": np.zeros((3, 3))}, "must be a DataFrame"),
        ({"replicats": 3}, "Did you mean replicates"),
        ({"generator.n": [50, 100]}, "To sweep it"),
        ({"model": Ridge(), "model.alpah": 3}, "Did you mean alpha"),
    ],
)
def test_a_wrong_keyword_is_refused(keywords, message):
    with pytest.raises(UserError, match=message):
        jobs(**keywords)
