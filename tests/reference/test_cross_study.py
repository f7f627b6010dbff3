import numpy as np

from hetbench.components.models.mas_o_menos import MasOMenos
from hetbench.numerics.integrative_correlation import integrative_correlations
from hetbench.numerics.mixed_model import fit_random_slopes
from tests.reference.loading import assert_close, cohort_of, each_file


@each_file("masomenos")
def test_mas_o_menos(case):
    cohort, keep = cohort_of(case.given), case.given["n_features"]
    models = {
        "coef_all": MasOMenos(standardize=False),
        "coef_top": MasOMenos(keep=keep, standardize=False),
        "coef_top_standardized": MasOMenos(keep=keep),
    }
    for name, model in models.items():
        fit = model.fit(cohort, None)
        coefficients = np.bincount(fit.columns, fit.signature.coefficients, len(cohort.features))
        assert_close(coefficients, case.expected[name], 1e-6)


@each_file("integrative_correlation")
def test_integrative_correlation(case):
    scores = integrative_correlations(list(case.given["studies"]))
    assert_close(scores, case.expected["scores"], 1e-6)
    for cutoff, kept in zip(case.given["cutoffs"], case.expected["kept"], strict=True):
        assert np.flatnonzero(scores.min(axis=0) > cutoff).tolist() == np.ravel(kept).tolist()


@each_file("lmer_*")
def test_mixed_model(case):
    given, expected = case.given, case.expected
    x = np.column_stack([given["x1"], given["x2"], given["x1"] * given["x2"]])
    fit = fit_random_slopes(given["y"], x, given["group"], reml=given["reml"])
    for name, value in zip(("coef", "se", "sigma", "random_cov", "loglik"), fit, strict=False):
        assert_close(value, expected[name], 1e-4)
