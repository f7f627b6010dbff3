import numpy as np

from hetbench.components.preprocessors.combat import ComBat
from tests.reference.loading import assert_close, cohort_of, each_file


@each_file("combat_*")
def test_combat(case):
    given = case.given
    columns = np.reshape(given.get("covariates", []), (len(given["x"]), -1)).T
    covariates = {f"c{index}": column * 1.0 for index, column in enumerate(columns)}
    cohort = cohort_of(given, batch=given["batch"], covariates=covariates)
    combat = ComBat(
        parametric=given["parametric"],
        mean_only=given["mean_only"],
        protect=tuple(covariates),
        reference=str(given["ref_batch"]) if "ref_batch" in given else None,
    )
    assert_close(combat.fit(cohort)(cohort).x, case.expected["adjusted"], 1e-9)
