import numpy as np
import pytest

from hetbench.numerics.normals import standard_normal


@pytest.mark.parametrize("bits", [np.random.SFC64, np.random.PCG64])
@pytest.mark.parametrize("shape", [(0,), (3,), (300, 1000)])  # the last reaches into the tails
def test_the_numbers_are_numpys_and_so_is_what_follows(bits, shape):
    ours, theirs = np.random.Generator(bits(7)), np.random.Generator(bits(7))
    np.testing.assert_allclose(standard_normal(ours, shape), theirs.standard_normal(shape), 1e-11)
    assert ours.random() == theirs.random()
