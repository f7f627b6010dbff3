from itertools import product

import pytest

from hetbench.reporting.mlflow.names import short_names

CENTERS = ["single_center", "multi_center"]


def names_of(**axes):
    return short_names([dict(zip(axes, own, strict=True)) for own in product(*axes.values())])


@pytest.mark.parametrize(
    ("axes", "first"),
    [
        ({"model": ["lasso"]}, "lasso"),
        ({"model": ["lasso"], "train": CENTERS, "test": CENTERS}, "lasso single→single"),
        ({"model": ["lasso", "ridge"], "generator.n": [50, 1000]}, "lasso n=50"),
        ({"model": ["lasso", "ridge"], "model.penalty": [None, 0.5]}, "lasso"),
        ({"model": ["elastic_net"], "s": ["a_refit", "a_skip"], "n": [5, 6]}, "refit n=5"),
        ({"model": ["no_covariates", "cox"], "test": ["GSE13876", "A"]}, "no_covari →GSE13876"),
    ],
)
def test_a_name_says_what_tells_its_run_from_the_others(axes, first):
    assert names_of(**axes)[0] == first


def test_the_words_of_a_large_grid_differ_before_the_code():
    names = names_of(
        model=["elastic_net", "true_model", "no_covariates"],
        ratio=[0.95, 0.5, 0.05],
        validation=["holdout", "bootstrap", "kfold", "nested_kfold"],
        n=[50, 100, 1000],
    )
    assert len(set(names)) == len(names)
    assert max(map(len, names)) <= 19


def test_a_name_that_cannot_fit_shows_that_it_was_cut():
    names = names_of(a=[1000001, 1000002], b=[1000003, 1000004], c=[1000005, 1000006])
    assert names[0] == "1000001 1000003 10…"
