"""However a table is saved, it gives the same cohort."""

import bz2
import gzip
import lzma
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.components.data.files import Files
from hetbench.core.errors import UserError
from hetbench.io.formats import read_tables
from tests.io.cohorts import GENES, assert_same, cohort_table, counts, read, roles, said

TABLE = cohort_table(n=30).assign(sex=["Männlich", "Féminin", "Féminin"] * 10)
OUTCOME, MATRIX = TABLE[["time", "event", "sex"]], TABLE[GENES].T
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".XZ": lzma.compress}


def assert_is_the_table(dataset):
    assert_same(dataset.cohort, read(TABLE).cohort)
    assert dataset.cohort.covariates["sex"].tolist() == TABLE["sex"].tolist()


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_saving_gives_the_same_cohort(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    shuffled = TABLE.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    matrix = shuffled[GENES]
    parts = pick([shuffled], [shuffled.drop(columns=GENES), pick(matrix, matrix.T)])
    for number, table in enumerate(parts):
        separator, decimal = pick((",", "."), ("\t", "."), (";", ","), ("\t", ","), (";", "."))
        text = table.to_csv(sep=separator, decimal=decimal, quoting=pick(0, 1), lineterminator="\n")
        text = pick("", "Our cohort\n\n", f"sep={separator}\n") + text + pick("", "\n\n")
        content = text.replace("\n", pick("\n", "\r\n", "\r")).encode(
            pick("utf-8", "utf-8-sig", "utf-16", "cp1252")
        )
        ending = pick(*COMPRESSORS)
        name = f"{pick('a', 'Données', 'x y')}{number}{pick('.csv', '.TXT', '.xls', '', '.dat')}"
        Path(name + ending).write_bytes(COMPRESSORS[ending](content))
    assert_is_the_table(read("."))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_like_a_folder(kind):
    Path("study").mkdir()
    OUTCOME.to_csv("study/clinical.csv")
    MATRIX.to_excel("study/expression.xlsx")
    assert_is_the_table(read(shutil.make_archive("download", kind, ".", "study")))


def test_the_outcome_may_be_in_rows():
    TABLE.T.to_csv("cohort.csv")
    assert_is_the_table(read("cohort.csv"))


def test_a_header_may_begin_with_a_hash():
    Path("clinical.tsv").write_text("# exported\n#" + OUTCOME.to_csv(sep="\t"), "utf-8")
    Path("genes.tsv").write_text("#Gene" + MATRIX.to_csv(sep="\t"))
    assert_is_the_table(read("."))


def test_featurecounts():
    OUTCOME.to_csv("clinical.csv")
    reads = MATRIX.rename(columns="/runs/7/{}.sorted.bam".format)
    where = pd.DataFrame({"Chr": "1;1", "Start": "5;9", "End": 12, "Strand": "+;+"}, reads.index)
    text = where.assign(Length=900).join(reads).to_csv(sep="\t", index_label="Geneid")
    Path("counts.txt").write_text(f'# Program:featureCounts v2; Command:"-a" "g.gtf"\n{text}')
    dataset = read(".")
    np.testing.assert_array_equal(dataset.cohort.x, MATRIX.T)
    assert "Left out" not in said(dataset)


@pytest.mark.parametrize("rows", [[0], [7], [3, 20], [29]])
@pytest.mark.parametrize("place", [0, 4, 9])
def test_a_stray_quote_loses_no_row(rows, place):
    table = TABLE.copy()
    table.insert(place, "note", ["@big" if k in rows else "ok" for k in range(30)])
    Path("cohort.csv").write_text(table.to_csv().replace("@", '"'), "utf-8")
    assert_is_the_table(read("cohort.csv"))


def test_geo_keys_with_colons_and_two_channels():
    def line(key, cells):
        return "\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n"

    described = {
        "ch1": ["sex: pooled reference"] * 30,
        "ch2": "sex: " + TABLE["sex"],
        "ch2 ": "os event (0: alive, 1: dead): " + TABLE["event"].astype(str),
        "ch2  ": "overall survival: days: " + TABLE["time"].astype(str),
    }
    text = '!Series_title\t"A 5" disk"\n' + line("!Sample_geo_accession", TABLE.index)
    text += "".join(line(f"!Sample_characteristics_{k.strip()}", v) for k, v in described.items())
    matrix = MATRIX.to_csv(sep="\t", index_label="ID_REF")
    text += f"!series_matrix_table_begin\n{matrix}!series_matrix_table_end\n"
    Path("GSE1_series_matrix.txt").write_text(text, "utf-8")
    assert_is_the_table(read("."))


def test_anndata_layers():
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    x, genes = TABLE[GENES].to_numpy(), pd.DataFrame(index=GENES)
    data = anndata.AnnData(
        x, OUTCOME.copy(), genes, layers={"raw_counts": sparse.csr_matrix(2 * x)}
    )
    data.write_h5ad("cohort.h5ad")
    for source in (data, "cohort.h5ad"):
        assert_is_the_table(read(source))
        np.testing.assert_array_equal(read(source, features="raw_counts").cohort.x, 2 * x)


def test_frames_take_the_same_settings_as_files():
    other = cohort_table(1, 40).rename(columns={"time": "t1", "event": "gone"})
    own = {"time": "t1", "event": "gone", "event_values": 0}
    dataset = read({"A": TABLE, "E.1": other}, ignore=["GN6"], studies={"E": {"1": own}})
    assert counts(dataset) == (70, 5, TABLE["event"].sum() + sum(other["gone"] == 0))
    assert set(dataset.cohort.study) == {"A", "E.1"}
    with pytest.raises(UserError, match="Give a pandas DataFrame"):
        read(np.zeros((3, 3)))


def test_every_file_is_used_or_named():
    OUTCOME.to_csv("clinical.csv")
    MATRIX.to_csv("expression.csv")
    Path("notes.txt").write_text("We sent these in May.\nAsk Ann, or else the lab, about them.\n")
    Path("plot.png").write_bytes(b"\x89PNG")
    Path("scan").write_bytes(bytes(range(256)) * 9)
    Path("costs.csv").write_text("item,price\nkit,12.5\nchip,80.25\n")
    Path("old").mkdir()
    dataset = read(".")
    assert_is_the_table(dataset)
    files = {table: role for table, column, role, _ in dataset.roles if not column}
    unused = dict.fromkeys(["notes.txt", "plot.png", "scan", "costs.csv", "old/"], "not used")
    assert files == unused | {"clinical.csv": "used", "expression.csv": "used"}


@pytest.mark.parametrize("with_outcome", [True, False])
def test_a_clinical_table_of_unknown_numbers_is_no_matrix(with_outcome):
    MATRIX.to_csv("expression.csv")
    labs = cohort_table(n=30, genes=9).iloc[:, 2:].add_prefix("lab_") ** 2
    (labs.join(OUTCOME) if with_outcome else labs).to_csv("clinical.csv")
    if not with_outcome:
        OUTCOME.to_csv("survival.csv")
    dataset = read(".")
    assert_is_the_table(dataset)
    assert roles(dataset)["lab_GN9"] == "other"


def test_numbers_in_the_first_column_are_ids():
    table = TABLE.set_axis(np.arange(30) * 7 + 1000).rename_axis("Pat")
    assert read(table).cohort.samples[0] == "1000"


def test_a_row_of_totals_is_named():
    pd.concat([MATRIX, MATRIX.sum().to_frame("Total").T]).to_csv("expression.csv")
    OUTCOME.to_csv("clinical.csv")
    assert roles(read("."))["Total"] == "left out"


def test_a_list_without_a_header():
    Path("genes.txt").write_text("TP53\nMYC\n", "utf-16")
    assert read_tables(Path("genes.txt"), header=False)[0].text(0).tolist() == ["TP53", "MYC"]


@pytest.mark.parametrize("corner", ["MRN", ""])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("ids", [[5003], [5003, 12, 5003], ["TCGA-AB-1000-11", "TCGA-AB-1000-01"]])
def test_samples_to_score_keep_their_rows(ids, transposed, corner):
    table = pd.DataFrame({"HLA.A": np.arange(len(ids)) + 1, "RS": 0, "GN1": np.nan}, ids)
    (table.T if transposed else table.assign(Age=">89")).to_csv("new.csv", index_label=corner)
    wanted = ["GN1", "HLA-A", "RS", "absent"]
    cohort = Files(path="new.csv").read_unlabelled(wanted, ["age"]).cohort
    assert cohort.samples.tolist() == list(map(str, ids))
    assert cohort.features.tolist() == wanted[:3]
    np.testing.assert_array_equal(cohort.x, table[["GN1", "HLA.A", "RS"]])
    assert transposed or cohort.covariates["age"].tolist() == [">89"] * len(ids)
