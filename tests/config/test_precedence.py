"""Which value a setting takes."""

import pytest

from tests.config.composing import jobs, settings, write, write_experiment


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


def test_a_preset_yields_to_an_option_that_restates_the_default():
    write("model/cautious", "defaults: [elastic_net, _self_]\nrule: min")
    write_experiment("presets: {elastic_net: {rule: 1se}}")
    assert settings("model.rule", "experiment=mine", "model=cautious,lasso") == ["min", "1se"]


def test_a_preset_replaces_a_default_that_is_a_tuple(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from hetbench.api import component\n"
        "@component('metric', 'at_times')\n"
        "def at_times(prediction, *, times: tuple[float, ...] = (1, 2)): return 0.0"
    )
    write_experiment("presets: {at_times: {times: [5]}}")
    chosen = ("plugins=[mine.py]", "metric=at_times")
    assert settings("metric.times", *chosen) == [[1, 2]]
    assert settings("metric.times", *chosen, "experiment=mine") == [[5]]


def test_each_source_wins_over_those_before_it():
    write_experiment("""
        presets: {latent_batch: {n: 101, centers: 3, features: 77}}
        generator: {n: 102, centers: 4}
        hydra: {sweeper: {params: {generator.n: "103,104"}}}
    """)
    chosen = [job.config["generator"] for job in jobs("experiment=mine")]
    assert [(g["n"], g["centers"], g["features"]) for g in chosen] == [(103, 4, 77), (104, 4, 77)]
    assert settings("generator.n", "experiment=mine", "generator.n=105") == [105]


def test_a_setting_applies_to_the_options_that_have_it():
    swept = jobs("model=lasso,no_covariates,coxnet", "model.rule=min,1se", "model.tol=0.01")
    assert [job.labels["model.rule"] for job in swept] == ["min", "1se", None, None]
    assert swept[-1].config["model"]["estimator"]["tol"] == 0.01
    assert "rule" not in swept[-1].config["model"]["estimator"]


def test_jobs_share_no_settings():
    first, second = jobs("seed=1,2")
    first.config["model"]["mandatory"].append("age")
    assert second.config["model"]["mandatory"] == []
    assert settings("model.mandatory") == [[]]


def test_a_mapping_takes_new_keys_without_a_plus():
    given = ("experiment=heterogeneity", "generator.cutoffs.bmi=25", "scenario=baseline")
    assert settings("generator.cutoffs", *given)[0] == {"age": 70, "bmi": 25}
    assert settings("generator.cutoffs", *given, "~generator.cutoffs.age")[0] == {"bmi": 25}
    nested = settings("data.studies", "data=files", "data.studies.GSE-1.a.time_unit=years")
    assert nested == [{"GSE-1": {"a": {"time_unit": "years"}}}]


def test_names_stand_for_held_components():
    write_experiment("presets: {elastic_net: {rule: 1se}}")
    (job,) = jobs(
        "experiment=mine", "model=pipeline", "model.steps=[impute_standardize,quantile]",
        "model.model=ridge", "model.model.first=[combat]",
        "model.model.first.combat.mean_only=true",
    )  # fmt: skip
    steps, inner = job.config["model"]["steps"], job.config["model"]["model"]
    assert [step["_component_"] for step in steps] == ["impute", "standardize_features", "quantile"]
    assert (inner["l1_ratio"], inner["rule"]) == (0, "1se")
    assert inner["first"]["combat"]["mean_only"] is True
    swept = jobs("model=pipeline", "model.model=ridge,coxnet")
    assert [job.labels["model.model"] for job in swept] == ["ridge", "coxnet"]
    assert swept[1].config["model"]["model"]["_component_"] == "scikit"


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("output=a,b %41?#", "a,b %41?#"),
        ("output=2024", "2024"),
        ("data.time=durée", "durée"),
        ("data.covariates=[âge,OS.time.x]", ["âge", "OS.time.x"]),
        ("data.event_values=[1,dead]", ["1", "dead"]),
        ("data.path=~/l'étude (1)", "~/l'étude (1)"),
    ],
)
def test_names_and_paths_need_no_quotes(override, value):
    assert settings(override.partition("=")[0], "data=files", override) == [value]
