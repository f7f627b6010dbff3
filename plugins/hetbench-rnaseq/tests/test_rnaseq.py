import numpy as np
import pytest
from hetbench_rnaseq import LogCpm, NegativeBinomial, Tmm
from hetbench_rnaseq.normalization import log_factor

import hetbench
from hetbench.testing import check_component


@pytest.mark.parametrize("component", [NegativeBinomial(n=20, features=60), LogCpm(), Tmm()])
def test_conforms(component):
    check_component(component)


def test_tmm_sees_through_crowding():
    reference = np.random.default_rng(0).integers(1000, 5000, 200) * 1.0
    crowded = reference.copy()
    crowded[:5] += reference.sum() / 5
    assert log_factor(3 * crowded, reference) == pytest.approx(-1)


def test_experiment(tmp_path):
    small = "replicates=2", "generator.features=80", "generator.crowding_sd=1", "workers=1"
    results = hetbench.run("experiment=rnaseq_normalization", *small, f"output={tmp_path}")
    assert not results.errors
    assert results.summary["preprocessor"].tolist() == ["none", "log_cpm", "tmm"]
