import numpy as np
import pytest
from numpy.random import default_rng

from hetbench.components.models.cox import Cox
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.mas_o_menos import MasOMenos
from hetbench.components.models.random_forest import RandomForest
from hetbench.components.models.stepwise import Stepwise
from hetbench.components.preprocessors.selected_by import SelectedBy
from hetbench.components.preprocessors.univariate_screen import UnivariateScreen
from hetbench.core.errors import Note
from hetbench.core.pipeline import Pipeline
from hetbench.testing import example_cohort
from tests.conftest import mean_of

SCREENED_FOREST = Pipeline(steps=(UnivariateScreen(keep=10),), model=RandomForest())


@pytest.mark.parametrize(
    "model", [ElasticNet(l1_ratio=1), CoxBoost(), Stepwise(), RandomForest(), SCREENED_FOREST]
)
def test_keeps_the_informative_features_whatever_their_units(model):
    cohort = example_cohort(n=400, features=30)
    cohort = cohort.with_values(cohort.x * np.geomspace(1e3, 1e-3, 30))
    kept = SelectedBy(model=model, keep=3).fit(cohort)(cohort).features
    assert set(kept) == cohort.truth.informative
    assert set(kept) <= set(SelectedBy(model=model).fit(cohort).names) < set(cohort.features)


@pytest.mark.parametrize(
    "model",
    [ElasticNet(), ElasticNet(l1_ratio=0), ElasticNet(penalty=0.1), CoxBoost(), Cox(), MasOMenos()],
)
def test_an_empty_selection_leaves_the_strongest_feature(model):
    cohort, selector = example_cohort(), SelectedBy(model=ElasticNet(penalty=100))
    with pytest.warns(Note, match="picked no feature"):
        fit = Pipeline(steps=(selector,), model=model).fit(cohort, default_rng(0))
    assert set(fit.signature.features) < cohort.truth.informative
    assert np.ptp(fit.score(cohort)) > 0


def test_the_shipped_selectors(run):
    selectors = [f"{name}_selection" for name in ("lasso", "boosting", "forest", "stepwise")]
    results = run(
        "generator=transcriptome",
        "generator.features=30",
        "generator.informative=6",
        "generator.signal=15",
        "generator.external_n=200",
        f"preprocessor={','.join(selectors)}",
        "model=pls",
        "replicates=1",
    )
    assert not results.errors
    assert all(mean_of(results, "concordance", preprocessor=name) > 0.6 for name in selectors)
