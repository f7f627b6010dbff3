"""Each public file as a table of samples and a table of features, indexed alike."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hetbench.core.errors import UserError
from hetbench.io.formats.r import expression_set, read_r

Tables = tuple[pd.DataFrame, pd.DataFrame]

# GSE17260 shares patients with GSE32062, and the paper behind PMID17290060 was retracted.
_UNUSED_OVARIAN = ("GSE17260", "PMID17290060")
_BREAST_GENES = {
    2099: "ESR1",
    2064: "ERBB2",
    6790: "AURKA",
    5328: "PLAU",
    7422: "VEGFA",
    6772: "STAT1",
    836: "CASP3",
}
_GUT_STUDIES = {"t2dmeta_long": "Qin_long", "t2dmeta_short": "Qin_short", "WT2D": "Karlsson"}
_MARKERS, _ARRAYS = 3523, 192


def _numbers(table: pd.DataFrame, **columns: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            new: pd.to_numeric(table[old], errors="coerce").astype(float)
            for new, old in columns.items()
        }
    )


def _pooled(studies: list[Tables]) -> Tables:
    samples, features = zip(*studies, strict=True)
    return pd.concat(samples), pd.concat(features, join="inner")


def mskcc(file: Path) -> Tables:
    table = read_r(file)["be.survival"]
    table.index = [f"OV{int(number):02d}" for number in table["id"]]
    return _numbers(table, time="t", event="delta").assign(study="MSKCC"), table.iloc[:, 3:]


def mskcc_handling(file: Path) -> Tables:
    table, labels = read_r(file).get("he", pd.DataFrame()), ["technician", "slide", "batch"]
    if getattr(table, "shape", None) != (_ARRAYS, 1 + _MARKERS + 3) or not set(labels) <= set(
        table.columns
    ):
        raise UserError(
            f"{file.name} does not hold the expected table `he` of {_ARRAYS} arrays, with "
            f"{_MARKERS} markers and the columns technician, slide and batch. Export it yourself, "
            "and use generator.effects_path=FILE."
        )
    table.index = [f"array{number:03d}" for number in range(1, _ARRAYS + 1)]
    samples = _numbers(table, **{name: name for name in labels})
    samples["split"] = np.where(
        samples["slide"].isin([*range(1, 6), *range(11, 18)]), "train", "test"
    )
    return samples, table.iloc[:, 1 : 1 + _MARKERS]


def ovarian(file: Path) -> Tables:
    studies, symbols = [], {}
    for name, eset in read_r(file)["esets.rescaled.classified.filteredgenes"].items():
        matrix, clinical, genes = expression_set(eset)
        samples = _numbers(
            clinical,
            time="days_to_death",
            age="age_at_initial_pathologic_diagnosis",
            stage="tumorstage",
            grade="grade",
        ).assign(
            study=str(name),
            event=clinical["vital_status"].map({"deceased": 1, "living": 0}).astype(float),
            debulk_suboptimal=clinical["debulking"]
            .map({"suboptimal": 1, "optimal": 0})
            .astype(float),
            histology=clinical["histological_type"],
        )
        samples = samples.dropna(subset=["time", "event"])
        # Nobody can tell which of two flagged samples has the right outcome, so both go.
        twins = clinical["duplicates"].astype("string").fillna("").str.removeprefix(f"{name}.")
        samples = samples[~twins[samples.index].isin(samples.index)]
        # Studies spell some symbols differently, so genes are joined by their Entrez ids.
        symbols[name] = dict(zip(matrix.index, genes["gene"].astype(str), strict=True))
        features = matrix.T.loc[samples.index]
        samples.index = features.index = [
            re.sub(r"^[^_]+_(?!X\d)", "", str(sample)) for sample in samples.index
        ]
        if len(samples) and name not in _UNUSED_OVARIAN:
            studies.append((samples, features))
    samples, features = _pooled(studies)
    return samples, features.rename(columns=symbols["TCGA"])


def breast(file: Path) -> Tables:
    studies = []
    for name, eset in read_r(file).items():
        matrix, clinical, genes = expression_set(eset)
        features = matrix.set_axis(genes["EntrezGene.ID"].astype(int).map(_BREAST_GENES)).T
        samples = _numbers(
            clinical,
            time="t.dmfs",
            event="e.dmfs",
            age="age",
            size_cm="size",
            grade="grade",
            er="er",
            node="node",
        )
        known = samples[["time", "event"]].notna().all(axis=1) & features.notna().all(axis=1)
        if known.any():
            study = name.removesuffix("7g").upper()
            studies.append((samples[known].assign(study=study), features[known]))
    return _pooled(studies)


def gut_t2d(file: Path) -> Tables:
    table = pd.read_csv(file, sep="\t", header=None, index_col=0, dtype=str).T
    table = table[
        table["dataset_name"].isin(list(_GUT_STUDIES)) & table["disease"].isin(["n", "t2d"])
    ]
    table = table.set_index("sampleID")
    species = [name for name in table if re.search(r"\|s__[^|]*$", name)]
    features = (
        table[species].astype(float).rename(columns=lambda name: name.rpartition("|")[2]) / 100
    )
    samples = _numbers(table, bmi="bmi", age="age").assign(
        study=table["dataset_name"].map(_GUT_STUDIES),
        outcome=(table["disease"] == "t2d").astype(int),
        female=table["gender"].map({"female": 1, "male": 0}),
        country=table["country"],
    )
    return samples, features.loc[:, (features > 0).any()]


def bladder(file: Path) -> Tables:
    (table,) = read_r(file).values()
    table.index = [f"BL{int(number):03d}" for number in table.index]
    samples = _numbers(
        table,
        time="time",
        event="status",
        age="age",
        female="female",
        stage_t1="T1",
        grade_high="gradehigh",
    )
    features = table.iloc[:, 6:].astype(float)
    features = features.mask(features == -100)  # evidently a code for missing
    return samples.assign(study="GSE5479"), features.fillna(features.median())
