from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hetbench.core.cohort import Cohort, Dataset, Outcome
from hetbench.core.component import component
from hetbench.core.errors import SettingError

if TYPE_CHECKING:
    pass


@component("data", "files")
class Files:
    """Your own cohort: a folder with `features.parquet` and `samples.csv`."""

    path: str

    def read_unlabelled(self) -> Cohort:
        raise NotImplementedError

    def load(self) -> Dataset:
        import pandas as pd

        folder = Path(self.path).expanduser()
        if not (folder / "samples.csv").is_file() or not (folder / "features.parquet").is_file():
            raise SettingError("path", self.path, "needs features.parquet and samples.csv.")
        samples = pd.read_csv(folder / "samples.csv", dtype={"sample": str, "study": str})
        features = pd.read_parquet(folder / "features.parquet").set_index("sample")
        features = features.loc[samples["sample"]]
        study = np.array(samples["study"].tolist()) if "study" in samples else None
        rest = samples.drop(
            columns=["sample", "study", "time", "event", "outcome"], errors="ignore"
        )
        cohort = Cohort(
            x=features.to_numpy(float),
            features=np.array(features.columns.tolist()),
            samples=np.array(samples["sample"].tolist()),
            labels=Outcome.timed(samples["time"], samples["event"])
            if "time" in samples
            else Outcome.binary(samples["outcome"]),
            covariates={
                n: v.to_numpy(float) if v.dtype.kind in "fi" else np.array(v.fillna("").tolist())
                for n, v in rest.items()
            },
            batch=study,
            study=study,
        )
        return Dataset(cohort, folder.resolve().name)
