from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sksurv.ensemble import RandomSurvivalForest

from hetbench.api import ElasticNet, UnivariateScreen
from hetbench.core.errors import UserError
from hetbench.core.registry import Registry
from hetbench.core.saved_model import SavedModel
from hetbench.testing import check_component, example_cohort

REGISTRY = Registry.discover()
SETTINGS = {
    "latent_batch": {"features": 30, "informative": 5, "population": 20},
    "transcriptome": {"features": 30, "informative": 5, "external_n": 20},
    "study_bootstrap": {"n": 20},
    "lookalike": {"external_n": 20},
    "dialysis_stand_in": {"features": 20},
    "compendium_stand_in": {"features": 200},
    "fixed_signature": {"weights": {"gene01": 1, "gene02": 0.5}},
    "univariate_screen": {"keep": 5},
    "cox": {"mandatory": ["sex"], "rescue_ridge": 1},
    "pipeline": {"steps": [UnivariateScreen(keep=5)], "model": ElasticNet(penalty=0.1)},
    "selected_by": {"model": ElasticNet(penalty=0.1), "keep": 5},
    "tuned": {"model": ElasticNet(), "grid": {"penalty": [0.05, 0.1]}},
    "best_of": {"candidates": {"net": ElasticNet(penalty=0.1)}},
    "study_average": {"model": ElasticNet(penalty=0.1)},
    "scikit": {"estimator": PCA(3)},
}
NEED_FILES = ("files", "mskcc", "ovarian", "breast", "gut_t2d", "bladder", "saved")
BUILT_IN = {
    f"{kind}={name}": cls
    for kind, classes in REGISTRY.classes.items()
    for name, cls in classes.items()
    if REGISTRY.owners[cls] == "hetbench" and kind != "analysis" and name not in NEED_FILES
}


def built(option):
    if option == "model=scikit":
        return BUILT_IN[option](estimator=RandomSurvivalForest(3))
    return BUILT_IN[option](**SETTINGS.get(option.partition("=")[2], {}))


@pytest.mark.parametrize("option", BUILT_IN)
def test_built_in(option):
    narrow = option in ("model=cox", "model=adaptive_lasso")
    cohort = example_cohort(features=6) if narrow else None
    if option == "metric=naive_concordance":
        cohort = replace(example_cohort(), batch_confounded=True)
    if option == "metric=block_gains":
        cohort = replace(example_cohort(), blocks=("rna",))
    check_component(built(option), cohort)


@pytest.mark.parametrize(
    "option", [o for o in BUILT_IN if o.startswith("preprocessor") and "scikit" not in o]
)
def test_a_saved_preprocessor_does_the_same(option):
    data = example_cohort()
    transform, test = built(option).fit(data.take(slice(60))), data.take(slice(60, None)).blind()
    saved = SavedModel(data.features, (transform,), None, "survival", (), None).to_json()
    assert np.array_equal(SavedModel.from_json(saved).transforms[0](test).x, transform(test).x)


def test_a_saved_model_can_name_only_known_classes():
    with pytest.raises(UserError, match="no model saved by hetbench"):
        SavedModel.from_json(
            '{"hetbench_model": 1, "fit": {"class": "os.system", "command": "true"}}'
        )


@pytest.mark.parametrize(
    "name", ["elastic_net", "cox_boost", "per_feature_cox", "mas_o_menos", "no_covariates"]
)
def test_outcomes_of_rows_without_weight_have_no_effect(name):
    data, weights = example_cohort(), 1.0 * (np.arange(90) < 70)[None]
    scrambled = replace(data, labels=data.outcome.take(np.r_[:70, 89:69:-1]))
    fits = [
        built(f"model={name}").fit_many(own, weights, [np.random.default_rng(0)])[0]
        for own in (data, scrambled)
    ]
    assert fits[0].score(data) == pytest.approx(fits[1].score(data), abs=1e-4)
