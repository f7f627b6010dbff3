from collections.abc import Sequence
from typing import Any, Literal

from numpy import ndarray

from hetbench.core.cohort import Dataset
from hetbench.core.component import component
from hetbench.core.contracts import Data
from hetbench.core.errors import SettingError


@component("data", "files")
class Files(Data):
    """Your own cohorts, from CSV, TSV, Excel, Parquet, AnnData, R, GEO, cBioPortal or Xena files.

    Samples are joined by id and features by name. Settings that are null are found by their usual
    names; `hetbench check` shows what was found.

    path: one file, a folder of them, or a folder with a folder per study.
    tables: from Python, in place of `path`: a DataFrame, an AnnData, or those by study name.
    features: the file or files (a pattern) with the features, if the folder holds several.
    samples: the same for the outcomes.
    id: the column of sample ids.
    time: the column of follow-up times.
    event: the column that says how follow-up ended.
    outcome: instead of those two, a binary or continuous column.
    study: the column of studies; otherwise each set of files is one.
    batch: the column of batches; otherwise each study is one.
    patient: the column that tells which samples are of one person.
    covariates: the clinical columns; by default age, sex, stage and the like.
    event_values: the values that mean the event, or a case.
    competing_values: those that mean a competing event.
    time_unit: of the results. Times whose column names another unit are converted.
    repeated_features: how to collapse features of one name; `keep` numbers them.
    repeated_samples: what to do if an id has several sets of features.
    negative_times: what to do with samples that have one.
    missing: keep features with gaps, for `preprocessor=impute` to fill, or drop them.
    """

    path: str | None = None
    tables: Any = None
    features: str | None = None
    samples: str | None = None
    id: str | None = None
    time: str | None = None
    event: str | None = None
    outcome: str | None = None
    study: str | None = None
    batch: str | None = None
    patient: str | None = None
    covariates: tuple[str, ...] | None = None
    event_values: tuple[str, ...] = ()
    competing_values: tuple[str, ...] = ()
    time_unit: Literal["days", "weeks", "months", "years"] | None = None
    orientation: Literal["auto", "samples_in_rows", "features_in_rows"] = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"
    repeated_features: Literal["refuse", "mean", "median", "highest_mean", "keep"] = "refuse"
    repeated_samples: Literal["refuse", "first"] = "refuse"
    negative_times: Literal["refuse", "drop"] = "refuse"
    missing: Literal["keep", "drop_features"] = "keep"

    named_after_files = True

    def __post_init__(self) -> None:
        if not self.path and self.tables is None:
            raise SettingError("path", "", "must name a file or folder.")
        if self.competing_values and not self.event_values:
            raise SettingError(
                "competing_values", self.competing_values, "needs data.event_values too."
            )
        if self.outcome and (self.time or self.event):
            raise SettingError(
                "outcome", self.outcome, "give this, or data.time and data.event, but not both."
            )

    def load(self) -> Dataset:
        return self._read(True, None)

    def read_unlabelled(
        self, features: ndarray | None = None, covariates: Sequence[str] = ()
    ) -> Dataset:
        """The samples, without outcomes. Known `features` show a lone matrix's orientation."""
        return self._read(False, features)

    def _read(self, needs_outcome: bool, features: ndarray | None) -> Dataset:
        from hetbench.io.assembly import read_dataset
        from hetbench.io.request import Request

        return read_dataset(
            Request(self, needs_outcome, frozenset(() if features is None else features.tolist()))
        )
