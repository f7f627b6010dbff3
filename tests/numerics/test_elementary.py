import numba
import numpy as np

from hetbench.numerics.elementary import decay, log


@numba.njit
def both(x):
    return decay(-x), log(x)


def test_they_agree_with_the_c_library():
    x = 10 ** np.random.default_rng(0).uniform(-150, 2.7, 2000)
    decays, logs = np.array([both(value) for value in x]).T
    np.testing.assert_allclose(decays, np.exp(-x), rtol=1e-12)
    np.testing.assert_allclose(logs, np.log(x), rtol=1e-14, atol=1e-15)


def test_decay_vanishes_and_keeps_nan():
    assert both(1e4)[0] == both(np.inf)[0] == 0
    assert np.isnan(both(np.nan)[0])
