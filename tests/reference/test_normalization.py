import numpy as np

from hetbench.components.preprocessors.quantile import Quantile, ToQuantiles
from hetbench.components.preprocessors.vsn import Vsn
from hetbench.numerics.vsn.fit import fit_to_reference
from tests.reference.loading import assert_close, cohort_of, each_file


@each_file("quantile_*")
def test_quantile(case):
    cohort, given = cohort_of(case.given), case.given
    transform = ToQuantiles(given["target"]) if "target" in given else Quantile().fit(cohort)
    assert_close(transform(cohort).x, case.expected["normalized"], 1e-9)


def check_vsn(case, tolerance, /, **settings):
    given, expected, cohort = case.given, case.expected, cohort_of(case.given)
    vsn = Vsn(log2_input=False, quantile=given["lts_quantile"], **settings)
    fitted = vsn.fit(cohort)
    reference, (c, log_b) = fitted.reference, fitted.reference.parameters.T
    assert_close(fitted(cohort).x, expected["normalized"], tolerance)
    assert_close(fitted(cohort_of(given, given["x_new"])).x, expected["normalized_new"], tolerance)
    assert_close(c * np.exp(log_b), expected["a"], tolerance)
    assert_close(log_b, expected["log_b"], tolerance)
    assert_close(reference.mean, expected["mu"], tolerance)
    assert_close(
        [reference.variance, reference.offset], [expected["sigsq"], expected["hoffset"]], tolerance
    )
    parameters, _ = fit_to_reference(given["x_new"], reference, vsn.quantile, vsn.tolerance)
    assert_close(parameters[:, 1], expected["log_b_new"], tolerance)


@each_file("vsn_[tn]*")
def test_vsn_at_its_optimum(case):
    check_vsn(case, 1e-4, tolerance=1e-10)


@each_file("vsn_default")
def test_vsn_with_defaults(case):
    check_vsn(case, 1e-2)
