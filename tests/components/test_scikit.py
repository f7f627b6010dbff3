import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sksurv.util import Surv

from hetbench.scikit import Model, Preprocessor
from hetbench.testing import example_cohort
from tests.conftest import mean_of

SURVIVAL = (
    "generator=transcriptome",
    "generator.features=6",
    "generator.informative=6",
    "generator.signal=15",
    "generator.external_n=200",
)


def test_shipped_estimators_are_oriented_and_give_curves(run):
    models = ("random_survival_forest", "gradient_boosting", "survival_svm", "coxnet")
    results = run(
        *SURVIVAL, f"model={','.join(models)}", "preprocessor=standardize_features", "replicates=1"
    )
    assert not results.errors
    assert all(mean_of(results, "concordance", model=model) > 0.6 for model in models)
    assert mean_of(results, "integrated_brier", model="coxnet") < 0.2


def test_targets_in_a_users_own_options(run, tmp_path):
    for kind, text in (
        ("model", "sksurv.svm.FastSurvivalSVM\nrank_ratio: 0\nfit_intercept: true"),
        ("preprocessor", "sklearn.preprocessing.StandardScaler"),
    ):
        (tmp_path / "conf" / kind).mkdir(parents=True)
        (tmp_path / "conf" / kind / "mine.yaml").write_text(f"_target_: {text}")
    overrides = [
        *SURVIVAL,
        "model=mine",
        "preprocessor=mine",
        "model.alpha=0.1,1",
        "replicates=1",
        "workers=1",
    ]
    results = run(*overrides, config_dir=tmp_path / "conf")
    assert mean_of(results, "concordance", **{"model.alpha": 1}) > 0.6  # though it predicts times


def test_grid_search_over_a_pipeline():
    data = example_cohort()
    pipeline = Pipeline(
        [("median", Preprocessor("median")), ("net", Model("elastic_net", l1_ratio=1))]
    )
    search = GridSearchCV(pipeline, {"net__penalty": [10, 0.1]}, cv=3)
    search.fit(data.x, Surv.from_arrays(data.outcome.event, data.outcome.value))
    assert search.best_params_ == {"net__penalty": 0.1}
    assert search.best_score_ == pytest.approx(0.7, abs=0.1)
    assert np.all(search.best_estimator_[-1].coef_[:3] > 0)
