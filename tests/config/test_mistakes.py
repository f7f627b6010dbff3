"""No mistake is silent: it is refused, or reported."""

import pytest

from hetbench.core.errors import UserError
from tests.config.composing import compose, jobs, write, write_experiment
from tests.conftest import SMALL


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hydra: {sweeper: {params: {generator.signl: '1,2'}}}", "Did you mean signal"),
        ("hydra: {sweeper: {params: {modle: 'lasso,ridge'}}}", "Did you mean model"),
        ("presets: {elastic_nett: {rule: 1se}}", "Did you mean elastic_net"),
        ("presets: {lasso: {rule: 1se}}", "model=lasso is a file: write elastic_net"),
        ("presets: {kfold: {flods: 3}}", "Did you mean folds"),
        ("preset: {kfold: {folds: 3}}", "Did you mean presets"),
        ("replicats: 5", "Did you mean replicates"),
        ("generator: {signl: 1}", "Did you mean signal"),
        ("preprocessor: {at_test: skip}", "is a set"),
        ("model: ridge", "override /model: ridge"),
        ("generator: {n: many}", "generator.n=many: must be a whole number"),
        ("seed: [1\nreplicates: 2", r"mine\.yaml.*expected ',' or '\]'.*line 3"),
        ("defaults: [override /model: laso]", "Could not find 'model/laso'.*lasso"),
        ("defaults: [override /model: [lasso, ridge]]", "write model=a,b"),
    ],
)
def test_a_mistake_in_an_experiment_is_refused(text, message):
    write_experiment(text)
    with pytest.raises(UserError, match=message):
        compose("experiment=mine", "generator=latent_batch")


def test_an_experiment_without_its_header_is_refused():
    write("experiment/mine", "replicates: 5")
    with pytest.raises(UserError, match="@package _global_"):
        compose("experiment=mine")


@pytest.mark.parametrize(
    ("command", "remark"),
    [
        ("model.rule=min", "Setting model.rule changes nothing"),
        ("+foo=1", "Setting foo changes nothing"),
        ("model=lasso model=ridge", "model is given more than once"),
        ("hydra.job.chdir=true", "Setting hydra.job.chdir changes nothing"),
        ("experiment=sample_size analysis=none goal.target=0.7", "Setting goal.target changes"),
        ("experiment=stability model=no_covariates", "The sweep over model.hazard changes nothing"),
    ],
)
def test_an_override_that_changes_nothing_is_reported(command, remark):
    (made,) = compose(*command.split()).remarks
    assert made.startswith(remark)


@pytest.mark.parametrize(
    "command",
    [
        "model.rule=1se seed=1 output=outputs model=lasso",
        "model=lasso,no_covariates model.rule=min,1se",
        "experiment=sample_size goal.target=0.7",
        "experiment=centers_signal generator.signal=0.25 model.rule=min",
        "+n=90 generator.n=${n}",
    ],
)
def test_an_override_that_counts_is_not(command):
    assert compose(*command.split()).remarks == []


def test_remarks_and_named_metrics_that_cannot_apply_reach_the_report(run):
    named = run(*SMALL, "metric=[mse,brier]", "+foo=1")
    report = (named.folder / "report.html").read_text()
    assert "metric=brier is for" in report
    assert "Setting foo changes nothing" in report
    assert not run(*SMALL, "metric=standard").sweep.manifest.caveats


def test_metrics_count_as_named_in_a_users_set_or_when_configured():
    write("metric/mine", "defaults: [mse@mse, brier@brier]")
    assert jobs("metric=mine")[0].named_metrics == ["metric.mse", "metric.brier"]
    assert jobs("metric=[standard,auc]")[0].named_metrics == ["metric.auc"]
    assert jobs("metric.brier.times=[1]")[0].named_metrics == ["metric.brier"]


def test_labels_show_the_models_own_steps_where_they_differ():
    one_cell = (
        "experiment=normalization",
        "preprocessor=none",
        "handling=HE00Asso00",
        "signal=weak",
    )

    def steps(*overrides):
        return [job.labels.get("model.first") for job in jobs(*overrides)]

    assert steps(*one_cell, "model=lasso,cox_boost") == [
        "abundance_filter+univariate_screen",
        "none",
    ]
    assert steps(*one_cell, "model=lasso,ridge") == [None, None]
    for name, keep in (("few", 5), ("many", 50)):
        step = f"{{_component_: univariate_screen, keep: {keep}}}"
        write(f"model/{name}", f"defaults: [lasso, _self_]\nfirst: {{screen: {step}}}")
    assert steps("model=few,many") == ["univariate_screen(keep=5)", "univariate_screen(keep=50)"]
