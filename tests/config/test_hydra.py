"""What a user of Hydra expects of any Hydra application."""

import logging
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.config_store import ConfigStore

from hetbench.cli.main import dispatch
from hetbench.core.sweep import Sweep
from tests.config.composing import compose, jobs, settings, write, write_experiment
from tests.conftest import SMALL


@pytest.fixture
def shown(capsys, monkeypatch):
    """What a command prints. Hydra's flags take over the root logger."""
    monkeypatch.setattr(logging.root, "handlers", [])
    level = logging.root.level

    def show(*words):
        assert dispatch(list(words)) == 0
        return capsys.readouterr().out

    yield show
    logging.root.setLevel(level)


def test_a_list_of_one_is_a_list():
    (job,) = jobs("metric=[mse]", "preprocessor=[combat]", "preprocessor.combat.at_test=skip")
    assert list(job.config["metric"]) == ["mse"]
    assert job.labels["preprocessor"] == "combat"


def test_a_list_in_an_experiment_is_as_on_the_command_line():
    write_experiment("""
        defaults:
          - override /preprocessor: [quantile, combat]
          - override /metric: [mse]
    """)
    assert jobs("experiment=mine") == jobs("preprocessor=[quantile,combat]", "metric=[mse]")


def test_globs():
    assert settings("model", "model=glob([*lasso,ridge],exclude=adaptive*)") == ["lasso", "ridge"]
    every = settings("model", "model=glob(*)")
    assert {"lasso", "cox", "coxnet"} <= set(every)
    assert "scikit" not in every
    assert not [name for name in settings("validation", "validation=glob(*)") if name[0] == "_"]


def test_several_metrics_are_a_set_in_one_job():
    assert jobs("metric=mse,fdr") == jobs("metric=[mse,fdr]")
    assert {"mse", "auc"} <= jobs("metric=glob(*)")[0].config["metric"].keys()


def test_a_group_can_be_added_moved_and_removed():
    write("size/large", "# @package _global_\ngenerator: {n: 500}")
    assert settings("generator.n", "+size=large") == [500]
    (job,) = jobs("+preprocessor@model.first.ranks=quantile")
    assert job.config["model"]["first"]["ranks"]["_component_"] == "quantile"
    assert compose("experiment=null").name == "main"


def test_hydras_resolvers():
    swept = ("model=lasso,ridge", "+chosen=${hydra:runtime.choices.model}")
    assert settings("chosen", *swept) == ["lasso", "ridge"]
    assert settings("output", "output=${hydra:runtime.cwd}/out") == [f"{Path.cwd()}/out"]


def test_a_search_path():
    Path("elsewhere/model").mkdir(parents=True)
    Path("elsewhere/model/half.yaml").write_text("defaults: [lasso, _self_]\nl1_ratio: 0.5")
    assert settings("model.l1_ratio", "hydra.searchpath=[file://elsewhere]", "model=half") == [0.5]


def test_cfg_resolve_and_package(shown):
    show = ("experiment=centers_informative", "--cfg", "job", "--package", "generator")
    assert yaml.safe_load(shown(*show))["signal"].startswith("${ratio:")
    assert yaml.safe_load(shown(*show, "--resolve"))["signal"] == 75
    assert (
        yaml.safe_load(shown("--cfg", "hydra"))["hydra"]["runtime"]["choices"]["model"] == "lasso"
    )
    assert {"hydra", "model"} <= yaml.safe_load(shown("--cfg", "all", "--resolve")).keys()


def test_config_name(shown):
    write("study", "defaults: [config, override model: ridge, _self_]\nreplicates: 7")
    config = yaml.safe_load(shown("-cd", "conf", "--config-name", "study", "--cfg", "job"))
    assert (config["replicates"], config["model"]["l1_ratio"]) == (7, 0)


def test_info_and_hydra_help(shown):
    assert "metric/fdr" in shown("metric=[mse,fdr]", "model=ridge,lasso", "--info", "defaults")
    assert "l1_ratio: 0.0" in shown("model=ridge", "--info")
    assert "hydra/launcher: basic" in shown("--hydra-help")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("hetbench des", "describe"),
        ("hetbench mod", "model="),
        ("hetbench model=ela", "model=elastic_net"),
        ("hetbench experiment=evaluate model=ridge,cox model.l1", "model.l1_ratio="),
        ("hetbench check data=files data.pa", "data.path="),
    ],
)
def test_tab_completion(line, offered, shown, monkeypatch):
    monkeypatch.setenv("COMP_LINE", line)
    assert offered in shown("-sc", "query=bash").split()


def test_the_chosen_folder_holds_the_sweep_and_nothing_is_overwritten(run):
    first = run(*SMALL, "hydra.run.dir=runs/${model.rule}")
    assert first.folder == Path("runs/min")
    assert (first.folder / "report.html").is_file()
    assert first.sweep.output == Path("outputs").resolve()
    assert run(*SMALL, "seed=2", "hydra.run.dir=runs/min").sweep.config["seed"] == 2
    (earlier,) = Path("outputs/main").iterdir()
    assert Sweep.open(earlier).config["seed"] == 1
    assert run(*SMALL, "hydra.run.dir=runs").folder.parent == Path("runs")


def test_a_sweep_takes_the_sweep_folder():
    write_experiment("hydra: {run: {dir: one}, sweep: {dir: many}}")
    assert compose("experiment=mine").folder == Path("one")
    assert compose("experiment=mine", "seed=1,2").folder == Path("many")
    assert compose("seed=1,2").folder is None


def test_the_callers_own_hydra_is_left_alone(monkeypatch):
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store.store("config", {"theirs": 1})
    with hydra.initialize(None, version_base="1.2"):
        assert "theirs" not in jobs()[0].config
        assert hydra.compose("config") == {"theirs": 1}
        assert not hydra.version.base_at_least("1.3")
    assert "model" not in store.repo
