import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from hetbench.cli import ui
from hetbench.cli.commands import COMMANDS
from hetbench.cli.main import dispatch, main
from hetbench.config.options import load_options
from hetbench.core.errors import UserError


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            "generator.signl=1",
            "generator.signl: generator=latent_batch has no setting signl. Did you mean signal?",
        ),
        ("+model.alpah=2", "model.alpah: model=lasso has no setting alpah"),
        ("words=x", "must map codes to words"),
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
        ("experiment=evaluate validation=external", "try validation=kfold"),
        ("experiment=evaluate data=files", "data.path="),
        (
            "experiment=evaluate data=files data.path=~/données/(1)",
            "there is no such file or folder",
        ),
        ("data=gse7390", "add experiment=evaluate"),
        ("experiment=heterogeneity data=gse7390", "needs at least two studies"),
        ("generator.signal=range(0,300) seed=range(0,300)", "the limit is 20,000"),
        ("workers=1,2", "cannot be swept"),
        ("seed=shuffle(range(0,10000000000))", "the limit is 20,000"),
        ("generator.signal=range(0,1,1e-12)", "the limit is 20,000"),
        ("generator.n=glob(*)", "only a group"),
        ("model=[lasso,ridge]", "write model=a,b"),
        ("model.first=[quantil]", "Did you mean quantile?"),
        ("generator.n=${nowhere}", "'nowhere' not found at generator.n"),
        ("generator.n=rnge(1,3)", "Unknown function 'rnge'"),
        ("hydra.run.dri=x", "Could not override 'hydra.run.dri'"),
        ("+time=1,2", "the results have a column of that name"),
        ("fit_timeout=0", "must be a number above 0"),
        ("recompute=maybe", "must be true or false"),
        ("interval_splits=-1", "must be a whole number from 0"),
        ("--resolve", "go with --cfg"),
        ("--config-name nowhere", "Cannot find primary config 'nowhere'"),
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


def test_describe_names_the_kind_of_component_that_a_setting_holds(capsys):
    assert dispatch(["describe", "preprocessor", "within"]) == 0
    assert "list of preprocessor" in capsys.readouterr().out


def test_check_reports_a_setting_that_changes_nothing(capsys):
    assert dispatch(["check", "model.l1_ratio=1"]) == 0
    assert "model.l1_ratio changes nothing" in capsys.readouterr().out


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


@pytest.mark.parametrize("name", COMMANDS)
def test_each_subcommand_has_its_own_help(name, capsys):
    assert dispatch([name, "--help"]) == 0
    assert capsys.readouterr().out.startswith(f"usage: hetbench {name} ")
    assert dispatch(["--help"]) == 0
    assert COMMANDS[name].summary in capsys.readouterr().out


def test_ui_prints_no_password(monkeypatch, capsys):
    experiment = SimpleNamespace(tags={}, experiment_id="1")
    client = SimpleNamespace(search_experiments=lambda **_: [experiment])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://ada:s3cr@t@127.0.0.1:9/")
    monkeypatch.setattr(ui, "client_for", lambda _: client)
    assert dispatch(["ui"]) == 0
    assert "Open https://127.0.0.1:9/#/experiments/1" in capsys.readouterr().out

    def unreachable(uri):
        raise OSError(f"request to {uri} failed")

    monkeypatch.setattr(ui, "client_for", unreachable)
    with pytest.raises(UserError, match=r"request to https://127\.0\.0\.1:9/ failed"):
        dispatch(["ui"])
