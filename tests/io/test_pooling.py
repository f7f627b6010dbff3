"""Genes and covariates across studies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.io.genes import match_features
from tests.io.cohorts import GENES, cohort_table, counts, read, said


@pytest.mark.parametrize(
    ("wanted", "known", "expected"),
    [
        (["HLA-A", "7SK", "NKX2-1"], ["NKX2.5", "X7SK", "HLA.A"], [2, 1, -1]),
        (["ENSG00000141510.16"], ["ENSG00000141510.9"], [0]),
        (["AC005261.3"], ["AC005261.1"], [-1]),
        (["TP53|7157", "OLD|42", "?|9"], ["NEW|42", "TP53", "9"], [1, 0, 2]),
        (["TP53"], ["ENSG00000141510.16|TP53"], [0]),
        (["Efs", "EFS", "myc"], ["EFS", "MYC"], [-1, 0, 1]),
        (["A-B"], ["A.B", "A_B"], [-1]),
    ],
)
def test_gene_names_match_only_where_one_is_meant(wanted, known, expected):
    assert match_features(wanted, known).tolist() == expected


def test_lost_genes_are_named():
    dataset = read({"A": cohort_table(1), "B": cohort_table(2).drop(columns="GN2")})
    assert "the other 1 were left out: GN2" in said(dataset)
    assert ("A", "GN2", "set aside", "another study lacks it") in dataset.roles


@pytest.mark.parametrize("per_study", [True, False])
def test_a_platform_table_maps_probes_to_genes(per_study):
    table = cohort_table(2, genes=9)
    table["GN7"] += 1
    probes = [f"20{k}_at" for k in range(9)]
    table.set_axis(["time", "event", *probes], axis=1).to_csv("B.csv")
    cohort_table(1).to_csv("A.csv")
    symbols = pd.DataFrame(
        {"GB_ACC": "U1", "Gene Symbol": [*GENES, "GN1", "GN2 /// GN3", ""]}, probes
    )
    Path("GPL1.annot").write_text(
        "^Annotation\n#ID = x\n" + symbols.to_csv(sep="\t", index_label="ID")
    )
    setting = {"feature_map": "GPL1.annot"}
    dataset = read(".", **({"studies": {"B": setting}} if per_study else setting))
    assert dataset.cohort.features.tolist() == GENES
    np.testing.assert_array_equal(dataset.cohort.x[80:], table[["GN7", *GENES[1:]]])
    assert "2 have no gene or several" in said(dataset)


def test_a_folder_per_study_with_like_file_names():
    for seed, name in enumerate(["Leeds", "Bonn"]):
        Path(name).mkdir()
        table = cohort_table(seed).set_axis(range(1, 81)).rename_axis("id")
        table[GENES].T.to_csv(f"{name}/expr.csv")
        table[["time", "event"]].to_csv(f"{name}/clin.csv")
    cohort = read(".").cohort
    assert (cohort.x.shape, set(cohort.study), cohort.patient) == (
        (160, 6),
        {"Leeds", "Bonn"},
        None,
    )


def test_studies_whose_ids_only_count_stay_apart():
    for seed, name in enumerate(["patients_Leeds.csv", "Bonn.csv"]):
        cohort_table(seed).set_axis(range(1, 81)).rename_axis("id").to_csv(name)
    assert read(".").cohort.x.shape == (160, 6)


def test_a_covariate_that_one_study_lacks_stays_clinical():
    rng = np.random.default_rng(0)
    first = cohort_table(1).assign(age=rng.integers(30, 80, 80), grade=rng.integers(1, 4, 80))
    dataset = read(
        {"A": first, "B": cohort_table(2).assign(AgeAtDiagnosis=rng.integers(30, 80, 80))}
    )
    assert dataset.cohort.clinical == ("age", "grade")
    assert not np.isnan(dataset.cohort.covariates["age"]).any()
    assert "Missing among the clinical covariates: grade for all of B." in dataset.remarks


@pytest.mark.parametrize(
    ("folder", "expected", "clinical"),
    [
        ("breast_5studies_7genes", (1178, 7, 360), "age er grade node size_cm"),
        ("ovarian_11studies", (1437, 71, 827), "age debulk_suboptimal grade stage"),
        ("gut_crc_5studies", (551, 484, 291), "age bmi female"),
        ("mskcc_mirna_ovarian", (96, 3523, 73), ""),
    ],
)
def test_real_cohorts_lose_no_feature(real_data, folder, expected, clinical):
    dataset = read(real_data / folder)
    assert (counts(dataset), dataset.alerts) == (expected, ())
    assert dataset.cohort.clinical == tuple(clinical.split())


@pytest.mark.parametrize(("block", "features"), [("mutation", 58), ("cytogenetics", 26)])
def test_a_second_outcome_is_no_covariate(real_data, block, features):
    dataset = read(real_data / "aml_amlsg", features=f"{block}.parquet")
    assert counts(dataset) == (1540, features, 904)
    assert set(dataset.cohort.covariates) - set(dataset.cohort.clinical) == {"center", "eln_risk"}
    assert {"age", "wbc", "ldh", "bm_blasts"} < set(dataset.cohort.clinical)
    assert not [name for name in dataset.cohort.covariates if "remission" in name]
