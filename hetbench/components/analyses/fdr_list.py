from collections.abc import Iterator

import numpy as np

from hetbench.components.analyses.jobs import whole_cohort
from hetbench.components.analyses.scores import add_labels
from hetbench.components.models.per_feature_cox import PerFeatureCox
from hetbench.core.cohort import TIMED
from hetbench.core.component import Fraction, component
from hetbench.core.contracts import Analysis
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.cox_regression import wald_p
from hetbench.numerics.multiple_testing import benjamini_hochberg


@component("analysis", "fdr_list")
class FdrList(Analysis):
    """The features that pass a false discovery rate in per-feature Cox models on the whole cohort.

    The models are adjusted for each job's mandatory covariates, and use its hazard.
    """

    fdr: Fraction = 0.05

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        keys = [
            key for key in sweep.varying if key.startswith(("generator", "data", "model.hazard"))
        ]
        tables = {}
        for index, job in enumerate(sweep.jobs):
            settings = {k: v for k in ("mandatory", "hazard") if (v := job.setting(f"model.{k}"))}
            arm = (repr(job.config["generator"]), repr(job.config["data"]), repr(settings))
            if (
                arm in tables
                or not job.observed
                or (cohort := whole_cohort(sweep, index)).outcome.kind not in TIMED
            ):
                continue
            fits = PerFeatureCox(**settings).fit_all(cohort, np.ones(len(cohort)))
            p = wald_p(fits.z)
            table = pd.DataFrame(
                {"feature": cohort.features, "coefficient": fits.coefficients, "p": p}
            )
            table = table.assign(q=benjamini_hochberg(p)).sort_values("p")
            tables[arm] = add_labels(table[table["q"] <= self.fdr], sweep, index, keys)
        if tables:
            table = pd.concat(tables.values(), ignore_index=True)
            text = "Wald tests without preprocessing, adjusted by Benjamini and Hochberg's method."
            if table.empty:
                text += " No feature passes."
            yield Finding(
                "fdr_list", f"Features at {self.fdr:.0%} false discovery rate", text, table
            )
