"""Public cohorts by name. Each is downloaded once, when first asked for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

from hetbench.components.data.files import Files
from hetbench.components.data.public.downloads import Upstream, converted
from hetbench.core.cohort import Dataset
from hetbench.core.component import component
from hetbench.core.contracts import Data

_PRECISION = "LXQin/PRECISION.survival/05dc5b7a2cb44bdfb49a1560a28a684466e11511/data"
HANDLING_EFFECTS = Upstream(
    f"{_PRECISION}/he.RData", "git:e1e59c7a997cde038817beee99a6f5474614c2bd"
)


def folder_of(name: str, upstream: Upstream, mirror: str | None = None) -> Path:
    from hetbench.components.data.public import conversions

    return converted(name, upstream, getattr(conversions, name), mirror)


@dataclass(frozen=True, kw_only=True)
class _Public(Data):
    mirror: str | None = None

    upstream: ClassVar[Upstream]
    citation: ClassVar[str]
    time_unit: ClassVar[Literal["days", "months"] | None] = None

    def load(self) -> Dataset:
        folder = folder_of(self.component_name, self.upstream, self.mirror)
        dataset = Files(path=str(folder), time_unit=self.time_unit).load()
        return replace(dataset, source=self.citation)


@component("data", "mskcc")
class Mskcc(_Public):
    """96 ovarian tumors × 3,523 microRNA markers, with progression. Downloads 2 MB."""

    upstream = Upstream(
        f"{_PRECISION}/be.survival.RData",
        "sha256:b7c5e17171cdb192505a71799cf9c7ab3779f06afa27e38d646401f07b94a3d8",
    )
    time_unit = "months"
    citation = (
        "Collected by Qin et al. at Memorial Sloan Kettering (Clin Cancer Res 2014; "
        "Sci Data 2018); "
        "from the R package PRECISION.survival (Ni and Qin, Brief Bioinform 2021). Licence: GPL-3."
    )


@component("data", "ovarian")
class Ovarian(_Public):
    """1,437 ovarian cancer patients in 11 studies × 71 genes, with survival. Downloads 3 MB."""

    upstream = Upstream(
        "bhklab/consensusOV/cc9400f1a731cfbd21c9664e7afe0e477e2ab8db/R/sysdata.rda",
        "sha256:0681c5e7ad6e2854b455335414d5f1b00ce0d865276101d16cba4c5ea6944d54",
    )
    time_unit = "days"
    citation = (
        "Collected by each study's authors, curated in curatedOvarianData (Ganzfried et al. 2013); "
        "from the R package consensusOV (Chen et al., Clin Cancer Res 2018). Licence: Artistic-2.0."
    )


@component("data", "breast")
class Breast(_Public):
    """1,178 breast cancer patients in 5 studies × 7 genes, with metastasis. Downloads 0.4 MB."""

    upstream = Upstream(
        "bhklab/survcomp/3dada4303665b0816f6b5198cadd96cde7e53943/data/breastCancerData.RData",
        "sha256:b3c9850ca2ef04055fa9349cbb8dd85b706e704f18d16ed864d8803ea6642a58",
    )
    time_unit = "days"
    citation = (
        "Collected by Schmidt et al. 2008, Desmedt et al. 2007, Sotiriou et al. 2006, Wang et al. "
        "2005, Minn et al. 2007, and van 't Veer and van de Vijver et al. 2002; curated by "
        "Haibe-Kains and colleagues in the R package survcomp. Licence: Artistic-2.0."
    )


@component("data", "gut_t2d")
class GutT2d(_Public):
    """440 gut metagenomes in 3 sets × 586 species, with type 2 diabetes. Downloads 2 MB."""

    upstream = Upstream(
        "SegataLab/metaml/52fbd54a3bf97569be9c54864fc8c6be445a9d8d/data/abundance.txt.bz2",
        "sha256:64b505c930c8801debef1e95202699c13acf8a44f99ebb0700a4622f60ddcc16",
    )
    citation = (
        "Collected by Qin et al. (Nature 2012) and Karlsson et al. (Nature 2013); from MetAML "
        "(Pasolli et al., PLoS Comput Biol 2016). Licence: none is stated."
    )


@component("data", "bladder")
class Bladder(_Public):
    """301 bladder cancer patients × 1,381 probes, with competing risks. Downloads 3 MB."""

    upstream = Upstream(
        "slds-lmu/paper_2023_cooper/3968835d7cbd87b6a5a39b10f402e11e8a397c02/data/bladder-binder-clinical_geno.rds",
        "sha256:346a7e97c9c2665de5f531e4ede6d30aa082c4e0d6dde1eeca7c2c7842d0bbaa",
    )
    time_unit = "months"
    citation = (
        "GEO GSE5479, collected by Dyrskjøt et al. (Clin Cancer Res 2007), as analyzed by Binder "
        "et al. (Bioinformatics 2009); from the code of Burk et al. (Biometrical Journal 2025). "
        "Licence: none is stated."
    )
