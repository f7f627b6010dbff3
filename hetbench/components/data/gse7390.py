import numpy as np

from hetbench.core.cohort import Cohort, Dataset, Outcome, numbered
from hetbench.core.component import component
from hetbench.core.contracts import Data


@component("data", "gse7390")
class Gse7390(Data):
    """198 breast cancer patients and 76 genes, as shipped with scikit-survival. No download."""

    def load(self) -> Dataset:
        from sksurv.datasets import load_breast_cancer

        table, outcome = load_breast_cancer()
        genes = [name for name in table if name.startswith("X")]
        covariates = {name: table[name].to_numpy(float) for name in ("age", "size")}
        covariates |= {name: np.array(table[name].tolist()) for name in ("er", "grade")}
        covariates["grade"][covariates["grade"] == "unkown"] = ""  # so the source spells it
        cohort = Cohort(
            x=table[genes].to_numpy(float),
            features=np.array([name.removeprefix("X") for name in genes]),
            samples=numbered("patient", len(table)),
            labels=Outcome.timed(outcome["t.tdm"], outcome["e.tdm"], "days"),
            covariates=covariates,
        )
        source = (
            "GEO GSE7390 (Desmedt et al., Clin Cancer Res 2007), as shipped with scikit-survival. "
            "The outcome is distant metastasis, in days."
        )
        return Dataset(cohort, "GSE7390", source)
