from collections.abc import Iterable, Sequence

from hetbench.core.blocks import split_names
from hetbench.core.cohort import Dataset
from hetbench.core.component import component
from hetbench.core.contracts import Data
from hetbench.io.settings import Settings


@component("data", "files")
class Files(Settings, Data):
    """Your own cohorts, from CSV, TSV, Excel, Parquet, AnnData, R, GEO, cBioPortal or Xena files.

    Samples are joined by id and features by name. Settings that are null are found from the
    columns' names and values; `hetbench check` shows each column's role, and why.

    path: one file, a folder of them, or a folder with a folder per study.
    tables: from Python, in place of `path`: a DataFrame, an AnnData, or those by study name.
    features: the FILE (or a pattern) or FILE:SHEET with the features, if there are several.
    blocks: several matrices of the same patients, as in `{rna:rna.csv,mirna:mirna.csv}`.
    samples: the FILE or FILE:SHEET with the outcomes.
    id: the column of sample ids.
    time: the column of follow-up times.
    censored_time: the column of the survivors' times, if `time` has only those of the events.
    event: the column that says how follow-up ended.
    outcome: instead of a time and an event, a binary or continuous column.
    study: the column of studies; otherwise each set of files is one.
    batch: the column of batches; otherwise each study is one.
    patient: the column that tells which samples are of one person.
    covariates: the clinical columns; by default age, sex, stage and the like.
    ignore: files, columns or features to leave out. `*` stands for any text.
    keep: columns or features to use, although the reader would set them aside.
    event_values: the values that mean the event, or a case.
    competing_values: those that mean a competing event.
    time_unit: of the results, and of times whose column names no unit. Others are converted.
    feature_map: the FILE or FILE:COLUMN of a platform's annotation, which gives each probe's gene.
    orientation: which way round the matrix lies, if the sample ids do not show it.
    decimal: the decimal mark, if the numbers do not show it.
    repeated_features: how to collapse features of one name; `keep` numbers them.
    repeated_samples: what to do if an id has several sets of features.
    negative_times: what to do with samples that have one.
    missing: keep features with gaps, for `preprocessor=impute` to fill, or drop them.
    studies: settings for one study alone, as in `data.studies.GSE1.time_unit=years`.
    """

    named_after_files = True
    private = ("ignore", "studies")  # the columns of a matrix may be its samples

    def load(self) -> Dataset:
        return self._read(True, (), (), ())

    def read_unlabelled(
        self,
        features: Iterable[str] | None = None,
        covariates: Iterable[str] = (),
        blocks: Sequence[str] = (),
    ) -> Dataset:
        """Every sample, in the order of its file and without an outcome.

        Those of `features` and `covariates` that the input has come back under these names,
        whatever their values, and the covariates as the text that was written. `blocks` are those
        that begin the names of `features`.
        """
        names = [] if features is None else list(map(str, features))
        if blocks:  # a block's own file names its features without the block
            names = list(dict.fromkeys([*names, *split_names(names, blocks)[1].tolist()]))
        return self._read(False, names, covariates, blocks)

    def _read(
        self,
        labelled: bool,
        features: Iterable[str],
        covariates: Iterable[str],
        blocks: Sequence[str],
    ) -> Dataset:
        # The readers are slow to import.
        from hetbench.io.reading import read_dataset
        from hetbench.io.request import Request

        known = tuple(features), tuple(map(str, covariates)), tuple(blocks)
        return read_dataset(Request(self, labelled, *known))
