import sys
from pathlib import Path

import pytest

from hetbench.cli.main import dispatch, main
from hetbench.config.composition import compose_sweep
from hetbench.config.options import load_options


def jobs(*overrides):
    return compose_sweep(list(overrides), load_options([])).jobs


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            "generator.signl=1",
            "generator.signl: generator=latent_batch has no setting signl. Did you mean signal?",
        ),
        ("+model.alpah=2", "model.alpah: elastic_net has no such setting"),
        ("replicats=3", "Did you mean replicates?"),
        ("model=laso", "Did you mean lasso?"),
        ("generator.n=many", "generator.n=many: must be a whole number."),
        ("replicates=0", "replicates=0: must be a whole number from 1"),
        ("model.rule=best", "model.rule=best: must be one of min, 1se."),
        ("model.l1_ratio=2", "model.l1_ratio=2.0: must be between 0 and 1."),
        ("model.mandatory=age", "such as [age]"),
        ("preprocessor.at_test=skip", "Did you mean preprocessor.combat.at_test?"),
        ("generator.n=60", "generator.n=60: 8 centers of at least 10 need 80 samples. Raise it"),
        ("generator.n=900000", "pass the limit"),
        (
            "model=cox",
            "model=cox is for competing or survival outcomes, but this one is continuous",
        ),
        ("experiment=evaluate validation=external", "Try validation=kfold"),
        ("experiment=evaluate data=files", "data.path="),
        (
            "experiment=evaluate data=files data.path=~/données/(1)",
            "there is no such file or folder",
        ),
        ("data=gse7390", "add experiment=evaluate"),
        ("experiment=heterogeneity data=gse7390", "needs at least two studies"),
        ("generator.signal=range(0,300) seed=range(0,300)", "the limit is 20,000"),
        ("output=a,b", "cannot be swept"),
        ("~seed", "cannot be removed"),
        ("baselines=3", "must list models"),
        ("lst", "Did you mean list?"),
        ("report nowhere", "not a finished sweep"),
        ("ui", "There are no runs"),
    ],
)
def test_a_mistake_stops_before_any_work_in_one_line(command, message, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["hetbench", *command.split()])
    with pytest.raises(SystemExit, match="2"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("outputs").exists()


def test_an_override_replaces_an_experiments_axis():
    assert len(jobs("experiment=centers_signal")) == 44
    for override in ("generator.signal=0.14", "++generator.signal=0.14"):
        assert [
            job.labels["generator.signal"] for job in jobs("experiment=centers_signal", override)
        ] == [0.14] * 2


def test_an_experiment_survives_swapped_options():
    swapped = jobs(
        "experiment=internal_validation", "model=lasso,cox", "validation=kfold", "generator.n=50"
    )
    assert [job.setting("model.l1_ratio") for job in swapped] == [1, None]
    assert swapped[0].config["model"]["rule"] == "1se"
    assert jobs("experiment=centers_signal", "model.rule=min")[0].config["model"]["rule"] == "min"


def test_a_list_is_an_ordered_chain():
    (job,) = jobs("preprocessor=[quantile,combat]", "preprocessor.combat.mean_only=true")
    assert list(job.config["preprocessor"]) == ["quantile", "combat"]
    assert job.config["preprocessor"]["combat"]["mean_only"]


def test_every_option_can_be_listed_and_described(capsys):
    from hetbench.cli.catalog import describe, summary_of

    options = load_options([])
    for kind, group in options.groups.items():
        for name, option in group.items():
            assert summary_of(option, options)
            assert describe(options, kind, name).startswith(f"{kind}={name}")
    assert dispatch(["describe", "model", "elastic_net"]) == 0
    assert "model.rule=min" in capsys.readouterr().out


def test_check_finds_a_duplicate_and_a_confounded_batch(capsys):
    import pandas as pd

    from hetbench.testing import example_cohort

    data = example_cohort()
    table = pd.DataFrame(data.x.copy(), data.samples, data.features)
    table.iloc[3] = table.iloc[0] + 0.01
    table.assign(time=data.outcome.value, event=1, batch=data.outcome.value > 0.5).to_csv(
        "cohort.csv"
    )
    assert dispatch(["check", "data.path=cohort.csv"]) == 0
    shown = capsys.readouterr().out
    assert "patient01 and patient04" in shown
    assert "batch effects could pass for signal" in shown
